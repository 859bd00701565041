import json
import os
import pickle
import shutil
from pathlib import Path

import pytest
import torch

from idg_lightning import Explanation, UserError, cli
from idg_lightning.metrics.evaluation import PROTOCOLS
from idg_lightning.metrics.summary import summarise
from idg_lightning.storage.journal import Journal
from idg_lightning.storage.run import Run
from idg_lightning.study.training import AtomicCheckpoints
from tests.processes import flatten


@pytest.fixture
def format_1(tmp_path):
    """A run as the first release stored it. It must open whole in every later one."""
    return Run(shutil.copytree(Path(__file__).parent / "fixtures" / "format_1", tmp_path / "run"))


def test_format_1_opens_whole(format_1):
    stored = format_1.read("metrics")
    for method in stored["methods"]:
        for post_id, record in format_1.explanations(method).items():
            assert json.loads(json.dumps(format_1.explanation(method, post_id).to_dict())) == record
    again = summarise(
        format_1, "test", list(format_1.explanations("idg")), list(stored["methods"]), PROTOCOLS["thesis"]
    )
    assert flatten(again) == pytest.approx(flatten(stored))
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
        Run(tmp_path).require(seed=0)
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
