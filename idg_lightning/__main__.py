"""`python -m idg_lightning`: the study, configured by Hydra."""

from pathlib import Path

import hydra
from omegaconf import DictConfig, OmegaConf

from idg_lightning.process import exit_cleanly, prepare_process, starting_up
from idg_lightning.study.slurm import count_devices

_PACKAGE = Path(__file__).resolve().parent
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"  # a wheel; a checkout

OmegaConf.register_new_resolver("count_devices", count_devices, replace=True)


@hydra.main(str(CONF), "config", version_base="1.3")
def main(config: DictConfig) -> None:
    prepare_process()
    with exit_cleanly():
        with starting_up():
            from idg_lightning.study.launch import launch

        launch(config)


if __name__ == "__main__":
    main()
