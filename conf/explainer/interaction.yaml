interaction:
  _target_: idg_lightning.explainers.Interaction
  passes: 60
  context: 0.5
  removal: delete
  output: ${explain.output}
