"""When stored work may be reused: only under the settings that made it.

`run.json` records the settings. Each binds a later command only while the folder holds work that depends on it, so a
command that made nothing binds nobody, and removing a result frees its settings.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from glob import escape
from typing import Any

from idg_lightning.engine import Engine
from idg_lightning.errors import UserError
from idg_lightning.formats import Record
from idg_lightning.runs.code import fingerprint_of_code
from idg_lightning.runs.migration import upgrade_settings
from idg_lightning.runs.run import Run

# Work, as patterns of paths. What is made from other work depends on that work's settings too.
MEASURED = ("masks.jsonl*", "metrics.json")
EXPLAINED = ("explanations/*.jsonl*", "other_classes/*.jsonl", "flips.jsonl", *MEASURED)
PREDICTED = ("predictions/*.jsonl*", "groups.json", "swaps.json", *EXPLAINED)
ALL_WORK = ("checkpoints/*.ckpt", "model", *PREDICTED)
OTHER_FILES = (
    "by_post.json",
    "checkpoints",
    "config.yaml",
    "data.json",
    "decisions.csv",
    "environment.json",
    "figures",
    "report.html",
    "timing.json",
)

BINDS: dict[str, Sequence[str]] = {
    "command": ALL_WORK,
    "data": ALL_WORK,
    "training": ALL_WORK,
    "training_ranks": ("checkpoints/*.ckpt",),
    "explain": PREDICTED,
    "weights": PREDICTED,
    "classes": PREDICTED,
    "outputs": PREDICTED,
    "decisions": PREDICTED,
    "max_length": PREDICTED,
    "reading": PREDICTED,
    "head": (),  # for the reports; what matters of it is bound above
    "precision": EXPLAINED,
    "parser": EXPLAINED,
    "target": EXPLAINED,
    "methods": (),  # each binds its own explanations
    "evaluate": MEASURED,
}


@dataclass(frozen=True)
class Origin:
    """Who writes to the folder, and on what."""

    command: str
    data: str
    """The corpus's fingerprint."""
    training: Record | None = None
    """All that decides the trained weights."""
    training_ranks: int | None = None
    explain: Record | None = None
    """The split and the seed of the posts to explain."""


@dataclass(frozen=True)
class Explaining:
    weights: str
    classes: Sequence[str]
    outputs: Sequence[int]
    decisions: str
    head: Record
    max_length: int | None
    reading: Record
    """The prompt, the windows' pooling and a pair's fixed side, where there are any."""
    precision: str
    parser: Record
    target: str | None
    methods: dict[str, Record]

    @classmethod
    def of(cls, engine: Engine, weights: str, target: str | int | None) -> Explaining:
        backend = engine.backend
        head = backend.head
        return cls(
            weights=weights,
            classes=head.labels,
            outputs=head.columns,
            decisions=head.describe_decisions(),
            head={name: getattr(head, name) for name in ("activation", "labelled", "positive", "threshold")},
            max_length=backend.max_length,
            reading=backend.settings(),
            precision=backend.precision,
            parser=engine.parser.settings() | fingerprint_of_code(engine.parser),
            target=None if target is None else head.labels[head.index(target)],
            methods={name: engine.settings[name] | fingerprint_of_code(one) for name, one in engine.methods.items()},
        )


@dataclass(frozen=True)
class Evaluating:
    evaluate: Record
    """The protocol and the removal."""
    posts: int
    """Not recorded. Metrics over more posts than this are not replaced."""


def claim(run: Run, *parts: Origin | Explaining | Evaluating) -> None:
    """Record these settings, or stop, changing nothing, if the folder holds work that was made under others."""
    wanted: Record = {}
    for part in parts:
        wanted |= json.loads(json.dumps(asdict(part), default=repr))
    posts = wanted.pop("posts", None)
    stored = read_settings(run)
    _refuse_other_settings(run, stored, wanted)
    if posts is not None and (earlier := run.read("metrics").get("posts", 0)) > posts:
        raise UserError(
            f"{run.folder} holds metrics over {earlier} posts, which explain.limit={posts} would replace. "
            "Raise the limit, or use another folder."
        )
    merged = {**stored, **wanted, "methods": {**stored.get("methods", {}), **wanted.get("methods", {})}}
    if merged != stored:
        run.write("run", merged)


def read_settings(run: Run) -> Record:
    """Empty for a new folder. One with somebody else's files under our names is refused."""
    if not (run.folder / "run.json").exists():
        if foreign := _present(run, (*ALL_WORK, *OTHER_FILES)):
            raise UserError(f"{run.folder} holds {foreign}, but no run.json to say it is ours. Use another folder.")
        return {}
    stored = run.read("run")
    if stored.keys() - BINDS.keys():
        raise UserError(f"{run.folder} holds a run.json that is not ours. Use another folder.")
    return upgrade_settings(stored, run)


def _refuse_other_settings(run: Run, stored: Record, wanted: Record) -> None:
    bound = [name for name in wanted if name in stored and _present(run, BINDS[name])]
    if "command" in bound and stored["command"] != wanted["command"]:
        raise UserError(
            f"{run.folder} holds the work of {stored['command']}, which {wanted['command']} would spoil. "
            "Use another folder."
        )
    differences = [text for name in bound for text in differences_in(name, stored[name], wanted[name])]
    cure = "Repeat the earlier settings, or use another folder."
    for name, settings in wanted.get("methods", {}).items():
        if name in stored.get("methods", {}) and _present(run, [f"explanations/{escape(name)}.jsonl*"]):
            changes = list(differences_in(f"methods.{name}", stored["methods"][name], settings))
            if changes and not differences:
                cure = (
                    f"Repeat the earlier settings, use another folder, or remove explanations/{name}.jsonl to redo it."
                )
            differences += changes
    if differences:
        raise UserError(f"{run.folder} holds work made with other settings: {'; '.join(differences)}. {cure}")


def differences_in(name: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            yield from differences_in(f"{name}.{key}", old.get(key), new.get(key))
    elif old != new and name == "data":
        yield "the data differs, in its posts or in the columns that are read, such as group"
    elif old != new and name.endswith(".code"):
        yield f"{name} has been edited" if old else f"{name} was not recorded, so it may have been edited"
    elif old != new:
        yield f"{name} was {old}, and is now {new}"


def _present(run: Run, patterns: Sequence[str]) -> str | None:
    """The first path in the folder that fits one of the patterns."""
    for pattern in patterns:
        for path in run.folder.glob(pattern):
            return str(path.relative_to(run.folder))
    return None
