defaults:
  - bert
  - _self_

name: sentence-transformers/all-MiniLM-L6-v2
batch_size: 16
learning_rate: 1e-4
warmup_steps: 10
patience: 2
