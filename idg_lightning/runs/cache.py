"""A run's folder as the stages' cache."""

from collections.abc import Iterable, Mapping, Sequence

from idg_lightning.classes import Head
from idg_lightning.data.corpus import Post
from idg_lightning.engine import Known
from idg_lightning.errors import UserError
from idg_lightning.evaluation.posts import Cache, ExplainedPost, MaskedProbabilities
from idg_lightning.formats import Record
from idg_lightning.runs.run import Run


class RunCache(Cache):
    """For a folder that has been claimed, and holds explanations of the posts of `split`.

    `finished` are other methods than `methods`, whose stored results are handed on with theirs.
    """

    def __init__(self, run: Run, head: Head, split: str, methods: Sequence[str], finished: Sequence[str] = ()) -> None:
        self.run = run
        self.head = head
        self.split = split
        self.methods = methods
        self.finished = finished

    def known(self, split: str, post: Post) -> Known:
        record = self.run.posts(split).get(post.id)
        if record is None:
            return Known()
        if record["text"] != post.text.string:
            raise UserError(f"{self.run.folder} holds another text under the id {post.id}. Use another folder.")
        explanations = {}
        failures = {}
        for method in (*self.finished, *self.methods) if split == self.split else ():
            if post.id in self.run.explanations(method):
                explanations[method] = self.run.explanation(method, post.id)
            elif method in self.finished and (failure := self.run.failures.get(f"{method}/{post.id}")):
                failures[method] = failure["cause"]
        return Known(record["probabilities"], explanations, failures, record.get("answer_share"))

    def keep(self, split: str, explained: Sequence[ExplainedPost]) -> None:
        """Predictions go first, so that every explanation has its post whenever the process dies."""
        posts = self.run.posts(split)
        posts.append(self._record(one) for one in explained if one.post.id not in posts)
        for method in self.methods:
            journal = self.run.explanations(method)
            lacking = [one for one in explained if one.post.id not in journal]
            self.run.failures.append(
                {"id": f"{method}/{one.post.id}", "cause": one.outcome.failures[method]}
                for one in lacking
                if method in one.outcome.failures
            )
            journal.append(
                one.outcome.explanations[method].to_dict() for one in lacking if method in one.outcome.explanations
            )

    def known_masks(self, post: Post) -> MaskedProbabilities:
        return self.run.masks[post.id]["probabilities"] if post.id in self.run.masks else {}

    def keep_masks(self, by_post: Mapping[str, MaskedProbabilities]) -> None:
        self.run.masks.append({"id": post_id, "probabilities": own} for post_id, own in by_post.items())

    def consolidate(self, ids_by_split: Mapping[str, Iterable[str]]) -> None:
        """Leave each journal as one file in the data's order, whatever ranks and restarts wrote it."""
        for split, ids in ids_by_split.items():
            order = list(ids)
            self.run.posts(split).consolidate(order)
            if split == self.split:
                for journal in (self.run.failures, self.run.masks, *map(self.run.explanations, self.methods)):
                    journal.consolidate(order)

    def _record(self, explained: ExplainedPost) -> Record:
        post = explained.post
        probabilities = explained.outcome.probabilities
        return {
            "id": post.id,
            "text": post.text.string,
            "label": post.label if self.head.labelled else None,
            "flags": post.flags,
            "probabilities": probabilities,
            "predicted": None if probabilities is None else self.head.predicted(probabilities),
            "answer_share": explained.outcome.answer_share,
            "rationale": post.rationale,
            "rationale_fault": post.rationale_fault,
            "phrase_labels": [[*span, label] for span, label in (post.phrase_labels or {}).items()],
            "communities": post.communities,
            "groups": post.groups,
            "cut": explained.outcome.encoded.is_cut,
            "planted": post.planted,
        }


def finished_methods(run: Run, candidates: Iterable[str], post_ids: Sequence[str]) -> list[str]:
    """Those that an earlier command tried on every one of these posts."""
    finished = []
    for method in candidates:
        journal = run.explanations(method)
        if journal and all(post_id in journal or f"{method}/{post_id}" in run.failures for post_id in post_ids):
            finished.append(method)
    return finished
