interaction:
  _target_: idg_lightning.explainers.Interaction
  context: 0.5
  removal: delete
  output: ${explain.output}
