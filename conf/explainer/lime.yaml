lime:
  _target_: idg_lightning.explainers.Lime
  evaluations: 200
  removal: auto
  output: ${explain.output}
  seed: ${seed}
