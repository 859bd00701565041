"""The rules of an evaluation: which posts count, and how words are chosen and removed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from idg_lightning.backends.base import Backend
from idg_lightning.choices import REMOVALS
from idg_lightning.classes import Head, sounds_harmless
from idg_lightning.errors import UserError, require_choice
from idg_lightning.evaluation.posts import ExplainedPost
from idg_lightning.explanation import Explanation

PROTOCOLS = ("thesis", "hatexplain")
HATEXPLAIN_TOP_WORDS = 5


@dataclass(frozen=True)
class EvaluationProtocol:
    """The thesis counts the posts that are classified rightly. The HateXplain paper counts those with a rationale."""

    name: str = "thesis"
    removal: str = "auto"
    high_order: Sequence[str] | None = None
    """The methods whose tree levels are scored; by default, all that score phrases."""
    normalised: bool = False

    def __post_init__(self) -> None:
        require_choice("evaluate.protocol", self.name, PROTOCOLS)
        require_choice("evaluate.removal", self.removal, ("auto", *REMOVALS))
        if not isinstance(self.normalised, bool):
            raise UserError(f"evaluate.normalised={self.normalised} is not valid. Give true or false.")
        if not isinstance(self.high_order, list | tuple | None):
            raise UserError(f"evaluate.high_order={self.high_order} is not a list. Write it as [idg], or [] for none.")

    @property
    def top(self) -> int | None:
        """How many words the rank-based and the span metrics select; None for their own rules."""
        return HATEXPLAIN_TOP_WORDS if self.name == "hatexplain" else None

    def for_backend(self, backend: Backend) -> EvaluationProtocol:
        """`auto` is the pad token, or deletion for a model that has none to use."""
        if self.removal == "auto":
            return replace(self, removal="pad" if "pad" in backend.removals else "delete")
        backend.require_removal(self.removal)
        return self

    def check_methods(self, methods: Collection[str]) -> None:
        for name in self.high_order or ():
            require_choice("evaluate.high_order", name, methods)

    def has_levels(self, explanation: Explanation) -> bool:
        wanted = self.high_order is None or explanation.method in self.high_order
        return wanted and explanation.settings["hierarchical"] and explanation.n_seen > 1

    def reason_to_skip(self, explained: ExplainedPost, head: Head) -> str | None:
        if self.name == "hatexplain":
            return None if explained.post.rationale else "no rationale"
        return "misclassified" if is_misclassified(explained, head) else None


def is_misclassified(explained: ExplainedPost, head: Head) -> bool:
    """Sigmoids decide each class on its own, so there only the explained class counts, if it has a label."""
    post, outcome = explained.post, explained.outcome
    assert outcome.probabilities is not None
    truth = head.truth(post.label, post.flags)
    if head.sigmoid and outcome.target in truth:
        truth = {outcome.target: truth[outcome.target]}
    decided = head.decide(outcome.probabilities)
    return any(is_true != (index in decided) for index, is_true in truth.items())


def rationale_direction(explained: ExplainedPost, head: Head) -> int:
    """1 if a rationale speaks for the explained class, -1 if for the only other one, and 0 if for some third.

    Against a rationale for the opposite class, the best explanation would score worst. On a misclassified post that
    counts, the HateXplain paper compares them all the same.
    """
    post, outcome = explained.post, explained.outcome
    assert outcome.probabilities is not None and outcome.target is not None
    truth = head.truth(post.label, post.flags)
    is_default = outcome.target == head.default_target(outcome.probabilities)
    if outcome.target in truth:
        speaks_for_it = truth[outcome.target] or is_default
    else:  # without a label, a rationale marks what is harmful, or else what the model finds
        harmless = [sounds_harmless(name) for name in head.labels]
        speaks_for_it = not harmless[outcome.target] and (is_default or head.sigmoid or any(harmless))
    if speaks_for_it:
        return 1
    has_one_opposite = len(head.labels) == 2 and (head.softmax or len(head.outputs) == 1)
    return -1 if has_one_opposite else 0
