# @package _global_
defaults:
  - override /data: sst
  - override /parser: given
  - override /explainer: [idg_word, ig, interaction, random]

name: prompted
train: false
predict: []
model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
  prompt: "Review: {text}\nIs this review positive or negative? Answer with one word."
  answers: {negative: Negative, positive: Positive}
explain:
  limit: 100
