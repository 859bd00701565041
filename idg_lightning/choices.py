"""The values that options take. This imports nothing, so that `--help` can list them at once."""

BASELINES = ("auto", "zero", "pad", "mask", "unk", "mean")
GRANULARITIES = ("dimension", "word")
OUTPUTS = ("log_odds", "probability", "logit")
PRECISIONS = ("auto", "bf16", "32")
REMOVALS = ("pad", "mask", "delete")
