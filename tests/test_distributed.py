import json
import socket
import subprocess
import sys

import pytest
from hydra import compose, initialize_config_dir

from idg_lightning.__main__ import CONF
from tests.processes import flatten
from tests.tiny import write_posts

TWO = "trainer=ddp", "trainer.devices=2"
FIVE_POSTS = "train=false", "explain.limit=5", "explain.batch_size=1"


@pytest.fixture(scope="module")
def alone(study, tmp_path_factory):
    return study(tmp_path_factory.mktemp("alone") / "run", *FIVE_POSTS).succeeded()


def test_two_processes_equal_one_even_if_one_is_slow(study, alone, tmp_path):
    run = study(tmp_path / "run", *FIVE_POSTS, *TWO, "+callbacks.slow._target_=tests.processes.SlowRank").succeeded()
    assert flatten(run.metrics) == pytest.approx(flatten(alone.metrics), abs=1e-4)
    assert len(run.lines("explanations/idg")) == 5 and not list(run.folder.rglob("*.rank*"))


def test_a_sweep_on_two_processes_trains_and_has_fewer_posts_than_ranks(study, tmp_path):
    # 17 training posts leave one rank's last batch empty.
    overrides = f"data.path={write_posts(tmp_path / 'posts.csv', train=17, val=1)}", "explain.limit=1"
    sweep = study(tmp_path / "sweep", "-m", "baseline=zero,pad", *overrides, *TWO).succeeded()
    assert sorted(path.name for path in sweep.folder.iterdir() if path.is_dir()) == ["0", "1", "shared"]
    assert len(sweep.lines("1/explanations/idg")) == 1 and len(sweep.lines("1/predictions/test")) == 12


def test_two_nodes_under_torchrun(small, alone, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    overrides = {**small, **dict(one.split("=") for one in FIVE_POSTS), "trainer.num_nodes": 2}
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nnodes=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    study = ["-m", "idg_lightning", *(f"{key}={value}" for key, value in overrides.items())]
    nodes = [
        subprocess.Popen([*launcher, f"--node-rank={n}", *study, f"output_dir={tmp_path / str(n)}"]) for n in (0, 1)
    ]
    try:
        assert [node.wait(240) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
    ours = flatten(json.loads((tmp_path / "0" / "metrics.json").read_text()))
    assert ours == pytest.approx(flatten(alone.metrics), abs=1e-4)


def test_parallel_jobs_through_submitit_train_once(study, tmp_path):
    local = "hydra/launcher=submitit_local"
    sweep = study(tmp_path / "sweep", "-m", "baseline=zero,pad", local, "hydra.launcher.timeout_min=4").succeeded()
    logs = [path.read_text() for path in sweep.folder.glob(".submitit/*/*.out")]
    assert sorted("Epoch 0" in log for log in logs) == [False, True]
    assert "ig, baseline=pad" in sweep.output


def test_the_slurm_launcher_follows_the_trainer():
    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = compose("config", ["hydra/launcher=slurm", "trainer.devices=4"], return_hydra_config=True)
    assert config.hydra.launcher._target_.endswith("SlurmLauncher") and config.hydra.launcher.tasks_per_node == 4


def test_the_slurm_launcher_asks_for_a_number_of_gpus(study, tmp_path):
    run = study(tmp_path / "sweep", "-m", "trainer=ddp", "hydra/launcher=slurm").wait()
    assert run.code == 2 and "trainer.devices=4" in run.output and "Traceback" not in run.output


def slurm(tasks, rank=0):
    places = {"PROCID": rank, "LOCALID": rank, "NODEID": 0, "NTASKS": tasks, "NTASKS_PER_NODE": tasks, "JOB_ID": 1}
    return {f"SLURM_{name}": str(value) for name, value in places.items()} | {"SLURM_JOB_NAME": "study"}


def test_under_slurm_another_job_s_checkpoint_is_not_loaded(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hpc_ckpt_1.ckpt").write_text("of another job")
    assert study(tmp_path / "run", "trainer.max_epochs=1", environment=slurm(1)).succeeded().metrics["posts"] == 12


def test_one_slurm_task_starts_a_rank_for_each_device(study, tmp_path):
    run = study(tmp_path / "run", *FIVE_POSTS, *TWO, environment=slurm(1)).succeeded()
    assert json.loads((run.folder / "run.json").read_text())["training_ranks"] == 2


def test_two_slurm_tasks_are_the_ranks(study, alone, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    tasks = [study(tmp_path / "run", *FIVE_POSTS, *TWO, environment=slurm(2, rank) | address) for rank in (0, 1)]
    run, _ = (task.succeeded() for task in tasks)
    assert flatten(run.metrics) == pytest.approx(flatten(alone.metrics), abs=1e-4)
