"""One job: check, fit, predict, explain."""

import hashlib
import platform
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any

from filelock import FileLock
from lightning import LightningModule, seed_everything
from lightning.pytorch.utilities.exceptions import SIGTERMException
from omegaconf import OmegaConf

from idg_lightning import models
from idg_lightning.callbacks.explain import Explain
from idg_lightning.classifier import Classifier
from idg_lightning.data.corpus import Post, stratified_subset
from idg_lightning.data.module import PostDataModule
from idg_lightning.data.statistics import describe
from idg_lightning.engine import Engine
from idg_lightning.errors import UserError
from idg_lightning.explainers import RationaleHead
from idg_lightning.models import Model, Tokenizer
from idg_lightning.recording import register
from idg_lightning.scoring.head import Head
from idg_lightning.scoring.scorer import Scorer
from idg_lightning.storage.files import Record, write_atomically
from idg_lightning.storage.run import Run
from idg_lightning.study.checks import build, check_corpus, check_options, rehearse
from idg_lightning.study.trainers import Trainers
from idg_lightning.study.training import fit
from idg_lightning.text.parsers import Cached

LIBRARIES = ("idg_lightning", "torch", "lightning", "transformers", "tokenizers", "captum", "shap", "numpy")
RECIPE = ("learning_rate", "weight_decay", "warmup_steps", "rationale_weight")
PLACEMENT = ("accelerator", "devices", "num_nodes", "log_every_n_steps", "enable_progress_bar", "callbacks")
"""Trainer settings that may change between a finished fit and a later command."""


@dataclass
class Job:
    settings: Record
    folder: Path
    sweep: Path | None
    overrides: list[str]


class Subject(LightningModule):
    """A trained model under test. The callbacks do all the running."""

    def __init__(self, model: Model, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.model, self.tokenizer = model, tokenizer

    def test_step(self, *batch: Any) -> None:
        pass


class Study:
    def __init__(self, job: Job) -> None:
        self.job, self.settings = job, job.settings
        settings = job.settings
        check_options(settings)
        self.methods = {name: build(method) for name, method in settings["explainer"].items()}
        self.callbacks = [build(callback) for callback in settings["callbacks"].values()]
        self.tracker = build(settings["logger"]) if settings.get("logger") else None
        self.corpus, self.parser = build(settings["data"]), build(settings["parser"])
        self.train = bool(self.corpus.splits["train"] and self.corpus.classes)
        if settings["train"] is not None:
            self.train = settings["train"]
        check_corpus(self.corpus, settings, self.train, self.parser.name)
        self.parser.settings()
        self.trainers = Trainers(settings["trainer"])
        self.ranks = self.trainers.connect()
        # Nodes start at different times, and so would name different folders.
        self.store = Run(self.ranks.broadcast(str(job.folder)))
        self.seconds: dict[str, float] = {}
        self.logger: Any = False

    def run(self) -> None:
        with ExitStack() as held:
            if self.ranks.is_global_zero:
                held.enter_context(self.store.locked())
            source = self.settings["model"]["name"]
            seed_everything(self.settings["seed"], verbose=False)
            loaded = (
                models.load_for_training(source, self.corpus.classes) if self.train else models.load_trained(source)
            )
            origin = self._origin(*loaded)
            if self.ranks.is_global_zero:
                self._admit(origin)
                if self.tracker:
                    self.logger = held.enter_context(
                        self.tracker.logger(self.settings, self.store.folder, self.job.sweep)
                    )
                    self.callbacks.append(self.tracker.callback(self.corpus.public))
            if self.train:
                if not self.ranks.broadcast((self.store.folder / "model").exists()):
                    self._fit(*loaded, origin)
                loaded = models.load_trained(str(self.store.folder / "model"))
            self._test(*loaded)

    def _origin(self, model: Model, tokenizer: Tokenizer) -> Record | None:
        """All that decides the trained weights."""
        if not self.train:
            return None
        recipe = {
            key: value for key, value in self.settings["model"].items() if key not in ("name", "labels", "positive")
        }
        trainer = {key: value for key, value in self.settings["trainer"].items() if key not in PLACEMENT}
        return {
            "seed": self.settings["seed"],
            "initial_weights": models.fingerprint(model, tokenizer),
            "posts": self.corpus.fingerprint("train", "val"),
            "model": recipe,
            "trainer": trainer,
        }

    def _admit(self, origin: Record | None) -> None:
        explain = self.settings["explain"]
        subset = {"split": explain["split"], "seed": explain["seed"]}
        self.store.forget_if_empty()
        self.store.require(data=self.corpus.fingerprint(), training=origin, explain=subset)
        earlier = self.store.read("metrics").get("posts", 0)
        if earlier > len(self._chosen_posts()):
            raise UserError(
                f"{self.store.folder} holds metrics over {earlier} posts, which explain.limit={explain['limit']} "
                "would replace. Raise the limit, or use another folder."
            )
        self.store.write("data", describe(self.corpus))
        if self.corpus.skipped:
            print(f"Skipped as empty: {', '.join(list(self.corpus.skipped)[:20])}. data.json lists all such rows.")

    def _fit(self, model: Model, tokenizer: Tokenizer, origin: Record | None) -> None:
        """The jobs of a sweep share a folder for each origin: the first trains, and the others wait for it."""
        options, folder = self.settings["model"], self.store.folder
        if self.job.sweep:
            folder = folder.parent / "shared" / hashlib.sha256(repr(origin).encode()).hexdigest()[:16]
        if self.ranks.is_global_zero:
            self._describe_command()
        models.extend_vocabulary(model, tokenizer, self.corpus.added_tokens)
        classifier = Classifier(model, tokenizer, **{key: options[key] for key in RECIPE})
        methods = {
            name: method
            for name, method in self.methods.items()
            if not (isinstance(method, RationaleHead) and options["rationale_weight"])
        }
        rehearse(Engine(self._scorer(model, tokenizer), self.parser, methods), self.settings["evaluate"]["removal"])
        max_length = models.token_limit(model, tokenizer, options["max_length"])
        tokenizer.model_max_length = max_length or tokenizer.model_max_length
        data = PostDataModule(self.corpus, tokenizer, options["batch_size"], max_length, self.settings["seed"])
        with ExitStack() as held:
            if self.ranks.is_global_zero:
                folder.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(folder / ".training.lock"))
                self.store.require(training_ranks=self.trainers.first.world_size)
            if not self.ranks.broadcast((folder / "model").exists()):
                fit(partial(self.trainers.make, logger=self.logger), classifier, data, folder, options["patience"])
            if self.ranks.is_global_zero and self.job.sweep:
                copy = shutil.copytree(folder / "model", self.store.folder / ".model.tmp", dirs_exist_ok=True)
                Path(copy).rename(self.store.folder / "model")
        self.ranks.barrier()

    def _test(self, model: Model, tokenizer: Tokenizer) -> None:
        explain, options = self.settings["explain"], self.settings["model"]
        head = Head.of(model.config)
        if not self.train:
            head = head.matching(self.corpus.classes, options["labels"], options["positive"])
        scorer = self._scorer(model, tokenizer, head)
        scorer.tune()
        weights = models.fingerprint(model, tokenizer)
        parser = Cached(self.parser, (weights, scorer.max_length))
        subject, chosen = Subject(model, tokenizer), self._chosen_posts()
        if self.ranks.is_global_zero:
            register(self.store, Engine(scorer, parser, self.methods), weights)
            self.store.require(evaluate={key: self.settings["evaluate"][key] for key in ("protocol", "removal")})
            self._describe_command()

        def test(task: str, posts: Sequence[Post], batch_size: int, callbacks: list[Any], **more: Any) -> None:
            trainer = self.trainers.make(task, callbacks, enable_checkpointing=False, **more)
            data = PostDataModule(self.corpus, tokenizer, batch_size, scorer.max_length)
            data.trainer = trainer
            start = perf_counter()
            trainer.test(subject, data.loader(posts), verbose=False)
            if trainer.received_sigterm:
                raise SIGTERMException
            self.seconds[task] = perf_counter() - start

        for split in self.settings["predict"]:
            if posts := [post for post in self.corpus.splits[split] if post.label is not None]:
                test(f"Predicting {split}", posts, 256, [Explain(self.store.folder, {}, parser, scorer, split)])
        explainer = Explain(self.store.folder, self.methods, parser, scorer, explain["split"])
        test("Explaining", chosen, explain["batch_size"], [explainer, *self.callbacks], logger=self.logger)
        if self.ranks.is_global_zero:
            self.store.write("timing", {"seconds": self.seconds, "explaining": explainer.engine.seconds})

    def _scorer(self, model: Model, tokenizer: Tokenizer, head: Head | None = None) -> Scorer:
        explain, device = self.settings["explain"], self.trainers.device
        return Scorer(
            model, tokenizer, explain["precision"], device, explain["max_length"], explain["token_budget"], head
        )

    def _chosen_posts(self) -> list[Post]:
        """Trees that came with the data are used only when asked for, so the parser is never swapped."""
        explain = self.settings["explain"]
        posts = stratified_subset(self.corpus.splits[explain["split"]], explain["limit"], explain["seed"])
        return posts if self.parser.name == "given" else [replace(post, tree=None) for post in posts]

    def _describe_command(self) -> None:
        write_atomically(self.store.folder / "config.yaml", OmegaConf.to_yaml(self.settings).encode())
        versions = {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}
        command = {"overrides": self.job.overrides, "seed": self.settings["seed"], "versions": versions}
        self.store.write("environment", command)
