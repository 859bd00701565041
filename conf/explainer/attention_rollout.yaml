attention_rollout:
  _target_: idg_lightning.explainers.AttentionRollout
