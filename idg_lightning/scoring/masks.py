"""The output under word masks, each distinct mask run once."""

from collections.abc import Sequence

import numpy as np
import torch

from idg_lightning.scoring.encoding import Encoded
from idg_lightning.scoring.network import Row
from idg_lightning.scoring.scorer import Case, Scorer, row_of


def filler_id(scorer: Scorer, removal: str) -> int | None:
    """The token that stands for a removed word."""
    return None if removal == "delete" else scorer.special_id(removal, "removal", instead="delete")


def masked_outputs(
    scorer: Scorer, cases: Sequence[Case], masks: Sequence[np.ndarray], removal: str, output: str
) -> list[np.ndarray]:
    """For each case, the output of its target with only the True words of each mask (masks, words) kept."""
    filler = filler_id(scorer, removal)
    known = [case.masked_logits.setdefault(removal, {}) for case in cases]
    keys = [[mask.tobytes() for mask in case_masks.astype(bool)] for case_masks in masks]
    new = [(i, key) for i, wanted in enumerate(keys) for key in dict.fromkeys(wanted) if key not in known[i]]
    inputs = [_remove(scorer, cases[i].encoded, np.frombuffer(key, bool), filler) for i, key in new]
    logits = scorer.logits(scorer.fast, [row for row, _ in inputs], [content for _, content in inputs])
    for (i, key), row_logits in zip(new, logits.numpy(), strict=True):
        known[i][key] = row_logits
    outputs = []
    for case, case_logits, wanted in zip(cases, known, keys, strict=True):
        stacked = np.array([case_logits[key] for key in wanted], float).reshape(-1, len(scorer.head.labels))
        outputs.append(scorer.head.output(torch.from_numpy(stacked), torch.tensor(case.target), output).numpy())
    return outputs


def _remove(scorer: Scorer, encoded: Encoded, keep: np.ndarray, filler: int | None) -> tuple[Row, np.ndarray]:
    """A removed word becomes one filler that is still attended to, or nothing."""
    words, row = encoded.word_of_token, row_of(encoded)
    kept = np.append(keep, True)[words]  # tokens of no word index the appended True
    if filler is not None:
        present = kept | (np.diff(words, prepend=-2) != 0)
        return row.take(present), np.where(kept, encoded.ids, filler)[present]
    if not kept.any():  # GPT-2 adds no tokens of its own, and cannot run on none
        return row.take(np.array([0])), np.array([scorer.tokenizer.eos_token_id or 0])
    return row.take(kept), encoded.ids[kept]
