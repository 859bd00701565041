"""The arguments of `idg-explain`."""

import argparse
import json
from collections.abc import Sequence
from typing import Any

from idg_lightning import choices

COLUMN_ROLES = ("text", "text_pair", "id", "label", "tree", "rationale", "group", "target")
MODEL_OPTIONS = (
    "activation",
    "threshold",
    "positive_output",
    "prompt",
    "answers",
    "chat",
    "fixed",
    "max_length",
    "precision",
    "device",
)
FLAGS = {"output": "explained_output"}
"""For a method's option whose name is taken."""


def read_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="idg-explain",
        description="Explain a text classifier's predictions, phrase by phrase.",
        epilog="Exit status: 0 done; 1 some text failed, or a system error; 2 bad input; 130 interrupted.",
    )
    parser.add_argument("model", help="a classifier, or a language model to prompt: its Hugging Face name or folder")
    parser.add_argument("texts", nargs="*", metavar="text", help="texts to explain; - reads one a line from stdin")
    _add_input_and_output(parser)
    _add_classes(parser)
    _add_reading(parser)
    _add_explanation(parser)
    _add_audits(parser)
    options = parser.parse_intermixed_args(arguments)
    if bool(options.texts) == bool(options.input):
        parser.error("give either texts or --input FILE")
    if options.tree and (len(options.texts) != 1 or options.texts == ["-"]):
        parser.error("--tree goes with one text; for many, use --input with a tree column")
    if options.pair is not None and (not options.texts or options.texts == ["-"] or options.tree):
        parser.error("--pair goes with typed texts and no --tree; for a file, use --input with a text_pair column")
    if options.tree and options.parser not in (None, "given"):
        parser.error("--tree and --parser both say where the tree comes from; give one")
    if options.each_class and not options.folder:
        parser.error("--each-class is for the page; give --output DIR")
    if options.swap and options.json and not options.folder:
        parser.error("--json prints only explanations; give --output DIR for the swaps")
    return options


def _add_input_and_output(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "input and output", "A column is a name, or a position from 1 if there is no header."
    )
    group.add_argument("--input", metavar="FILE", help="CSV, TSV, JSON, Parquet, .xlsx, .txt, a folder or a data set")
    group.add_argument("--config", metavar="NAME", help="the data set's configuration")
    group.add_argument("--text-column", metavar="NAME", help="default: text, or another usual name")
    for role in ("text_pair", "id", "label", "tree", "rationale", "group"):
        group.add_argument(
            f"--{role.replace('_', '-')}-column",
            metavar="NAME",
            help=f"default: {role}, if there is one; 'none' ignores it",
        )
    group.add_argument("--target-column", metavar="NAME", help="each text's class to explain")
    group.add_argument("--rationale-form", default="auto", choices=choices.RATIONALE_FORMS)
    group.add_argument("--split", choices=("train", "val", "test"), help="explain this split alone")
    group.add_argument(
        "--output", dest="folder", metavar="DIR", help="write report.html, decisions.csv and more; resumes"
    )
    group.add_argument("--all-phrases", action="store_true", help="print each whole tree, not folded")
    group.add_argument("--json", action="store_true", help="print one JSON object a text, and nothing else")


def _add_classes(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("classes and decisions")
    group.add_argument("--target", metavar="CLASS", help="a name or an index (default: the predicted class)")
    group.add_argument("--threshold", type=float, help="the probability from which a class is predicted (default: 0.5)")
    group.add_argument("--activation", choices=choices.ACTIVATIONS, help="default: what the model's config says")
    group.add_argument("--positive", metavar="CLASS", help="the class whose errors are false positives and negatives")
    group.add_argument("--classes", metavar="A,B", type=_names, help="the file's classes, in order")
    group.add_argument("--model-labels", metavar="A,B", type=_names, help="a name for each of the model's outputs")
    group.add_argument(
        "--positive-output", metavar="NAME", help="the multi-label output that the file's labels are for"
    )


def _add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("prompts, pairs and long texts")
    group.add_argument("--prompt", type=_prompt, help="for a language model: a string with {text}, or messages as JSON")
    group.add_argument(
        "--answers", metavar="CLASS=WORD,...", type=_answers, help="such as harmless=No,rude=Yes, or JSON"
    )
    group.add_argument("--no-chat", dest="chat", action="store_false", help="use the prompt without the chat template")
    group.add_argument("--pair", metavar="TEXT", help="the second text, for each typed text")
    group.add_argument("--fixed", choices=choices.SIDES, help="the text of each pair to hold as it is")
    group.add_argument("--windows", action="store_true", help="read a long text whole, in overlapping windows")
    group.add_argument("--pooling", choices=choices.POOLINGS, help="of the windows (default: what suits the head)")


def _add_explanation(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("explanation")
    group.add_argument("--method", default="idg", choices=choices.METHODS)
    group.add_argument(
        "--parser", choices=choices.PARSERS, help="default: stanza if phrases are scored; induced needs no download"
    )
    group.add_argument("--language", default="en", help="for stanza and spacy (default: en)")
    group.add_argument(
        "--flip", action="store_true", help="also find the fewest words whose deletion flips the decision"
    )
    group.add_argument("--tree", help="the one text's own tree, in brackets")
    for name, option in choices.METHOD_OPTIONS.items():
        flag = "--" + FLAGS.get(name, name).replace("_", "-")
        group.add_argument(flag, dest=name, type=option.kind, choices=option.choices, help=option.meaning)
    group.add_argument("--max-length", type=int, help="tokens to read (default: the tokenizer's limit)")
    group.add_argument("--precision", default="auto", choices=choices.PRECISIONS)
    group.add_argument("--device", default="auto", help="such as cpu or cuda:1")


def _add_audits(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("audits", "A group column gives error rates and bias AUCs by group.")
    group.add_argument(
        "--swap", metavar="A,B,...", type=_names, help="swap these terms for each other, and rank them by their effect"
    )
    group.add_argument(
        "--each-class", action="store_true", help="explain every class, so that the page has the drivers of each"
    )


def _names(typed: str) -> list[str]:
    return [name.strip() for name in typed.strip("[]").split(",")]


def _prompt(typed: str) -> Any:
    """Llama's prompts begin with [INST], so only a list of objects is JSON."""
    if not "".join(typed.split()).startswith('[{"'):
        return typed
    try:
        return json.loads(typed)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"the messages are not valid JSON ({error})") from None


def _answers(typed: str) -> dict[str, str]:
    """A space after the = belongs to the answer."""
    try:
        if typed.startswith("{"):
            return json.loads(typed)
        pairs = [pair.split("=", 1) for pair in typed.split(",")]
        answers = {label.strip(): answer for label, answer in pairs}
    except ValueError:
        raise argparse.ArgumentTypeError("write them as harmless=No,rude=Yes") from None
    if len(answers) < len(pairs):
        raise argparse.ArgumentTypeError("a class is named twice; give each one answer")
    return answers
