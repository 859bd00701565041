"""Start the study in this process, or in one process for each device."""

import os
import signal
import sys
from pathlib import Path
from uuid import uuid4

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from lightning.pytorch.utilities.exceptions import SIGTERMException
from omegaconf import DictConfig

from idg_lightning.process import exit_cleanly
from idg_lightning.study.settings import typed_settings
from idg_lightning.study.study import Job, Study
from idg_lightning.study.trainers import Placement, quieten_lightning


def launch(config: DictConfig) -> None:
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    sweep = folder.parent if hydra.mode == RunMode.MULTIRUN else None
    settings = typed_settings(config)
    quieten_lightning()
    placement = Placement.of(settings.trainer)
    job = Job(settings, placement, folder, sweep, list(hydra.overrides.task))
    if placement.processes_to_start:
        _start_ranks(job, placement.processes_to_start)
    else:
        _run(job)


def _run(job: Job) -> None:
    quieten_lightning()
    with exit_cleanly():
        try:
            Study(job).run()
        except SIGTERMException:  # Lightning would exit with 0
            sys.exit(128 + signal.SIGTERM)


def _start_ranks(job: Job, processes: int) -> None:
    """What torchrun does. Lightning's own launcher repeats the command line, and with it a whole sweep."""
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher import LaunchConfig, elastic_launch

    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // processes)))
    config = LaunchConfig(1, 1, processes, run_id=uuid4().hex, rdzv_backend="c10d", max_restarts=0)
    config.rdzv_endpoint = "127.0.0.1:0"
    config.local_addr = "127.0.0.1"
    try:
        elastic_launch(config, _run)(job)
    except SignalException as error:
        sys.exit(128 + error.sigval)
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        if failure.exitcode != 2:  # that is a UserError, which the rank has shown
            print(f"error: rank {rank} failed.\n{error}", file=sys.stderr)
        sys.exit(max(failure.exitcode, 1))
