"""Explaining posts into a run's folder, doing only what it does not hold yet."""

from collections.abc import Sequence

import numpy as np

from idg_lightning.data.corpus import Post
from idg_lightning.engine import Engine, Request
from idg_lightning.errors import UserError
from idg_lightning.metrics.evaluation import PROTOCOLS
from idg_lightning.metrics.summary import mask_keys
from idg_lightning.scoring.masks import masked_outputs
from idg_lightning.scoring.scorer import Case, Scorer
from idg_lightning.storage.files import Record
from idg_lightning.storage.run import Run


def register(run: Run, engine: Engine, weights: str) -> None:
    """Stop unless what the folder holds was made by this model, parser and these methods."""
    scorer = engine.scorer
    run.require(
        weights=weights,
        classes=scorer.head.labels,
        outputs=scorer.head.columns,
        max_length=scorer.max_length,
        precision=scorer.precision,
        parser=engine.parser.settings(),
        methods=engine.settings,
    )


def record_explanations(
    run: Run, engine: Engine, split: str, posts: Sequence[Post], methods: Sequence[str], target: int | None = None
) -> None:
    """With no `methods`, record the predictions alone."""
    stored = run.posts(split)
    for post in posts:
        if post.id in stored and stored[post.id]["text"] != post.text.string:
            raise UserError(f"{run.folder} holds another text under the id {post.id}. Use another folder.")
    lacking = {post.id: [name for name in methods if post.id not in run.explanations(name)] for post in posts}
    posts = [post for post in posts if lacking[post.id] or post.id not in stored]
    outcomes = engine.explain([Request(post.text, post.tree, target, post.id, lacking[post.id]) for post in posts])
    done = list(zip(posts, outcomes, strict=True))
    stored.append(_post_record(post, outcome.probabilities) for post, outcome in done if post.id not in stored)
    run.failures.append(
        {"id": f"{name}/{post.id}", "cause": cause}
        for post, outcome in done
        for name, cause in outcome.failures.items()
    )
    for name in methods:
        run.explanations(name).append(o.explanations[name].to_dict() for o in outcomes if name in o.explanations)


def record_masks(
    run: Run, scorer: Scorer, split: str, posts: Sequence[Post], methods: Sequence[str], protocol: str, removal: str
) -> None:
    """Store the probability under every word mask that the faithfulness metrics will ask for."""
    jobs = []
    for post in posts:
        record = run.posts(split)[post.id]
        if any(post.id not in run.explanations(name) for name in methods) or PROTOCOLS[protocol].reason_to_skip(record):
            continue
        masks = PROTOCOLS[protocol].masks(run.explanation(name, post.id) for name in methods)
        known = run.masks[post.id]["probabilities"] if post.id in run.masks else {}
        if new := {key: mask for key, mask in zip(mask_keys(masks), masks, strict=True) if key not in known}:
            case = Case(scorer.encode([post.text])[0], int(np.argmax(record["probabilities"])))
            jobs.append((post.id, case, known, new))
    all_masks = [np.array(list(new.values())) for *_, new in jobs]
    outputs = masked_outputs(scorer, [case for _, case, _, _ in jobs], all_masks, removal, "probability")
    for (_, _, known, new), values in zip(jobs, outputs, strict=True):
        known.update((key, round(p, 7) if np.isfinite(p) else None) for key, p in zip(new, values, strict=True))
    run.masks.append({"id": post_id, "probabilities": known} for post_id, _, known, _ in jobs)


def _post_record(post: Post, probabilities: list[float] | None) -> Record:
    return {
        "id": post.id,
        "text": post.text.string,
        "label": post.label,
        "probabilities": probabilities,
        "rationale": post.rationale,
        "rationale_fault": post.rationale_fault,
        "phrase_labels": [[*span, label] for span, label in (post.phrase_labels or {}).items()],
        "communities": post.communities,
        "planted": post.planted,
    }
