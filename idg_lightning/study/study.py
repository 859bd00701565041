"""One job: check, fit, test."""

import hashlib
import platform
import shutil
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any

from filelock import FileLock
from lightning import seed_everything
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.utilities.exceptions import SIGTERMException
from omegaconf import OmegaConf

from idg_lightning.backends import loading
from idg_lightning.backends.batching import posts_at_once
from idg_lightning.backends.encoding import Tokenizer
from idg_lightning.backends.fine_tuning import extend_vocabulary, prepare_head
from idg_lightning.backends.loading import Model
from idg_lightning.callbacks.explain import Explain
from idg_lightning.classifier import Classifier
from idg_lightning.data.corpus import Corpus
from idg_lightning.data.module import PostDataModule
from idg_lightning.data.statistics import describe
from idg_lightning.formats import Record, write_atomically
from idg_lightning.runs.contract import Origin, claim
from idg_lightning.runs.migration import STUDY
from idg_lightning.runs.run import Run
from idg_lightning.study.build import build
from idg_lightning.study.checks import check_posts, check_training, dry_run
from idg_lightning.study.settings import Settings
from idg_lightning.study.trainers import Placement, make_trainer
from idg_lightning.study.training import fit, training_record
from idg_lightning.text.literal import literal

LIBRARIES = ("idg_lightning", "torch", "lightning", "transformers", "tokenizers", "captum", "shap", "numpy")
SKIPPED_ROWS_SHOWN = 20


@dataclass
class Job:
    settings: Settings
    placement: Placement
    folder: Path
    sweep: Path | None
    overrides: list[str]


class Study:
    """The callbacks do the work of the test. This gets the model and the data to them."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.settings = settings = job.settings
        callbacks = {name: build(callback) for name, callback in settings.callbacks.items() if callback}
        self.explain: Explain = callbacks["explain"]
        self.tracker = build(settings.logger) if settings.logger else None
        gives_scores = not settings.train and loading.gives_scores(settings.model.name, settings.model.activation)
        self.is_trainable = settings.model.prompt is None and not gives_scores
        self.corpus = self._load_corpus(with_labels=not gives_scores)
        can_train = bool(self.corpus.splits["train"] and self.corpus.classes) and self.is_trainable
        self.train = can_train if settings.train is None else settings.train
        check_posts(self.corpus, settings.explain.split, self.explain.parser.name)
        if self.train:
            check_training(self.corpus, settings.model)

        # Not before the callbacks' claims on the folder have passed, so that a refused command changes nothing.
        describe_job = LambdaCallback(on_test_batch_start=self._describe_job_once)
        # Under Slurm, Lightning loads any hpc_ckpt file in its root, which by default is the working directory.
        self.trainer = make_trainer(
            settings.trainer,
            job.placement,
            job.folder,
            [describe_job, *callbacks.values()],
            enable_checkpointing=False,
        )
        self.ranks = self.trainer.strategy
        self.ranks.setup_environment()
        self.explain.parser.use_device(str(self.ranks.root_device))
        self.explain.parser.settings()  # fails now if the parser cannot load
        # Nodes start at different times, and so would name different folders.
        self.store = Run(self.ranks.broadcast(str(job.folder)))
        self.explain.folder = self.store.folder
        self.described = False
        self.seconds: dict[str, float] = {}

    def run(self) -> None:
        with ExitStack() as held:
            if self.ranks.is_global_zero:
                held.enter_context(self.store.locked())
            self._tell_about_data()
            seed_everything(self.settings.seed, verbose=False)
            model, tokenizer = self._load()
            origin = self.explain.origin = self._origin(model, tokenizer)
            if self.ranks.is_global_zero:
                claim(self.store, origin)
                self._start_tracking(held)
            if self.train:
                if not self.ranks.broadcast((self.store.folder / "model").exists()):
                    self._fit(model, tokenizer, origin)
                model, tokenizer = loading.load_trained(str(self.store.folder / "model"))
            self._test(model, tokenizer)

    def _load_corpus(self, with_labels: bool) -> Corpus:
        changes: dict[str, Any] = {}
        if not self.is_trainable and "train" in self.settings.data:
            changes["train"] = False  # no post is held out for a training that cannot be
        if not with_labels and "columns" in self.settings.data:
            changes["columns"] = {"label": False}
        return build(self.settings.data, **changes)

    def _load(self) -> tuple[Model, Tokenizer]:
        name = self.settings.model.name
        if not self.train:
            return loading.load_trained(name, language_model=self.settings.model.prompt is not None)
        classes = self.corpus.data_classes()
        model, tokenizer = loading.load_for_training(name, classes.order_for_new_head())
        old_classes = ", ".join(model.config.id2label.values())
        if prepare_head(model, classes, self.settings.model.labels):
            self._tell(f"The model's classes ({old_classes}) are not the data's, so training starts a fresh head.")
        return model, tokenizer

    def _origin(self, model: Model, tokenizer: Tokenizer) -> Origin:
        training = training_record(self.settings, self.corpus, model, tokenizer) if self.train else None
        subset = {"split": self.settings.explain.split, "seed": self.settings.explain.seed}
        return Origin(STUDY, self.corpus.fingerprint(), training, self.trainer.world_size, subset)

    def _start_tracking(self, held: ExitStack) -> None:
        if self.tracker:
            logger = self.tracker.logger(asdict(self.settings), self.store.folder, self.job.sweep)
            self.trainer.logger = held.enter_context(logger)
            self.trainer.callbacks.append(self.tracker.callback(self.corpus.public))  # type: ignore[attr-defined]

    def _fit(self, model: Model, tokenizer: Tokenizer, origin: Origin) -> None:
        """The jobs of a sweep share a folder for each way of training: the first trains, and the others wait."""
        options = self.settings.model
        extend_vocabulary(model, tokenizer, self.corpus.added_tokens)
        recipe = options.learning_rate, options.weight_decay, options.warmup_steps, options.rationale_weight
        classifier = Classifier(model, tokenizer, *recipe, threshold=options.threshold)
        dry_run(self.explain, classifier, self._test_data(model, tokenizer), self.settings, self.ranks.root_device)
        max_length = loading.token_limit(model, tokenizer, options.max_length)
        tokenizer.model_max_length = max_length or tokenizer.model_max_length
        data = PostDataModule(self.corpus, tokenizer, options.batch_size, max_length, self.settings.seed)

        folder = self.store.folder
        if self.job.sweep:
            way = repr((origin.training, origin.training_ranks))
            folder = folder.parent / "shared" / hashlib.sha256(way.encode()).hexdigest()[:16]
        self._describe_job_once()
        start = perf_counter()
        with ExitStack() as held:
            if self.ranks.is_global_zero:
                folder.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(folder / ".training.lock"))
            if not self.ranks.broadcast((folder / "model").exists()):
                fit(classifier, data, folder, self.settings, self.job.placement, self.trainer.logger)
            if self.ranks.is_global_zero and self.job.sweep:
                copy = shutil.copytree(folder / "model", self.store.folder / ".model.tmp", dirs_exist_ok=True)
                Path(copy).rename(self.store.folder / "model")
        self.ranks.barrier()
        self.seconds["fit"] = perf_counter() - start

    def _test(self, model: Model, tokenizer: Tokenizer) -> None:
        options = self.settings.model
        labels = None if self.train else options.labels  # training has written them into the model
        classifier = Classifier(
            model,
            tokenizer,
            labels=labels,
            activation=options.activation,
            threshold=options.threshold,
            positive_output=options.positive,
            prompt=options.prompt,
            answers=options.answers,
            chat=options.chat,
        )
        for sentence in classifier.head_for(self.corpus).describe_renaming():
            self._tell(sentence)
        start = perf_counter()
        self.trainer.test(classifier, self._test_data(model, tokenizer), verbose=False)
        if self.trainer.received_sigterm:
            raise SIGTERMException
        self.seconds["test"] = perf_counter() - start
        if self.ranks.is_global_zero:
            self.store.write("timing", {"seconds": self.seconds, "explaining": self.explain.engine.seconds})

    def _test_data(self, model: Model, tokenizer: Tokenizer) -> PostDataModule:
        explain = self.settings.explain
        max_length = loading.token_limit(model, tokenizer, explain.max_length)
        return PostDataModule(
            self.corpus,
            tokenizer,
            explain.batch_size or posts_at_once(self.job.placement.device_type, model.num_parameters()),
            max_length,
            explain.seed,
            explain.split,
            explain.limit,
            self.settings.predict,
        )

    def _describe_job_once(self, *hook_arguments: Any) -> None:
        if self.described or not self.ranks.is_global_zero:
            return
        self.described = True
        write_atomically(self.store.folder / "config.yaml", OmegaConf.to_yaml(asdict(self.settings)).encode())
        versions: Record = {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}
        environment = {"overrides": self.job.overrides, "seed": self.settings.seed, "versions": versions}
        self.store.write("environment", environment)
        self.store.write("data", describe(self.corpus))

    def _tell_about_data(self) -> None:
        for note in self.corpus.notes:
            self._tell(note)
        if self.corpus.skipped:
            rows = ", ".join(list(self.corpus.skipped)[:SKIPPED_ROWS_SHOWN])
            self._tell(f"Skipped as empty: {rows}. data.json lists all such rows.")
        if self.settings.train is None and not self.train and self.is_trainable:
            self._tell("There are no labelled training posts, so the model is explained as it is.")

    def _tell(self, sentence: str) -> None:
        if self.ranks.is_global_zero:
            print(literal(sentence))
