"""How much each of some terms moves a model, where it stands in the others' place in the user's own texts."""

from collections.abc import Callable, Iterable, Iterator
from itertools import batched, islice
from typing import NamedTuple, TypedDict

import numpy as np

from idg_lightning.classes import NO_OUTPUT, Head
from idg_lightning.engine import Engine, Outcome, Request
from idg_lightning.errors import UserError
from idg_lightning.text.terms import Terms
from idg_lightning.text.words import Text

FEWEST_FOR_INTERVAL = 10
"""Texts. Effects are skewed, so fewer say little of how far their mean may be off."""


class TermEffect(TypedDict):
    term: str
    effect: float
    """Its score less the mean of the other terms' in its place, averaged over the texts."""
    low: float | None
    high: float | None
    score: float
    """The mean with it."""
    example: str
    """The text in which it has most of that effect."""
    example_score: float
    other_term: str
    """The one that scores furthest from it there."""
    other_score: float


class Swaps(TypedDict):
    label: str
    texts: int
    """Those that have a term where the model reads it."""
    left_out: int
    """Those that have one only past the length limit, or that the model failed on."""
    terms: list[TermEffect]
    """From the one that raises the score most to the one that lowers it most."""


class _Slot(NamedTuple):
    """The places of one term in one text."""

    position: int
    text: Text
    term: str


def swap_terms(
    engine: Engine, texts: Iterable[Text], terms: Terms, target: int | None, on_done: Callable[[int], object]
) -> Swaps:
    """The score is the probability of `target`; by default of the positive class, or the one that moves most."""
    slots = []
    rows = []
    with_term = set()
    for slot, outcomes in _outcomes(engine, texts, terms, on_done):
        with_term.add(slot.position)
        if _were_read(outcomes):
            slots.append(slot)
            rows.append([outcome.probabilities for outcome in outcomes])
    if not slots:
        raise UserError("The model reads none of the terms in these texts. Raise the length limit, or use windows.")
    probabilities = np.array(rows)  # (slots, terms, classes)
    head = engine.backend.head
    target = _default_class(head, probabilities) if target is None else target
    scores = probabilities[:, :, target]
    effects = [_effect_of(index, terms, slots, scores) for index in range(len(terms.terms))]
    n_texts = len({slot.position for slot in slots})
    ranked = sorted(effects, key=lambda one: -one["effect"])
    return Swaps(label=head.labels[target], texts=n_texts, left_out=len(with_term) - n_texts, terms=ranked)


def _outcomes(
    engine: Engine, texts: Iterable[Text], terms: Terms, on_done: Callable[[int], object]
) -> Iterator[tuple[_Slot, list[Outcome]]]:
    """For each slot, with each term in it."""
    numbered = enumerate(texts)
    for batch in batched(numbered, engine.backend.posts_at_once, strict=False):
        slots = [_Slot(position, text, term) for position, text in batch for term in terms.found_in(text)]
        requests = [Request(terms.swap(slot.text, slot.term, new)) for slot in slots for new in terms.terms]
        outcomes = iter(engine.predict(requests) if requests else [])
        for slot in slots:
            yield slot, list(islice(outcomes, len(terms.terms)))
        on_done(len(batch))


def _were_read(outcomes: list[Outcome]) -> bool:
    first = outcomes[0].encoded
    lie_past_the_cut = first.is_cut and all(np.array_equal(one.encoded.ids, first.ids) for one in outcomes)
    return not lie_past_the_cut and all(one.probabilities is not None for one in outcomes)


def _default_class(head: Head, probabilities: np.ndarray) -> int:
    if head.positive is not None:
        return head.positive
    movement = probabilities.std(1).mean(0)
    movement[np.equal(head.columns, NO_OUTPUT)] = -1
    return int(movement.argmax())


def _interval(values: np.ndarray) -> tuple[float | None, float | None]:
    """Student's, at 95%. A bootstrap's is too narrow for a rare term."""
    from scipy.stats import t

    if len(values) < FEWEST_FOR_INTERVAL:
        return None, None
    reach = t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - reach), float(values.mean() + reach)


def _effect_of(index: int, terms: Terms, slots: list[_Slot], scores: np.ndarray) -> TermEffect:
    """`scores` are by slot and term. A text counts once, however many slots it has."""
    effects = scores[:, index] - np.delete(scores, index, 1).mean(1)
    _, text_of_slot, n_slots = np.unique([slot.position for slot in slots], return_inverse=True, return_counts=True)
    by_text = np.bincount(text_of_slot, effects) / n_slots
    low, high = _interval(by_text)

    direction = 1 if by_text.mean() >= 0 else -1
    example = int((direction * effects).argmax())
    other = next(one for one in np.argsort(direction * scores[example]).tolist() if one != index)
    slot = slots[example]
    return TermEffect(
        term=terms.terms[index],
        effect=float(by_text.mean()),
        low=low,
        high=high,
        score=float(np.mean(np.bincount(text_of_slot, scores[:, index]) / n_slots)),
        example=terms.swap(slot.text, slot.term, terms.terms[index]).string,
        example_score=float(scores[example, index]),
        other_term=terms.terms[other],
        other_score=float(scores[example, other]),
    )
