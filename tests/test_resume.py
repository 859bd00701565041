"""Real processes and real signals."""

import json
import random
import shutil
import signal
import time

import pytest

from tests import tiny
from tests.processes import flatten

SIGNAL_SELF = "+callbacks.stop={{_target_:tests.processes.SignalSelf,number:{},batch:1}}"


@pytest.fixture(scope="module")
def undisturbed(study, tmp_path_factory):
    return study(tmp_path_factory.mktemp("undisturbed") / "run").succeeded()


@pytest.fixture
def finished(undisturbed, tmp_path):
    return shutil.copytree(undisturbed.folder, tmp_path / "run")


def assert_same(run, other):
    assert flatten(run.metrics) == pytest.approx(flatten(other.metrics), abs=1e-4)
    assert [line["id"] for line in run.lines("explanations/ig")] == [
        line["id"] for line in other.lines("explanations/ig")
    ]


def test_the_same_seed_gives_the_same_metrics(study, undisturbed, tmp_path):
    assert study(tmp_path / "run").succeeded().metrics == undisturbed.metrics


def test_killed_at_ten_random_moments(study, undisturbed, tmp_path):
    generator = random.Random(0)
    stages = ["run.json", "checkpoints/best.ckpt", "checkpoints/latest.ckpt", "model", "predictions", "explanations"]
    for stage in sorted(generator.choices(stages, k=10), key=stages.index):
        run = study(tmp_path / "run")
        run.wait_for(stage, "model" if stage.startswith("checkpoints") else stage)
        time.sleep(generator.uniform(0, 0.25))
        run.send(signal.SIGKILL)
        assert run.wait().code in (-signal.SIGKILL, 0)
    assert_same(study(tmp_path / "run").succeeded(), undisturbed)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_while_explaining(study, undisturbed, tmp_path, number):
    run = study(tmp_path / "run", SIGNAL_SELF.format(int(number))).wait()
    assert run.code != 0 and "Traceback" not in run.output
    assert len(run.lines("explanations/ig")) == 6 and not (run.folder / "metrics.json").exists()
    resumed = study(run.folder).succeeded()
    assert "Epoch" not in resumed.output
    assert_same(resumed, undisturbed)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_training(study, undisturbed, tmp_path, number):
    run = study(
        tmp_path / "run", f"+trainer.callbacks=[{{_target_:tests.processes.SignalSelf,number:{int(number)},batch:1}}]"
    )
    assert run.wait().code != 0 and not (run.folder / "model").exists()
    resumed = study(run.folder).succeeded()
    assert "Epoch 1" in resumed.output and "Epoch 0" not in resumed.output
    assert_same(resumed, undisturbed)


def test_a_full_disk(study, undisturbed, finished, tmp_path):
    """A limit on file size fails a write part way, as a full disk does."""
    training = study(tmp_path / "training", file_limit=50_000).wait()
    shutil.rmtree(finished / "explanations")
    explaining = study(finished, file_limit=15_000).wait()
    for run in (training, explaining):
        assert run.code == 1 and "Traceback" not in run.output
        assert_same(study(run.folder).succeeded(), undisturbed)


def test_a_torn_line_is_repaired_and_a_new_method_is_all_that_runs(study, undisturbed, finished):
    path = finished / "explanations" / "ig.jsonl"
    path.write_bytes(path.read_bytes()[:-40])
    assert_same(study(finished).succeeded(), undisturbed)
    extended = study(finished, "explainer=[idg,interaction]").succeeded()
    seconds = json.loads((finished / "timing.json").read_text())["explaining"]
    assert seconds["idg"] == 0 < seconds["interaction"]
    assert list(extended.metrics["methods"]) == ["idg", "ig", "random", "interaction"]


@pytest.mark.parametrize(
    ("override", "named"),
    [
        ("baseline=mask", "methods.idg.baseline was zero, and is now mask"),
        ("parser=right", "parser.name was induced"),
        ("seed=1", "training.seed"),
        ("model.learning_rate=0.1", "training.model.learning_rate"),
        ("evaluate.removal=mask", "evaluate.removal"),
        ("explain.limit=4", "explain.limit=4"),
        ("data.path={folder}/other.csv", "the data differs"),
        ("model.name={folder}/other", "training.initial_weights"),
    ],
)
def test_other_settings_are_refused_and_change_nothing(study, finished, tmp_path, override, named):
    tiny.write_posts(tmp_path / "other.csv", test=11)
    tiny.save_classifier(tmp_path / "other", seed=1)
    before = {path: path.read_bytes() for path in finished.rglob("*.*") if path.is_file()}
    run = study(finished, override.format(folder=tmp_path)).wait()
    assert run.code == 2 and named in run.output
    assert {path: path.read_bytes() for path in before} == before


def test_two_runs_cannot_share_a_folder(study, tmp_path):
    first = study(tmp_path / "run", SIGNAL_SELF.format(int(signal.SIGSTOP)))
    first.wait_for("run.json")
    second = study(tmp_path / "run").wait()
    first.send(signal.SIGKILL)
    assert second.code == 2 and "Another run is writing" in second.output
