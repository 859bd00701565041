lrp:
  _target_: idg_lightning.explainers.LRP
  output: ${explain.output}
