"""`metrics.json`, computed from a run's stored results without the model."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from idg_lightning.metrics.bias import bias_aucs
from idg_lightning.metrics.bootstrap import intervals
from idg_lightning.metrics.classification import classification_curves, classification_scores
from idg_lightning.metrics.evaluation import Evaluation, Protocol
from idg_lightning.metrics.masking import recorded
from idg_lightning.storage.files import Record
from idg_lightning.storage.run import Run


def summarise(run: Run, split: str, post_ids: Sequence[str], methods: Sequence[str], protocol: Protocol) -> Record:
    """A post that any method failed on is left out for all, so that they are compared on the same posts."""
    settings = run.read("run")
    evaluation = Evaluation(protocol, settings["classes"])
    skipped: Counter[str] = Counter()
    not_converged = Counter(dict.fromkeys(methods, 0))
    calls: Counter[str] = Counter()
    rationale_faults: Counter[str] = Counter()
    failed = truncated = 0
    for post_id in post_ids:
        if lacking := [method for method in methods if post_id not in run.explanations(method)]:
            skipped[run.failures[f"{lacking[0]}/{post_id}"]["cause"]] += 1
            failed += 1
            continue
        post = run.posts(split)[post_id]
        explanations = {method: run.explanation(method, post_id) for method in methods}
        not_converged.update(method for method, one in explanations.items() if not one.converged)
        calls.update({method: one.model_calls or 0 for method, one in explanations.items()})
        truncated += any(one.n_seen < len(one.words) for one in explanations.values())
        rationale_faults.update([post["rationale_fault"]] if post["rationale_fault"] else [])
        if reason := protocol.reason_to_skip(post):
            skipped[reason] += 1
        elif None in (outputs := run.masks[post_id]["probabilities"]).values():
            skipped["output under a mask not finite"] += 1
            failed += 1
        else:
            evaluation.update(post, explanations, recorded(outputs))
    return {
        "split": split,
        "protocol": protocol.name,
        "parser": settings["parser"],
        "classes": settings["classes"],
        "posts": len(post_ids),
        "failed": failed,
        "truncated": truncated,
        "skipped": dict(skipped + Counter(run.read("data").get("skipped", {}).values())),
        "not_converged": dict(not_converged),
        "rationale_faults": dict(rationale_faults),
        "model_calls": {method: count / max(len(post_ids) - failed, 1) for method, count in calls.items()},
        **_classifier(run),
        **evaluation.compute(),
    }


def _classifier(run: Run) -> Record:
    summary: Record = {"classifier": {}, "validation": {}, "classifier_curves": {}, "bias": {}}
    for key, split in (("validation", "val"), ("classifier", "test")):
        posts = [post for post in run.posts(split).values() if post["label"] is not None and post["probabilities"]]
        if not posts:
            continue
        posts.sort(key=lambda post: post["id"])
        probabilities, labels = (np.array([post[field] for post in posts]) for field in ("probabilities", "label"))
        summary[key] = intervals(classification_scores(probabilities, labels), len(posts))
        summary["classifier_curves"][split] = classification_curves(probabilities, labels)
        communities = [post["communities"] for post in posts]
        if split == "test":
            for name, areas in bias_aucs(1 - probabilities[:, 0], labels > 0, communities).items():
                summary["bias"][name] = intervals(areas, sum(name in names for names in communities) or len(posts))
    return summary
