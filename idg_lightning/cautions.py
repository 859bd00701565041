"""What every interface tells its user about a result that may mislead."""

from idg_lightning.backends.base import Backend, describe_cut
from idg_lightning.engine import Outcome

LOW_ANSWER_SHARE = 0.5


class Cautions:
    """Counts over outcomes as they come. `length_option` is how the interface spells `max_length`."""

    def __init__(self, backend: Backend, length_option: str) -> None:
        self.backend = backend
        self.length_option = length_option
        self.n_texts = 0
        self.n_cut = 0
        self.n_unanswered = 0

    def add(self, outcome: Outcome) -> None:
        self.n_texts += 1
        self.n_cut += outcome.encoded.is_cut
        self.n_unanswered += outcome.answer_share is not None and outcome.answer_share < LOW_ANSWER_SHARE

    def sentences(self) -> list[str]:
        sentences = []
        if self.n_cut:
            sentences.append(describe_cut(self.n_cut, self.n_texts, self.backend, self.length_option))
        if self.n_unanswered:
            sentences.append(
                f"On {self.n_unanswered} of {self.n_texts} texts, most of the model's probability fell on other words "
                "than the answers, so it may not be answering. Check their case, a space before them, and the prompt."
            )
        return sentences
