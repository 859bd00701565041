smoothgrad:
  _target_: idg_lightning.explainers.SmoothGrad
  evaluations: 20
  noise: 0.5
  output: ${explain.output}
  seed: ${seed}
