"""What `conf/hydra/launcher/slurm.yaml` asks Slurm for."""

from collections.abc import Sized

from idg_lightning.errors import UserError
from idg_lightning.process import exit_cleanly


def count_devices(devices: object) -> int:
    """`trainer.devices` as a number. It exits by itself, since Hydra would show an error as a traceback."""
    with exit_cleanly():
        if isinstance(devices, Sized) and not isinstance(devices, str):
            return len(devices)
        if not isinstance(devices, int) or devices < 1:
            raise UserError(f"Slurm cannot ask for trainer.devices={devices}. Give the GPUs a node: trainer.devices=4.")
        return devices
