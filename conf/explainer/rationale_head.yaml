rationale_head:
  _target_: idg_lightning.explainers.RationaleHead
