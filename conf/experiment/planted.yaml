# @package _global_
defaults:
  - override /data: planted
  - override /model: minilm
  - override /parser: induced

name: planted
trainer:
  max_epochs: 3
