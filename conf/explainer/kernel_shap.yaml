kernel_shap:
  _target_: idg_lightning.explainers.KernelShap
  evaluations: 200
  removal: auto
  output: ${explain.output}
  seed: ${seed}
