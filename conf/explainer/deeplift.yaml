deeplift:
  _target_: idg_lightning.explainers.DeepLift
  baseline: ${baseline.name}
  output: ${explain.output}
