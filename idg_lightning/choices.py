"""The values that options take. This imports nothing, so that `--help` can list them at once."""

ACTIVATIONS = ("softmax", "sigmoid", "none")
BASELINES = ("auto", "zero", "pad", "mask", "unk", "mean")
GRANULARITIES = ("dimension", "word")
METHODS = ("idg", "ig", "shap", "interaction", "random")
OUTPUTS = ("log_odds", "probability", "logit")
PARSERS = ("stanza", "spacy", "induced", "right", "given", "flat")
POOLINGS = ("max", "mean")
PRECISIONS = ("auto", "bf16", "32")
RATIONALE_FORMS = ("auto", "words", "offsets", "indices", "indices_from_1", "quotes")
REMOVALS = ("pad", "mask", "delete")
SIDES = ("first", "second")
