name: google-bert/bert-base-uncased  # a Hugging Face name or folder
max_length: 128  # tokens in training; the saved tokenizer keeps this limit
batch_size: 32  # per device
learning_rate: 2e-5
weight_decay: 0.1
warmup_steps: null  # null is 100 steps, or a tenth of a shorter run
patience: 1  # epochs without a lower validation loss
rationale_weight: 0.0
labels: null  # the data's name for each of the model's outputs
positive: null  # with train=false and a multi-label head: the output that means the data's positive class
activation: null  # with train=false: softmax, sigmoid or none; null is what the model's config says
threshold: null  # the probability from which a class is predicted; null is 0.5
prompt: null  # for a causal language model: a string with {text}, or a list of chat messages
answers: null  # each class's answer, such as {harmless: "No", rude: "Yes"}
chat: true  # whether a string prompt becomes a user's turn of the chat template
