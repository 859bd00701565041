# @package _global_
defaults:
  - bert
  - override /explainer: [idg, ig, interaction, random, rationale_head]
  - _self_

name: rationales
model:
  rationale_weight: 1.0
trainer:
  max_epochs: 2
