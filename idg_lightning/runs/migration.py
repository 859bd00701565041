"""Format 1 has gained keys. These fill them in for a file that lacks them, with what held when it was written."""

from typing import cast

from idg_lightning.classes import NO_OUTPUT, SIGMOID_THRESHOLD, Head
from idg_lightning.evaluation.results import Metrics
from idg_lightning.formats import Record
from idg_lightning.runs.run import Run

STUDY = "a study"
COMMAND_LINE = "idg-explain"
TRAINER = "a Trainer"
"""The commands that write runs."""

SOFTMAX_ROUNDING = 1e-9


def upgrade_settings(stored: Record, run: Run) -> Record:
    if not stored or "command" in stored:
        return stored
    command = STUDY if "explain" in stored else COMMAND_LINE if "target" in stored else TRAINER
    upgraded = {**stored, "command": command}
    if "classes" in stored:
        target = stored.get("target")
        upgraded["target"] = None if target is None else stored["classes"][target]
        upgraded["reading"] = {}
        upgraded["head"] = _infer_head(stored, run)
        upgraded["decisions"] = stored_head(upgraded).describe_decisions()
    return upgraded


def upgrade_metrics(stored: Record) -> Metrics:
    classes = stored["classes"]
    curves = {split: {"classes": classes, **own} for split, own in stored["classifier_curves"].items()}
    defaults: Record = {
        "positive": classes[1] if len(classes) == 2 else None,
        "removal": None,
        "decisions": None,
        "reading": {},
        "answer_share": None,
        "per_class": {},
        "groups": {},
        "classifier_truncated": {},
    }
    return cast(Metrics, {**defaults, **stored, "classifier_curves": curves})


def stored_head(settings: Record) -> Head:
    head = settings["head"]
    return Head(
        tuple(settings["classes"]),
        tuple(settings["outputs"]),
        head["activation"],
        tuple(head["labelled"]),
        head["positive"],
        head["threshold"],
    )


def _infer_head(stored: Record, run: Run) -> Record:
    """Sigmoids show in probabilities that do not add up to 1. Of two classes, the second was the positive one."""
    n_classes = len(stored["classes"])
    rows = (post["probabilities"] for split in ("test", "val", "train") for post in run.posts(split).values())
    first_row = next(filter(None, rows), [1])
    sigmoid = NO_OUTPUT in stored["outputs"] or abs(sum(first_row) - 1) > SOFTMAX_ROUNDING
    return {
        "activation": "sigmoid" if sigmoid else "softmax",
        "labelled": list(range(n_classes)),
        "positive": 1 if n_classes == 2 else None,
        "threshold": SIGMOID_THRESHOLD if sigmoid else None,
    }
