"""Long texts in overlapping windows, against the model on each window alone."""

import json
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from idg_lightning import Explainer, UserError, evaluate
from idg_lightning.backends.tokenizing import encode
from idg_lightning.backends.windows import windows_of, with_windows
from idg_lightning.explainers import Interaction
from idg_lightning.formats import dump
from idg_lightning.text.words import Text
from tests import tiny

WORDS = [word for row in tiny.sample_rows() for word in row["text"].lower().split() if word.isalpha()]
TEXT = " ".join(WORDS[:70])
LIMIT = 22
SPANS = [(0, 20), (15, 35), (30, 50), (45, 65), (60, 70)]
"""Twenty one-token words fit, and a quarter of them overlap."""
WINDOWS = [" ".join(WORDS[start:end]) for start, end in SPANS]


@pytest.mark.parametrize(
    ("config", "windows", "pooling"),
    [
        ({}, True, "max"),
        ({"labels": ("hate", "normal")}, True, "max"),
        ({"labels": ("negative", "positive")}, True, "mean"),
        ({"labels": "ab", "problem_type": tiny.MULTI_LABEL}, True, "max"),
        ({}, "mean", "mean"),
    ],
)
def test_the_decision_is_the_stated_pooling_of_the_windows(config, windows, pooling):
    parts = tiny.make_classifier(**config)
    target = int(config.get("labels") != ("hate", "normal"))
    logits = tiny.own_logits(parts, WINDOWS)
    activation = torch.sigmoid if "problem_type" in config else lambda logits: logits.softmax(-1)
    expected = activation(logits)[:, target].max() if pooling == "max" else activation(logits.mean(0))[target]
    e = Explainer(*parts, "random", windows=windows, max_length=LIMIT).explain(TEXT, target)
    assert e.probability == pytest.approx(expected.item(), abs=1e-5)
    assert e.n_seen == 70 and f"{pooling} of 5 windows" in e.to_html()


@pytest.mark.parametrize("method", ["ig", "shap", "lrp", Interaction(passes=1000)])  # windows share a budget that binds
def test_a_word_has_the_score_of_the_window_where_it_is_most_central(bert, method):
    explainer = Explainer(*bert, method, "right", windows=True, max_length=LIMIT, precision=32)
    alone = explainer.explain_many(WINDOWS, 1)
    expected = []
    for e, (start, _), (first, last) in zip(alone, SPANS, pairwise([0, 17, 32, 47, 62, 70]), strict=True):
        expected += e.word_scores[first - start : last - start]
    assert explainer.explain(TEXT, 1).word_scores == pytest.approx(expected, abs=1e-4)


def test_the_tree_keeps_its_axioms(bert):
    text = ". ".join(" ".join(WORDS[start : start + 4]) for start in range(0, 60, 4))
    options = {"windows": True, "max_length": LIMIT, "precision": 32}
    idg, ig = (Explainer(*bert, method, "induced", n_steps=8, **options).explain(text) for method in ("idg", "ig"))
    values = np.array([phrase.value for phrase in idg.phrases])
    assert values[0] == pytest.approx(1) and (idg.tree.beyond_children(values) >= -1e-12).all()
    assert idg.word_pushes == pytest.approx(ig.word_scores)
    effects = Explainer(*bert, "interaction", "induced", **options).explain(text)
    parts = [effects.phrases[leaf].score for leaf in effects.tree.leaves] + [p.interaction for p in effects.phrases]
    assert sum(parts) == pytest.approx(effects.phrases[0].score) and np.count_nonzero(parts) > len(effects.words) + 20


@given(
    st.lists(st.sampled_from(["you", "zany", "\u200d", "unneighbourliness"]), min_size=1, max_size=40),
    st.integers(3, 20),
)
def test_every_word_is_one_window_s_own_and_no_window_is_too_long(bert, words, limit):
    windows = windows_of(with_windows(encode(bert[1], [Text.join(words)], None)[0], limit))
    assert [word for window in windows for word in range(*window.own_words)] == list(range(len(words)))
    for window in windows:
        assert window.words[0] <= window.own_words[0] <= window.own_words[1] <= window.words[1]
        assert len(window.encoded.ids) <= limit


def test_work_and_stored_size_grow_with_the_length_alone(bert):
    def cost(n_words):
        explainer = Explainer(*bert, "idg", "right", windows=True, n_steps=2, precision=32)
        stored = dump(explainer.explain(" ".join(["you"] * n_words)).to_dict())
        return np.array([explainer.engine.backend.fast.tokens_run, len(stored)])

    assert (cost(4000) / cost(1000) < 4.3).all()


def test_faithfulness_pools_the_masked_windows(bert):
    explainer = Explainer(*bert, "random", windows="mean", max_length=LIMIT, precision=32)
    scores = np.arange(70.0)
    results = evaluate(
        explainer, [TEXT], [], {"last": [scores]}, target=1, protocol="hatexplain", rationales=[[1] * 70]
    )
    padded = [*WINDOWS[:-1], " ".join(WORDS[60:65] + ["[PAD]"] * 5)]
    whole, without = (tiny.own_logits(bert, texts).mean(0).softmax(0)[1].item() for texts in (WINDOWS, padded))
    assert results.methods["last"]["comprehensiveness"]["mean"] == pytest.approx(whole - without, abs=1e-5)


def test_a_long_pair_repeats_its_fixed_side(bert):
    options = {"windows": "max", "max_length": LIMIT + 3}
    e = Explainer(*bert, "random", fixed="first", **options).explain(("a fool", TEXT), 1)
    with torch.no_grad():
        theirs = [
            bert[0](**bert[1]("a fool", window, return_tensors="pt")).logits.softmax(1)[0, 1] for window in WINDOWS
        ]
    assert e.probability == pytest.approx(max(theirs).item(), abs=1e-5)
    with pytest.raises(UserError, match="Hold the other fixed"):
        Explainer(*bert, "random", **options).explain(("a fool", TEXT))


def test_the_command_and_the_study(study, explain, tmp_path):
    path = tiny.write_rows(tmp_path / "long.csv", ["text"], [[" ".join(WORDS[:150])], ["you fool"]])
    code, out, err = explain("--input", path, "--windows", "--method", "ig", "--json")
    assert (code, err) == (0, "") and [json.loads(line)["n_seen"] for line in out.splitlines()] == [150, 2]
    run = study(tmp_path / "run", f"data.path={path}", "explain.windows=true").succeeded()
    assert run.metrics["truncated"] == 0 and "the max of its windows" in run.output
    assert "reading.windows was max" in study(tmp_path / "run", f"data.path={path}").wait().output
