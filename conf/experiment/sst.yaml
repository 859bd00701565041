# @package _global_
defaults:
  - override /data: sst
  - override /parser: given

name: sst
train: false
model:
  name: distilbert/distilbert-base-uncased-finetuned-sst-2-english
