random:
  _target_: idg_lightning.explainers.Random
  seed: ${seed}
