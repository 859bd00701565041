import json
import os
import pickle
import shutil
from pathlib import Path

import pytest
import torch

from idg_lightning import Explanation, UserError, cli
from idg_lightning.backends.function import FunctionBackend
from idg_lightning.data.corpus import Post
from idg_lightning.engine import Engine
from idg_lightning.evaluation.evaluation import Evaluation
from idg_lightning.evaluation.posts import explain_posts
from idg_lightning.evaluation.protocol import EvaluationProtocol
from idg_lightning.runs.cache import RunCache
from idg_lightning.runs.contract import Origin, claim
from idg_lightning.runs.journal import Journal
from idg_lightning.runs.run import Run
from idg_lightning.runs.stored import StoredRun
from idg_lightning.study.training import AtomicCheckpoints
from idg_lightning.text.parsers import Flat
from idg_lightning.text.words import Text
from tests.processes import flatten


@pytest.fixture
def format_1(tmp_path):
    """A run as the first release stored it. It must open whole in every later one."""
    return Run(shutil.copytree(Path(__file__).parent / "fixtures" / "format_1", tmp_path / "run"))


def evaluated_again(stored):
    """From the stored explanations, predictions and masks alone: the function in the model's place is never asked."""
    backend = FunctionBackend(pytest.fail, stored.head, batch_size=1)
    backend.removals = ("pad",)
    engine = Engine(backend, Flat(), {})
    cache = RunCache(stored.run, stored.head, "test", [], finished=stored.methods)
    evaluation = Evaluation(backend, stored.methods, EvaluationProtocol())
    for split in ("val", "test"):
        posts = [
            Post(key, Text.split(one["text"]), one["label"], one["rationale"], one["rationale_fault"])
            for key, one in stored.run.posts(split).items()
        ]
        explained = explain_posts(engine, posts, split, cache=cache)
        evaluation.add_predictions(split, explained)
    evaluation.add_explanations(backend, explained, range(len(explained)), cache)
    return evaluation.compute("test", stored.settings["parser"])


def test_format_1_opens_whole(format_1, monkeypatch):
    monkeypatch.setattr("idg_lightning.evaluation.scores.FEWEST_POSTS_TO_COMPARE", 1)  # it has only a few posts
    stored = format_1.read("metrics")
    for method in stored["methods"]:
        for post_id, record in format_1.explanations(method).items():
            assert json.loads(json.dumps(format_1.explanation(method, post_id).to_dict())) == record
    again = flatten(evaluated_again(StoredRun(format_1.folder)))
    assert {key: again[key] for key in flatten(stored)} == pytest.approx(flatten(stored))
    cli.report([str(format_1.folder)])
    assert "AUPRC" in (format_1.folder / "report.html").read_text()


@pytest.mark.parametrize("name", ["run.json", "metrics.json", "explanations/idg.jsonl"])
def test_a_newer_format_is_refused(format_1, name, capsys):
    path = format_1.folder / name
    path.write_text(path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(SystemExit, match="2"):
        cli.report([str(format_1.folder)])
    assert "format 2" in capsys.readouterr().err


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "one.json").write_text("[]")
    with pytest.raises(UserError, match=r"one\.json is damaged"):
        Explanation.load(tmp_path / "one.json")


def test_other_people_s_files_are_left_alone(tmp_path):
    for name in ("data.json", "a.jsonl.bak"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=r"holds data\.json"):
        claim(Run(tmp_path), Origin("a study", "data"))
    first, second = Journal(tmp_path / "a.jsonl"), Journal(tmp_path / "a.jsonl", rank=1)
    first.append([{"id": "y"}])
    second.append([{"id": "x"}])
    first.consolidate(["x", "y"])
    assert list(first) == ["x", "y"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jsonl", "a.jsonl.bak", "data.json"]


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Active:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state": Active()}, tmp_path / "latest.ckpt")
    with pytest.raises(pickle.UnpicklingError):
        AtomicCheckpoints().load_checkpoint(tmp_path / "latest.ckpt")
    assert not (tmp_path / "ran").exists()
