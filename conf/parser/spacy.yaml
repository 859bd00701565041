_target_: idg_lightning.text.parsers.Spacy
language: ${language}
model: null  # a pipeline's name or folder; null takes the language's small one
