# @package _global_
defaults:
  - three_classes
  - _self_

name: toxic
data:
  task: toxic
