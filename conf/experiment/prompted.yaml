# @package _global_
defaults:
  - override /data: sst
  - override /parser: given
  - override /explainer: [lrp, ig, interaction, random]

name: prompted
train: false
predict: []
model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
  prompt:  # the best of three on validation sentences
    - {role: user, content: "Is this movie review positive or negative?\n{text}"}
    - {role: assistant, content: "The review is"}
  answers: {negative: " negative", positive: " positive"}
explain:
  limit: 40
