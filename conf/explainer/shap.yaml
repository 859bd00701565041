shap:
  _target_: idg_lightning.explainers.Shap
  evaluations: 500
  removal: auto
