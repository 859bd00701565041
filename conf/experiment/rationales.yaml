# @package _global_
defaults:
  - bert
  - override /explainer: [idg, ig, interaction, random, rationale_head]
  - _self_

name: rationales
model:
  rationale_weight: 2.0
