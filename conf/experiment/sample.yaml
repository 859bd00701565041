# @package _global_
defaults:
  - override /data: sample
  - override /model: minilm
  - override /parser: induced

name: sample
trainer:
  max_epochs: 8
