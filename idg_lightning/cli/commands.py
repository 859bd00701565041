"""`idg-explain`, `idg-report` and `idg-dashboard`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from idg_lightning.cli.arguments import read_arguments
from idg_lightning.process import exit_cleanly, prepare_process, starting_up


def explain(arguments: Sequence[str] | None = None) -> None:
    options = read_arguments(arguments)
    prepare_process()
    with exit_cleanly():
        from idg_lightning.cli.source import open_source

        source = open_source(options)  # before torch loads, so that bad input is refused at once

        with starting_up():
            from idg_lightning.cli.explaining import explain_source

        raise SystemExit(explain_source(source, options))


def report(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="idg-report", description="Draw stored results again, without the model.")
    parser.add_argument("folder", type=Path, help="the output folder of a run or of a sweep")
    parser.add_argument("second", type=Path, nargs="?", help="a run over the same texts: list what changed in it")
    parser.add_argument("--output", type=Path, metavar="DIR", help="for the changes (default: the second folder)")
    options = parser.parse_args(arguments)
    if options.output and not options.second:
        parser.error("--output goes with two folders; one run is drawn in its own")
    folder = options.folder
    with exit_cleanly():
        from idg_lightning.report.comparison import compare, finished_jobs
        from idg_lightning.report.publish import publish, publish_changes
        from idg_lightning.report.terminal import wide_console
        from idg_lightning.runs.stored import StoredRun

        if options.second:
            publish_changes(StoredRun(folder), StoredRun(options.second), options.output or options.second)
        elif finished_jobs(folder):
            compare(folder, wide_console())
        else:
            publish(StoredRun(folder))


def dashboard(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="idg-dashboard", description="Create the Weights & Biases dashboard.")
    parser.add_argument("entity", help="your W&B user or team")
    parser.add_argument("--project", default="idg_lightning")
    options = parser.parse_args(arguments)
    with exit_cleanly():
        from idg_lightning.report.wandb import save_dashboard

        print(save_dashboard(options.entity, options.project))
