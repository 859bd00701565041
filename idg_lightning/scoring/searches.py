"""Work on one text that asks the model in rounds, written so that many texts' rounds can share batches."""

from collections.abc import Callable, Generator, Iterable, Sequence

import numpy as np

type Search[Result] = Generator[np.ndarray, np.ndarray, Result]
"""It yields masks, is sent the outputs under them, and in the end returns its result."""
type Measure = Callable[[list[np.ndarray]], list[np.ndarray]]
"""For a stage that is written over all texts at once: from each text's masks to its outputs under them."""


def in_rounds[Result](
    searches: Sequence[Search[Result]], answer: Callable[[dict[int, np.ndarray]], Iterable[np.ndarray]]
) -> list[Result]:
    """Run a round of all at a time. `answer` takes their masks by their places in `searches`, and gives the outputs."""
    results = {}
    answers: dict[int, np.ndarray | None] = dict.fromkeys(range(len(searches)))  # a generator starts on None
    while answers:
        asked = {}
        for index, outputs in answers.items():
            try:
                asked[index] = searches[index].send(outputs)  # type: ignore[arg-type]
            except StopIteration as stop:
                results[index] = stop.value
        answers = dict(zip(asked, answer(asked), strict=True)) if asked else {}
    return [results[index] for index in range(len(searches))]
