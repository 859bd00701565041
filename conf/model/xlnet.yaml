defaults:
  - bert
  - _self_

name: xlnet/xlnet-base-cased
