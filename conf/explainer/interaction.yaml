interaction:
  _target_: idg_lightning.explainers.Interaction
  passes: 60
  context: 0.5
  padded: 0.23
  removal: delete
  output: ${explain.output}
