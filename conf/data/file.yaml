_target_: idg_lightning.data.files.load
path: null  # a file, a folder of splits, or a data set's name on the Hugging Face Hub
config: null  # that data set's configuration
columns:  # a name, or a position from 1 if there is no header; null looks for the usual names; false ignores the column
  text: null
  text_pair: null  # the second text of a pair
  id: null
  label: null
  split: null
  tree: null
  rationale: null
  group: null  # whom a post is by or about, to compare error rates
  target: null  # the class to explain; read only when named
classes: null  # in order; of two, the second is the positive one
positive: null  # the class, or the 0/1 column, that precision, recall and F1 speak of
rationale_form: auto  # words (a mask), offsets (characters), indices, indices_from_1 or quotes
train: ${train}
seed: 0  # of the splits that the file lacks
