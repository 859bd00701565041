"""The words, short phrases and interactions that count most over a data set."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import NamedTuple

from idg_lightning.draw.colours import FULL_COLOUR
from idg_lightning.explanation import Explanation
from idg_lightning.text.words import is_punctuation

LONGEST_TERM = 4
LONGEST_INTERACTION = 6
"""In words: what can be read at a glance."""
INTERACTIONS_SHOWN = 25


class Term(NamedTuple):
    """One occurrence of a word or a short phrase."""

    words: tuple[str, ...]
    share: float


class Rank(NamedTuple):
    text: str
    mean_score: float
    occurrences: int


class Interplay(NamedTuple):
    text: str
    interaction: float
    score: float
    label: str
    post: str | None


def terms(explanation: Explanation) -> list[Term]:
    """Each short node without punctuation, in lower case, with its score as a share of the word scores' L1 norm.

    In a text that hardly moves the model, the shares are scaled down to match. Every ranking is made of
    these: the figures', the tables' and the page's.
    """
    total = sum(map(abs, explanation.word_scores)) or 1
    weight = _decisiveness(explanation) / total
    words = [word.lower() for word in explanation.words[: explanation.n_seen]]
    punctuation = [is_punctuation(word) for word in words]
    in_pushes = explanation.word_scores == explanation.word_pushes  # as lrp's are, whose phrases score shares
    found = []
    for phrase in explanation.phrases:
        length = phrase.end - phrase.start
        if length <= LONGEST_TERM and not any(punctuation[phrase.start : phrase.end]):
            score = phrase.push if in_pushes and phrase.push is not None else phrase.score
            score = score if length > 1 else explanation.word_scores[phrase.start]
            found.append(Term(tuple(words[phrase.start : phrase.end]), score * weight))
    return found


def _decisiveness(explanation: Explanation) -> float:
    """The words' pushes together, as a share of the push that makes a model sure, up to 1."""
    sure = FULL_COLOUR.get(explanation.unit or "")
    return min(sum(map(abs, explanation.word_pushes)) / sure, 1) if sure else 1


def rank_terms(explanations: Iterable[Explanation], length: int) -> dict[str, list[Rank]]:
    """For each explained class, the terms of `length` words by their mean share. Stop words alone are left out."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    shares: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for explanation in explanations:
        for term in terms(explanation):
            if len(term.words) == length and not ENGLISH_STOP_WORDS.issuperset(term.words):
                shares[explanation.label][" ".join(term.words)].append(term.share)
    rankings = {}
    for label, by_text in shares.items():
        ranks = [Rank(text, fmean(own), len(own)) for text, own in by_text.items()]
        rankings[label] = sorted(ranks, key=lambda rank: -rank.mean_score)
    return rankings


def strongest_interactions(explanations: Iterable[Explanation]) -> list[Interplay]:
    return heapq.nlargest(INTERACTIONS_SHOWN, _interactions(explanations), key=lambda one: abs(one.interaction))


def _interactions(explanations: Iterable[Explanation]) -> Iterator[Interplay]:
    for explanation in explanations:
        if explanation.phrases[0].interaction is None:  # the method has none
            return
        for phrase in explanation.phrases:
            if phrase.interaction and not phrase.estimated and phrase.end - phrase.start <= LONGEST_INTERACTION:
                yield Interplay(phrase.text, phrase.interaction, phrase.score, explanation.label, explanation.id)
