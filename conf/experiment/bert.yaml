# @package _global_
defaults:
  - override /data: hatexplain
  - override /model: bert

name: bert
