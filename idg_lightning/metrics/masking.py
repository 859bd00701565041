"""The probabilities under word masks that the faithfulness metrics need, kept in the run's folder."""

from collections.abc import Sequence

import numpy as np

from idg_lightning.data.corpus import Post
from idg_lightning.metrics.evaluation import Protocol
from idg_lightning.metrics.faithfulness import Probability
from idg_lightning.scoring.masks import masked_outputs
from idg_lightning.scoring.scorer import Case, Scorer
from idg_lightning.storage.run import Run


def record_masks(
    run: Run,
    scorer: Scorer,
    split: str,
    posts: Sequence[Post],
    methods: Sequence[str],
    protocol: Protocol,
    removal: str,
) -> None:
    """Run only the masks that the folder lacks."""
    jobs = []
    for post in posts:
        record = run.posts(split)[post.id]
        if any(post.id not in run.explanations(name) for name in methods) or protocol.reason_to_skip(record):
            continue
        masks = protocol.masks(run.explanation(name, post.id) for name in methods)
        known = run.masks[post.id]["probabilities"] if post.id in run.masks else {}
        if new := {key: mask for key, mask in zip(_keys(masks), masks, strict=True) if key not in known}:
            case = Case(scorer.encode([post.text])[0], int(np.argmax(record["probabilities"])))
            jobs.append((post.id, case, known, new))
    all_masks = [np.array(list(new.values())) for *_, new in jobs]
    outputs = masked_outputs(scorer, [case for _, case, _, _ in jobs], all_masks, removal, "probability")
    for (_, _, known, new), values in zip(jobs, outputs, strict=True):
        known.update((key, round(p, 7) if np.isfinite(p) else None) for key, p in zip(new, values, strict=True))
    run.masks.append({"id": post_id, "probabilities": known} for post_id, _, known, _ in jobs)


def recorded(outputs: dict[str, float]) -> Probability:
    return lambda masks: np.array([outputs[key] for key in _keys(masks)])


def _keys(masks: np.ndarray) -> list[str]:
    return [row.tobytes().hex() for row in np.packbits(masks, axis=1)]
