defaults:
  - _self_
  - data: hatexplain
  - model: bert
  - parser: stanza
  - explainer: [idg, idg_word, ig, shap, interaction, random]
  - baseline: auto
  - callbacks: default
  - trainer: default
  - logger: wandb
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

name: study
output_dir: outputs/${name}/${now:%Y-%m-%d_%H-%M-%S}
seed: 0
train: null  # true or false; null trains if the data has labels to train on
language: en
predict: [val, test]  # the splits on which the classifier is scored in full

explain:
  split: test
  limit: null  # a stratified subset of this many posts
  seed: 0  # of that subset, so that a sweep over `seed` explains the same posts
  target: null  # the class to explain; null is the one decided for
  output: log_odds
  tolerance: 0.02
  n_steps: null
  max_steps: 512
  max_length: null  # tokens, up to the model's positions; null is the tokenizer's limit
  windows: false  # true, max or mean: read a long text whole, in overlapping windows
  fixed: null  # first or second: the text of each pair to hold as it is
  precision: auto
  token_budget: null
  batch_size: null  # posts between two writes to disk; null is 32 on a CPU, and up to 1,024 on a GPU

evaluate:
  protocol: thesis
  removal: auto  # pad, mask or delete; auto is pad, or delete for a model that has no pad token to use
  max_failures: 0.2
  high_order: null  # the methods whose tree levels are scored; null is all that score phrases
  normalised: false  # add faithfulness between the worst and the best word order; thousands of masks a post

hydra:
  help:
    app_name: python -m idg_lightning
    header: |
      Trains a text classifier, explains its predictions, and measures the explanations.
      Try: ${hydra.help.app_name} +experiment=sample
  output_subdir: null
  run:
    dir: ${output_dir}
  sweep:
    dir: ${output_dir}
    subdir: ${hydra.job.num}
  job:
    chdir: false
  callbacks:
    compare:
      _target_: idg_lightning.study.sweep.Compare
