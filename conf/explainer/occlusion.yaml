occlusion:
  _target_: idg_lightning.explainers.Occlusion
  removal: auto
  output: ${explain.output}
