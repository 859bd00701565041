"""The values that options take. This imports nothing heavy, so that `--help` can list them at once."""

from typing import NamedTuple

ACTIVATIONS = ("softmax", "sigmoid", "none")
BASELINES = ("auto", "zero", "pad", "mask", "unk", "mean")
GRANULARITIES = ("dimension", "word")
OUTPUTS = ("log_odds", "probability", "logit")
PARSERS = ("stanza", "spacy", "induced", "right", "given", "flat")
POOLINGS = ("max", "mean")
PRECISIONS = ("auto", "fp16", "bf16", "32")
RATIONALE_FORMS = ("auto", "words", "offsets", "indices", "indices_from_1", "quotes")
REMOVALS = ("pad", "mask", "delete")
SIDES = ("first", "second")

METHODS = {
    "idg": "IDG",
    "ig": "IG",
    "lrp": "LRP",
    "interaction": "Interaction",
    "shap": "Shap",
    "occlusion": "Occlusion",
    "lime": "Lime",
    "kernel_shap": "KernelShap",
    "input_x_gradient": "InputXGradient",
    "smoothgrad": "SmoothGrad",
    "deeplift": "DeepLift",
    "attention_rollout": "AttentionRollout",
    "random": "Random",
}
"""Each name's class in `idg_lightning.explainers`."""


class Option(NamedTuple):
    """A method's field of this name is checked by it, and `idg-explain` has a flag for it."""

    meaning: str
    kind: type = str
    choices: tuple[str, ...] | None = None
    least: float = 0
    most: float = float("inf")


METHOD_OPTIONS = {
    "baseline": Option("what the words are compared with", choices=BASELINES),
    "output": Option("what is explained", choices=OUTPUTS),
    "granularity": Option("what earns IDG's dividends", choices=GRANULARITIES),
    "tolerance": Option("a path integral's relative L1 error", float, least=1e-12, most=0.999),
    "n_steps": Option("a fixed number of nodes instead", int, least=1),
    "max_steps": Option("the most nodes", int, least=1),
    "removal": Option("how a word is removed", choices=("auto", *REMOVALS)),
    "passes": Option("interaction's budget, in passes of the text", int, least=10),
    "context": Option("the share of interaction's word scores that is measured in context", float, most=1),
    "padded": Option("the share of interaction's passes that is kept for padded texts", float, most=0.5),
    "evaluations": Option("the masks or noisy copies that a sampling method runs", int, least=1),
    "noise": Option("smoothgrad's, as a share of the embeddings' standard deviation", float),
    "seed": Option("of a method that draws at random", int),
}
