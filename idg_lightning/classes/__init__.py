"""The one owner of class names, their order, the positive class, sigmoids and thresholds.

A `Head` says what a model's logits mean, and `DataClasses` what a data set's labels are. `make_head` joins the two,
and every interface goes through it.
"""

from idg_lightning.classes.data import DataClasses
from idg_lightning.classes.head import NO_OUTPUT, SIGMOID_THRESHOLD, Head
from idg_lightning.classes.matching import ClassMismatch, HeadOptions, head_of_config, make_head, rematch
from idg_lightning.classes.names import are_unnamed, find_name, sounds_harmless
from idg_lightning.classes.pooling import choose_pooling, pool

__all__ = [
    "NO_OUTPUT",
    "SIGMOID_THRESHOLD",
    "ClassMismatch",
    "DataClasses",
    "Head",
    "HeadOptions",
    "are_unnamed",
    "choose_pooling",
    "find_name",
    "head_of_config",
    "make_head",
    "pool",
    "rematch",
    "sounds_harmless",
]
