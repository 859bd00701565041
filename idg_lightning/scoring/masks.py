"""The output under word masks, each distinct mask run once."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch

from idg_lightning.backends.base import Backend
from idg_lightning.errors import UserError
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.searches import Search, in_rounds


def masked_outputs(
    backend: Backend, cases: Sequence[Case], masks: Sequence[np.ndarray], removal: str, output: str
) -> list[np.ndarray]:
    """For each case, the output of its target with only the True words of each mask (masks, words) kept."""
    backend.require_removal(removal)
    for case, own_masks in zip(cases, masks, strict=True):
        if np.shape(own_masks)[1:] != (case.encoded.n_seen,):
            raise UserError(f"Masks of shape {np.shape(own_masks)} do not fit the text. Give each a column a word.")
    keys = [row_bytes(np.asarray(own_masks, bool)) for own_masks in masks]
    _run_new_masks(backend, cases, keys, removal)
    rows: list[bytes] = []
    for case, own_keys in zip(cases, keys, strict=True):
        rows += map(case.masked_logits[removal].__getitem__, own_keys)
    logits = np.frombuffer(b"".join(rows), float).reshape(-1, len(backend.head.labels))
    counts = [len(own_keys) for own_keys in keys]
    targets = np.repeat(np.array([case.target for case in cases], int), counts)
    outputs = backend.head.output(torch.tensor(logits), torch.from_numpy(targets), output).numpy()
    return [outputs[end - count : end] for count, end in zip(counts, accumulate(counts), strict=True)]


def in_lockstep[Result](
    backend: Backend, cases: Sequence[Case], searches: Sequence[Search[Result]], removal: str, output: str
) -> list[Result]:
    """Run each case's search, a round of all at a time, so that their masks share batches."""

    def answer(asked: dict[int, np.ndarray]) -> list[np.ndarray]:
        return masked_outputs(backend, [cases[index] for index in asked], list(asked.values()), removal, output)

    return in_rounds(searches, answer)


def row_bytes(rows: np.ndarray) -> list[bytes]:
    """Each row as bytes, which cost far less to look up and to join than small arrays do."""
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0].tolist()


def _run_new_masks(backend: Backend, cases: Sequence[Case], keys: Sequence[list[bytes]], removal: str) -> None:
    """All cases' masks go to the backend together, so that they share batches."""
    new: list[tuple[Case, list[bytes]]] = []
    for case, own_keys in zip(cases, keys, strict=True):
        known = case.masked_logits.setdefault(removal, {})
        if unknown := [key for key in dict.fromkeys(own_keys) if key not in known]:
            new.append((case, unknown))
    if not new:
        return
    texts = [case.encoded for case, _ in new]
    masks = [np.frombuffer(b"".join(unknown), bool).reshape(len(unknown), -1) for _, unknown in new]
    logits = backend.masked_logits(texts, masks, removal)
    overflowed = ~np.isfinite(logits).all(1)
    if overflowed.any() and (wide := backend.with_full_range()) is not backend:
        by_text = np.split(overflowed, np.cumsum([len(own) for own in masks])[:-1])
        failed = [index for index, own in enumerate(by_text) if own.any()]
        failed_masks = [masks[index][by_text[index]] for index in failed]
        logits[overflowed] = wide.masked_logits([texts[index] for index in failed], failed_masks, removal)
    rows = iter(row_bytes(logits.astype(float)))
    for case, unknown in new:
        case.masked_logits[removal].update(zip(unknown, rows, strict=False))
