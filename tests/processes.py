"""The study in real processes, forked from one that has already paid for the imports."""

import json
import multiprocessing
import os
import resource
import runpy
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from lightning import Callback

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [
        "tests.processes",
        "idg_lightning.study.launch",
        "idg_lightning.report.publish",
        "transformers.models.bert.modeling_bert",
        "transformers.models.auto.tokenization_auto",
        "transformers.optimization",
    ]
)


def _study(overrides, log, environment, file_limit):
    os.setsid()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if file_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    with Path(log).open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = ["idg_lightning", *overrides]
    runpy.run_module("idg_lightning", run_name="__main__")


class Command:
    def __init__(self, folder, overrides, file_limit=None, environment=None):
        self.folder = Path(folder)
        self.log = self.folder.with_name(f"{uuid4().hex}.log")
        # Hydra wants its flags after the overrides.
        arguments = sorted([*overrides, f"output_dir={folder}"], key=lambda argument: argument.startswith("-"))
        self.process = CONTEXT.Process(
            target=_study, args=(arguments, self.log, os.environ | (environment or {}), file_limit)
        )
        self.process.start()

    def wait(self):
        self.process.join(240)
        if self.process.is_alive():
            self.send(signal.SIGKILL)
            raise TimeoutError(self.output)
        return self

    def succeeded(self):
        assert self.wait().code == 0, self.output
        return self

    def wait_for(self, *names):
        while not any((self.folder / name).exists() for name in names):
            assert self.process.is_alive(), self.output
            time.sleep(0.005)

    def send(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    @property
    def code(self):
        return self.process.exitcode

    @property
    def output(self):
        return self.log.read_text()

    @property
    def metrics(self):
        return json.loads((self.folder / "metrics.json").read_text())

    def lines(self, name):
        return [json.loads(line) for line in (self.folder / f"{name}.jsonl").read_text().splitlines()]


class SignalSelf(Callback):
    """Sends its own process a signal after a batch, so that a test knows how far the run had come."""

    def __init__(self, number, batch):
        self.number, self.batch = number, batch

    def on_test_batch_end(self, trainer, module, outputs, batch, index):
        if index == self.batch:
            os.kill(os.getpid(), self.number)

    def on_train_batch_end(self, trainer, *arguments):
        if trainer.current_epoch == 1:
            self.on_test_batch_end(trainer, *arguments)


class SlowRank(Callback):
    def on_test_batch_end(self, trainer, *_):
        time.sleep(2 * trainer.global_rank)


def flatten(value, path=""):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, item in items for key, leaf in flatten(item, f"{path}/{name}").items()}
    return {path: value}
