"""Explaining posts into a run's folder, doing only what it does not hold yet."""

from collections.abc import Sequence

from idg_lightning.data.corpus import Post
from idg_lightning.engine import Engine, Request
from idg_lightning.errors import UserError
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
