import io
import json
import subprocess
import sys

import pytest

from idg_lightning.explainers import IDG


def test_help_loads_no_heavy_library():
    code = "import sys, atexit, idg_lightning.cli as c; atexit.register(lambda: print(*sys.modules)); c.explain(['-h'])"
    words = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "idg-explain" in words and not {"torch", "numpy", "transformers"} & set(words)


def test_the_tree_reads_without_colour(explain):
    code, out, _ = explain("you are a fool", "--tree", "(S you (VP are (NP a fool)))", "--target", "insult")
    assert code == 0 and out.startswith("The model decides for insult (p = ") and "\x1b" not in out
    assert [line[14:] for line in out.splitlines() if "% " in line][:4] == [
        "you are a fool",
        "├ you",
        "└ are a fool",
        "  ├ are",
    ]


def test_a_pipe_is_utf_8_in_any_locale(explain, monkeypatch):
    results = []
    for encoding in ("utf-8", "cp1252"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("café\r\n".encode(encoding)), "cp1252"))
        results.append(explain("-", "--method", "random", "--json"))
    (_, out, _), (code, _, err) = results
    assert json.loads(out)["text"] == "café" and code == 2 and "not UTF-8" in err


def test_json_from_a_pipe(explain, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"NA\n\nyou fool\n")))
    code, out, err = explain("-", "--json", "--method", "ig")
    assert [(one["id"], one["words"]) for one in map(json.loads, out.splitlines())] == [
        ("row 1", ["NA"]),
        ("row 3", ["you", "fool"]),
    ]
    assert (code, err) == (0, "skipped row 2: empty text\n")


def test_a_file_into_a_folder_resumes_and_is_not_overwritten(explain, posts_file, tmp_path, monkeypatch):
    arguments = "--input", posts_file, "--output", tmp_path, "--parser", "induced"
    assert explain(*arguments)[0] == 0
    path = tmp_path / "explanations" / "idg.jsonl"
    written = path.read_bytes()
    assert [json.loads(line)["id"] for line in written.splitlines()] == [f"row {row}" for row in range(2, 46)]
    monkeypatch.setattr(IDG, "attribute", lambda *_: pytest.fail("A stored explanation was computed again."))
    assert explain(*arguments, "--method", "ig")[0] == explain(*arguments)[0] == 0
    code, _, err = explain(*arguments, "--baseline", "mask")
    assert code == 2 and "baseline was zero" in err
    assert path.read_bytes() == written and (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "empty"),
        ([], "either texts or --input"),
        (["--input", "missing.csv"], "no file"),
        (["a b", "--tree", "(S a b"], "never closed"),
        (["a", "--method", "ig", "--target", "spam"], "harmless, insult"),
        (["a", "--method", "shap", "--n-steps", "3"], "no option n_steps"),
    ],
)
def test_bad_input_exits_with_2(explain, arguments, message):
    code, out, err = explain(*arguments)
    assert (code, out) == (2, "") and message in err
