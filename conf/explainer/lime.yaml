lime:
  _target_: idg_lightning.explainers.Captum
  name: Lime
  baseline: ${baseline.name}
  output: ${explain.output}
  seed: ${seed}
  options:
    n_samples: 200
    perturbations_per_eval: 20
