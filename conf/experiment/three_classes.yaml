# @package _global_
defaults:
  - bert
  - _self_

name: three_classes
data:
  task: three
evaluate:
  protocol: hatexplain
