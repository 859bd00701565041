# @package _global_
defaults:
  - override /data: hatexplain
  - override /model: xlnet

name: xlnet
