name: google-bert/bert-base-uncased  # a Hugging Face name or folder
max_length: 128  # tokens in training; the saved tokenizer keeps this limit
batch_size: 32  # per device
learning_rate: 2e-5
weight_decay: 0.1
warmup_steps: 100
patience: 1  # epochs without a lower validation loss
rationale_weight: 0.0
labels: null  # with train=false: the data's name for each of the model's outputs
positive: null  # with train=false and a multi-label head: the output that means the data's second class
