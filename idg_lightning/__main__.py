"""`python -m idg_lightning`: the study, configured by Hydra."""

from argparse import Action, ArgumentParser
from pathlib import Path
from typing import Any

import hydra
from omegaconf import DictConfig, OmegaConf

from idg_lightning.patching import replaced
from idg_lightning.process import exit_cleanly, prepare_process, starting_up
from idg_lightning.study.slurm import count_devices

_PACKAGE = Path(__file__).resolve().parent
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"  # a wheel; a checkout
_ADD_ARGUMENT = ArgumentParser.add_argument

OmegaConf.register_new_resolver("count_devices", count_devices, replace=True)


@hydra.main(str(CONF), "config", version_base="1.3")
def main(config: DictConfig) -> None:
    prepare_process()
    with exit_cleanly():
        with starting_up():
            from idg_lightning.study.launch import launch

        launch(config)


def _add_with_plain_help(parser: ArgumentParser, *names: str, **options: Any) -> Action:
    """Hydra 1.3 gives one option an object for its help, where Python 3.14 takes only a string."""
    options["help"] = str(options.get("help") or "")
    return _ADD_ARGUMENT(parser, *names, **options)


if __name__ == "__main__":
    with replaced(ArgumentParser, "add_argument", _add_with_plain_help):
        main()
