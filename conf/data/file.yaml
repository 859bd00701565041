_target_: idg_lightning.data.files.load
path: null  # a file, or a data set's name on the Hugging Face Hub
config: null  # that data set's configuration
columns:  # null looks for the usual names; false ignores the column
  text: null
  id: null
  label: null
  split: null
  tree: null
  rationale: null
classes: null  # in order; of two, the second is the positive one
rationale_form: auto  # words (a mask) or offsets (characters)
train: ${train}
seed: 0  # of the splits that the file lacks
