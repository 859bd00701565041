"""The commands. Heavy libraries load after the arguments are read, so help and mistakes answer at once."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from idg_lightning.choices import BASELINES, GRANULARITIES, OUTPUTS, PRECISIONS
from idg_lightning.process import exit_cleanly, prepare_process

METHOD_OPTIONS = ("baseline", "output", "granularity", "tolerance", "n_steps")


def explain(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="idg-explain",
        description="Explain a text classifier's predictions, phrase by phrase.",
        epilog="Exit status: 0 done; 1 some text failed, or a system error; 2 bad input; 130 interrupted.",
    )
    parser.add_argument("model", help="a fine-tuned classifier: its Hugging Face name or folder")
    parser.add_argument("texts", nargs="*", metavar="text", help="texts to explain; - reads one a line from stdin")
    files = parser.add_argument_group("input and output")
    files.add_argument("--input", metavar="FILE", help=".csv, .tsv, .jsonl, .parquet, .txt, or a data set's name")
    files.add_argument("--text-column", metavar="NAME", help="default: text, or another usual name")
    for role in ("id", "label", "tree", "rationale"):
        files.add_argument(
            f"--{role}-column", metavar="NAME", help=f"default: {role}, if there is one; 'none' ignores it"
        )
    files.add_argument("--split", choices=("train", "val", "test"), help="explain this split alone")
    files.add_argument("--output", dest="folder", metavar="DIR", help="write explanations/ and report.html; resumes")
    files.add_argument("--json", action="store_true", help="print one JSON object a text, and nothing else")
    what = parser.add_argument_group("explanation")
    what.add_argument("--method", default="idg", choices=("idg", "ig", "shap", "interaction", "random"))
    what.add_argument(
        "--parser",
        choices=("stanza", "spacy", "induced", "right", "given", "flat"),
        help="default: stanza for idg and interaction; induced needs no download",
    )
    what.add_argument("--language", default="en", help="for stanza and spacy (default: en)")
    what.add_argument("--tree", help="the one text's own tree, in brackets")
    what.add_argument("--target", metavar="CLASS", help="a name or an index (default: the predicted class)")
    what.add_argument("--baseline", choices=BASELINES)
    what.add_argument("--explained-output", dest="output", choices=OUTPUTS)
    what.add_argument("--granularity", choices=GRANULARITIES)
    what.add_argument("--tolerance", type=float, help="the word scores' relative L1 error (default: 0.02)")
    what.add_argument("--n-steps", type=int, help="a fixed number of nodes instead")
    what.add_argument("--max-length", type=int, help="tokens to read (default: all that the model takes)")
    what.add_argument("--precision", default="auto", choices=PRECISIONS)
    what.add_argument("--device", default="auto", help="such as cpu or cuda:1")
    options = parser.parse_intermixed_args(arguments)
    if bool(options.texts) == bool(options.input):
        parser.error("give either texts or --input FILE")
    if options.tree and (len(options.texts) != 1 or options.texts == ["-"]):
        parser.error("--tree goes with one text; for many, use --input with a tree column")
    prepare_process()
    with exit_cleanly():
        from idg_lightning.explain_command import run

        raise SystemExit(
            run(options, {k: v for k, v in vars(options).items() if k in METHOD_OPTIONS and v is not None})
        )


def report(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="idg-report", description="Draw stored results again, without the model.")
    parser.add_argument("folder", type=Path, help="the output folder of a run or of a sweep")
    folder = parser.parse_args(arguments).folder
    with exit_cleanly():
        from idg_lightning.report.comparison import compare, finished_jobs
        from idg_lightning.report.publish import publish
        from idg_lightning.report.results import Results
        from idg_lightning.report.terminal import wide_console

        if finished_jobs(folder):
            compare(folder, wide_console())
        else:
            publish(Results(folder))


def dashboard(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="idg-dashboard", description="Create the Weights & Biases dashboard.")
    parser.add_argument("entity", help="your W&B user or team")
    parser.add_argument("--project", default="idg_lightning")
    options = parser.parse_args(arguments)
    with exit_cleanly():
        from idg_lightning.report.wandb import save_dashboard

        print(save_dashboard(options.entity, options.project))
