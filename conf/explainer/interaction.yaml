interaction:
  _target_: idg_lightning.explainers.Interaction
  context: 0.75
  removal: delete
  output: ${explain.output}
