"""Stored work is reused only under what made it, and other people's files are left alone."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import pytest
from lightning import Trainer

from idg_lightning import UserError
from idg_lightning.callbacks.explain import Explain
from idg_lightning.classifier import Classifier
from idg_lightning.data import files
from idg_lightning.data.module import PostDataModule
from idg_lightning.runs.code import fingerprint_of_code
from idg_lightning.runs.stored import StoredRun
from idg_lightning.text.parsers import Flat
from tests import tiny

MINE = """
from dataclasses import dataclass
import numpy as np
from idg_lightning.explainers import Attribution, Method

SCALE = 1.0
LEXICON = {"fool": 2}
seen = []
WEIGHTS = np.array([1, 1])

def score(word):
    return LEXICON.get(word, 0) * SCALE * WEIGHTS[0]

@dataclass(kw_only=True)
class Mine(Method):
    def attribute(self, backend, cases, trees):
        seen.extend(cases)
        return [Attribution.of_words([+score(w) for w in c.encoded.text.words], t) for c, t in zip(cases, trees)]
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def defined_in_a_notebook(source):
    names = {"__name__": "__main__"}
    exec(source, names)
    return names["Mine"]()


def test_the_command_and_the_study_keep_out_of_each_other_s_folders(study, explain, posts_file, tmp_path):
    folder = study(tmp_path / "study", "train=false").succeeded().folder
    before = contents(folder)
    options = "--input", posts_file, "--parser", "induced", "--precision", 32, "--method", "shap"
    for target in ([], ["--target", "harmless"]):
        code, _, err = explain(*options, *target, "--output", folder)
        assert code == 2 and "holds the work of a study" in err
    assert contents(folder) == before
    assert explain("a fool", "--method", "ig", "--output", tmp_path / "command")[0] == 0
    assert "holds the work of idg-explain" in study(tmp_path / "command", "train=false").wait().output


@pytest.mark.parametrize("content", ['{"mine": true}', '{"format": 1, "mine": true}', "[1, 2]", "not JSON"])
def test_a_user_s_own_run_json_is_not_overwritten(study, explain, tmp_path, content):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "run.json").write_text(content)
    run = study(tmp_path / "run").wait()
    code, _, err = explain("a fool", "--method", "ig", "--output", tmp_path / "run")
    assert run.code == code == 2 and "not ours" in run.output and "not ours" in err
    assert (tmp_path / "run" / "run.json").read_text() == content


def test_after_divergence_a_lower_rate_runs_in_the_same_folder(study, tmp_path):
    run = study(tmp_path / "run", "model.learning_rate=1e30").wait()
    assert run.code == 2 and "Training diverged" in run.output
    assert study(tmp_path / "run").succeeded().metrics["failed"] == 0


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("+score", "-score", True),
        ("get(word, 0)", "get(word, 1)", True),
        ("[1, 1]", "[2, 1]", True),
        ("SCALE = 1.0", "SCALE = 2.0", True),
        ('"fool": 2', '"fool": 3', True),
        ("def score(word):", "# A comment.\nunrelated = 5\ndef score(word):", False),
    ],
)
def test_which_edits_change_a_method_s_fingerprint(old, new, counts):
    before, after = (fingerprint_of_code(defined_in_a_notebook(source)) for source in (MINE, MINE.replace(old, new)))
    assert (before != after) == counts


def test_the_bounds_of_a_slice_count():
    five, six = (defined_in_a_notebook(MINE.replace("text.words", f"text.words[:{end}]")) for end in (5, 6))
    assert fingerprint_of_code(five) != fingerprint_of_code(six)


def test_a_plain_constructor_s_arguments_count():
    source = MINE.replace("@dataclass(kw_only=True)\n", "") + "    def __init__(self):\n        self.scale = SIZE\n"
    one, other = (defined_in_a_notebook(source.replace("SIZE", "1")) for _ in range(2))
    assert fingerprint_of_code(one) == fingerprint_of_code(other)
    other.scale = -5
    assert fingerprint_of_code(one) != fingerprint_of_code(other)


def test_an_edited_method_s_results_are_not_reused(bert, posts_file, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    journal = tmp_path / "run" / "explanations" / "mine.jsonl"

    def run(module):
        callbacks = [Explain(tmp_path / "run", {"mine": module.Mine()}, Flat())]
        data = PostDataModule(files.load(posts_file), bert[1])
        Trainer(callbacks=callbacks, **tiny.QUIET).test(Classifier(*bert), data, verbose=False)
        return json.loads(journal.read_text().splitlines()[0])["word_scores"][0]

    (tmp_path / "my_method.py").write_text(MINE)
    module = importlib.import_module("my_method")
    assert run(module) == run(module) == 0 and len(module.seen) == 12
    (tmp_path / "my_method.py").write_text(MINE.replace("get(word, 0)", "get(word, 7)"))
    module = importlib.reload(module)
    with pytest.raises(UserError, match=r"methods.mine.code has been edited.*remove explanations/mine.jsonl"):
        run(module)
    journal.unlink()
    assert run(module) == 7


def test_a_format_1_run_of_sigmoids_is_read_as_sigmoids(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "fixtures" / "format_1", tmp_path / "run")
    assert not StoredRun(folder).head.sigmoid
    path = folder / "predictions" / "test.jsonl"
    posts = [{**json.loads(line), "probabilities": [0.01, 0.2]} for line in path.read_text().splitlines()]
    path.write_text("".join(f"{json.dumps(post)}\n" for post in posts))
    assert StoredRun(folder).post(posts[0]["id"]).decided == []
