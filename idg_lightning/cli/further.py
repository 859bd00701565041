"""What `idg-explain` adds to a batch's explanations on request. Work that its folder holds is not done again."""

from collections.abc import Sequence

from idg_lightning.classes import NO_OUTPUT
from idg_lightning.cli.messages import tell
from idg_lightning.edit import Edit
from idg_lightning.engine import Engine, Known, Request
from idg_lightning.evaluation.posts import ExplainedPost
from idg_lightning.flipping import find_flips
from idg_lightning.runs.run import Run


def flips_of(engine: Engine, posts: Sequence[ExplainedPost], run: Run | None) -> dict[str, Edit | None]:
    """By id, for the posts that were explained."""
    edits = {}
    lacking = {}
    for one in posts:
        if run and one.post.id in run.flips:
            edits[one.post.id] = run.flip(one.post.id)
        elif one.outcome.explanations:
            lacking[one.post.id] = one.outcome
    found = dict(zip(lacking, find_flips(engine.backend, list(lacking.values())), strict=True)) if lacking else {}
    if run:
        run.flips.append({"id": post_id, "flip": edit and edit.to_dict()} for post_id, edit in found.items())
    return edits | found


def explain_other_classes(engine: Engine, posts: Sequence[ExplainedPost], method: str, run: Run) -> int:
    """Gives the number that failed."""
    head = engine.backend.head
    requests = []
    for one in posts:
        explanation = one.outcome.explanations.get(method)
        if explanation is None:
            continue
        # Under another name than the method's, an explanation only lends its tree.
        known = Known(one.outcome.probabilities, {"tree": explanation}, answer_share=one.outcome.answer_share)
        for index, column in enumerate(head.columns):
            if index != one.outcome.target and column != NO_OUTPUT and not run.for_other_class(explanation, index):
                requests.append(Request(one.post.text, target=index, id=one.post.id, known=known))
    records = []
    for request, outcome in zip(requests, engine.explain(requests) if requests else [], strict=True):
        assert request.target is not None
        if method in outcome.failures:
            tell(f"failed on {request.id} for {head.labels[request.target]}: {outcome.failures[method]}")
        else:
            records.append(outcome.explanations[method].to_dict() | {"id": f"{request.target}/{request.id}"})
    run.other_classes(method).append(records)
    return len(requests) - len(records)
