"""What can be known to fail, found before the long work starts."""

import re
from collections import Counter
from typing import Any

import hydra
from hydra.errors import InstantiationException

from idg_lightning.choices import BASELINES
from idg_lightning.data.corpus import SPLITS, Corpus
from idg_lightning.engine import Engine, Request
from idg_lightning.errors import UserError, first_line, require_choice, require_count
from idg_lightning.scoring.masks import filler_id
from idg_lightning.scoring.scorer import PROBE
from idg_lightning.storage.files import Record
from idg_lightning.text.tree import Tree


def build(settings: Record) -> Any:
    """Hydra's `instantiate`, with a mistake in the settings shown as one line."""
    try:
        return hydra.utils.instantiate(settings, _convert_="all")
    except InstantiationException as error:
        cause = error.__cause__ or error
        if isinstance(cause, UserError | OSError):
            raise cause from None
        raise UserError(f"Cannot build {settings.get('_target_')}: {first_line(cause)}. Check its options.") from error


def check_options(settings: Record) -> None:
    explain, model = settings["explain"], settings["model"]
    require_choice("train", settings["train"], (None, True, False))
    require_choice("explain.split", explain["split"], SPLITS)
    for split in settings["predict"]:
        require_choice("predict", split, SPLITS)
    if not isinstance(settings["baseline"], dict):
        raise UserError(f"baseline is a group of configs. Choose from: {', '.join(BASELINES)}.")
    require_count("explain.batch_size", explain["batch_size"])
    require_count("model.batch_size", model["batch_size"])
    require_count("model.patience", model["patience"])
    require_count("trainer.max_epochs", settings["trainer"]["max_epochs"])
    for option, value in (("explain.limit", explain["limit"]), ("model.max_length", model["max_length"])):
        if value is not None:
            require_count(option, value)
    rates = {
        f"model.{key}": model[key] for key in ("learning_rate", "weight_decay", "warmup_steps", "rationale_weight")
    }
    for option, value in {"seed": settings["seed"], **rates}.items():
        if not isinstance(value, int | float) or value < 0:
            raise UserError(f"{option}={value} is not valid. Give a number of 0 or more.")
    if not settings.get("explainer"):
        raise UserError("No explainer is chosen. Give one or more, as in explainer=[idg,ig].")
    if isinstance(high_order := settings["evaluate"].get("high_order"), list):
        for name in high_order:
            require_choice("evaluate.high_order", name, settings["explainer"])
    for name in settings["explainer"]:
        if not re.fullmatch(r"[\w-]+", name):
            raise UserError(f"The explainer's name {name!r} becomes a file's. Use letters, digits, _ and - only.")


def check_corpus(corpus: Corpus, settings: Record, train: bool, parser: str) -> None:
    split = settings["explain"]["split"]
    if not corpus.splits[split]:
        raise UserError(f"The data has no {split} posts to explain. Set explain.split to a split that it has.")
    if parser == "given" and not all(post.tree for post in corpus.splits[split]):
        raise UserError("parser=given needs a tree with every post. Add them, or choose parser=induced.")
    if not train:
        return
    for name in ("train", "val"):
        if not corpus.splits[name] or any(post.label is None for post in corpus.splits[name]):
            raise UserError(f"Training needs {name} posts, each with a label. Add labels, or set train=false.")
    if len(corpus.classes) < 2:
        raise UserError("Training needs two classes or more. Check data.columns.label, or set train=false.")
    counts = Counter(post.label for post in corpus.splits["train"])
    if rare := [name for label, name in enumerate(corpus.classes) if counts[label] < 2]:
        raise UserError(f"The class {rare[0]!r} has under two training posts. Mend it if it is a typo, or add posts.")
    if settings["model"]["rationale_weight"] and not any(post.rationale for post in corpus.splits["train"]):
        raise UserError("No training post has a rationale. Add them, or set model.rationale_weight=0.")


def rehearse(engine: Engine, removal: str) -> None:
    """Explain one short text with the model that is about to be trained."""
    filler_id(engine.scorer, removal)
    (outcome,) = engine.explain([Request(PROBE, Tree.over(len(PROBE)) if engine.parser.name == "given" else None)])
    for name, cause in outcome.failures.items():
        raise UserError(f"{name} fails on a plain sentence ({cause}). Choose another parser or explainer.")
