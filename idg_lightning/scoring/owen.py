"""The shap library's Partition algorithm as a search, so that many texts' masks share batches.

The library asks for one text's masks at a time, and spends longer on each than a GPU does. The values are the same.
"""

from heapq import heappop, heappush

import numpy as np

from idg_lightning.scoring.searches import Search

MASKS_A_ROUND = 64
"""The library's `batch_size`. At its default of 10, a text would take fifty rounds."""


def owen_values(clustering: np.ndarray, evaluations: int) -> Search[np.ndarray]:
    """Each player's value. `clustering` is a binary linkage as scipy's: a row for each group, with its two parts first.

    A task is a group, the players who are there before it, and the outputs without and with it. Splitting it takes two
    masks, and gives four tasks of half its weight: each part, before the other and after it. The weightiest task is
    split first, and when the evaluations are spent, a group's players share what is left to it.
    """
    n_players = len(clustering) + 1
    parts = dict(enumerate(clustering[:, :2].astype(int).tolist(), n_players))
    members = [1 << player for player in range(n_players)]  # a set of players is an integer's bits
    for left, right in parts.values():
        members.append(members[left] | members[right])
    credits = [0.0] * len(members)
    tasks: list[tuple[float, int, int, float, float, float]] = []

    def add_task(group: int, before: int, without: float, with_group: float, weight: float) -> None:
        effect = weight * (with_group - without)
        if group < n_players:
            credits[group] += effect
        else:
            heappush(tasks, (-abs(effect), group, before, without, with_group, weight))

    root = len(members) - 1
    nobody, everybody = (yield _masks([0, members[root]], n_players)).tolist()
    add_task(root, 0, nobody, everybody, 1.0)
    left_to_spend = evaluations - 2
    while tasks and left_to_spend > 0:
        n_splits = min(len(tasks), (min(MASKS_A_ROUND, left_to_spend) + 1) // 2)
        splits = [heappop(tasks)[1:] for _ in range(n_splits)]
        coalitions = [before | members[part] for group, before, *_ in splits for part in parts[group]]
        outputs = (yield _masks(coalitions, n_players)).reshape(-1, 2).tolist()
        left_to_spend -= len(coalitions)
        for (group, before, without, with_both, weight), (with_left, with_right) in zip(splits, outputs, strict=True):
            left, right = parts[group]
            add_task(left, before, without, with_left, weight / 2)
            add_task(right, before, without, with_right, weight / 2)
            add_task(left, before | members[right], with_right, with_both, weight / 2)
            add_task(right, before | members[left], with_left, with_both, weight / 2)

    for _, group, _, without, with_group, weight in tasks:
        credits[group] += weight * (with_group - without)
    shares = _masks(members, n_players)
    return (credits / shares.sum(1)) @ shares


def _masks(coalitions: list[int], n_players: int) -> np.ndarray:
    """
    >>> _masks([0b001, 0b110], 3).tolist()
    [[True, False, False], [False, True, True]]
    """
    n_bytes = (n_players + 7) // 8
    packed = np.frombuffer(b"".join([one.to_bytes(n_bytes, "little") for one in coalitions]), np.uint8)
    return np.unpackbits(packed.reshape(-1, n_bytes), axis=1, count=n_players, bitorder="little").view(bool)
