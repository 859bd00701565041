ig:
  _target_: idg_lightning.explainers.IG
  baseline: ${baseline.name}
  output: ${explain.output}
  tolerance: ${explain.tolerance}
  n_steps: ${explain.n_steps}
  max_steps: ${explain.max_steps}
