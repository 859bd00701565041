"""Highlights, flips and normalised faithfulness, against brute force."""

import json
import re
from itertools import combinations, permutations

import numpy as np
import pytest
import torch

from idg_lightning import Explainer, Explanation, UserError, evaluate
from idg_lightning.formats import dump
from idg_lightning.metrics import normalised
from idg_lightning.metrics.faithfulness import by_rank, drops
from tests import tiny

WEIGHTS = {"useless": 2.0, "fool": 3.0, "oaf": 2.5, "you": 1.5, "!": 9.0, "kind": -2.0, "noon": 0.2}


def rude(texts):
    """Additive in log-odds, and -3 on no words."""
    words = [re.findall(r"\w+|!", " ".join(text) if isinstance(text, tuple) else text) for text in texts]
    return [1 / (1 + np.exp(3 - sum(WEIGHTS.get(word, 0) for word in own))) for own in words]


def test_highlights_are_the_strong_runs_with_their_characters():
    e = Explainer.from_function(rude, ["rude"], "occlusion").explain("Well  you useless fool\noaf and so on !")
    assert [(one.text, one.score) for one in e.highlights()] == [
        ("useless fool", pytest.approx(5)),
        ("oaf", pytest.approx(2.5)),
    ]
    assert [one.text for one in e.highlights(limit=1)] == ["useless fool"]
    assert all(e.text[slice(*one.offsets)] == one.text for one in [*e.highlights(), *e.phrases])


def test_punctuation_that_decides_alone_is_highlighted():
    e = Explainer.from_function(rude, ["rude"], "occlusion").explain("lunch at noon !")
    assert [one.text for one in e.highlights()] == ["!"]


def test_a_harmless_text_has_no_highlight():
    explainer = Explainer.from_function(rude, ["rude"], "occlusion")
    assert explainer.explain("lunch at noon").highlights() == []
    assert [one.text for one in explainer.explain("a kind oaf").highlights()] == ["oaf"]


@pytest.mark.parametrize(
    ("text", "threshold", "removed", "left"),
    [
        ("What a useless  fool", 0.5, ["fool"], "What a useless"),
        ("you useless fool and oaf", 0.5, ["useless", "fool", "oaf"], "you and"),
        ("you useless fool and oaf", 0.99, ["fool"], "you useless and oaf"),
        ("oaf,fool", 0.6, ["fool"], "oaf,"),
        ("you kind fool", 0.5, ["kind"], "you fool"),
        (("so useless", "a fool"), 0.5, ["fool"], ("so useless", "a")),
    ],
)
def test_a_flip_deletes_the_fewest_words(text, threshold, removed, left):
    edit = Explainer.from_function(rude, ["rude"], threshold=threshold).flip(text)
    assert (edit.removed, edit.text) == (removed, left)
    assert edit.probability == pytest.approx(rude([left])[0])
    assert edit.predicted == ["rude"] * int(edit.probability >= threshold)


@pytest.mark.parametrize("text", ["lunch at noon", "!", "! ! !"])
def test_no_flip_where_there_is_none_that_leaves_a_word(text):
    assert Explainer.from_function(rude, ["rude"]).flip(text) is None


@pytest.mark.parametrize("n_words", [300, 900])
def test_a_flip_in_a_long_text_keeps_to_its_budget(n_words):
    words = [f"w{index}" for index in range(n_words)]
    words[17], words[140], words[-1] = "fool", "fool", "fool"
    asked = []
    edit = Explainer.from_function(lambda texts: rude(asked.extend(texts) or texts), ["rude"]).flip(" ".join(words))
    assert edit.removed == ["fool"] * 3 and sum(len(text.split()) for text in asked) <= 100 * len(words)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_flips_equal_brute_force_and_the_model_confirms_them(family):
    parts = tiny.make_classifier(family, labels="abc", initializer_range=0.4)
    explainer = Explainer(*parts, "random")
    found = []
    for row in tiny.sample_rows()[:10]:
        words = [word for word in row["text"].lower().split() if word.isalpha()][:6]
        (before,) = tiny.own_logits(parts, [" ".join(words)]).argmax(1)
        fewest = None
        for size in range(len(words) - 1, 0, -1):
            if (tiny.own_logits(parts, list(map(" ".join, combinations(words, size)))).argmax(1) != before).any():
                fewest = len(words) - size
                break
        edit = explainer.flip(" ".join(words))
        assert (len(edit.removed) if edit else None) == fewest
        if edit:
            (after,) = torch.softmax(tiny.own_logits(parts, [edit.text]), 1)
            assert after.argmax() != before and edit.probability == pytest.approx(after[before].item(), abs=1e-5)
        found.append(fewest)
    assert len(set(found)) > 1


def test_many_flips_share_calls_and_equal_those_found_alone():
    texts = ["you useless fool", "lunch at noon", "kind fool , you oaf !", "you useless fool"] * 3
    calls = []

    def explainer():
        return Explainer.from_function(lambda texts: rude(calls.append(texts) or texts), ["rude"])

    alone = [explainer().flip(text) for text in texts]
    calls_alone = len(calls)
    assert explainer().flip_many(texts) == alone and None in alone and any(alone)
    assert len(calls) - calls_alone < calls_alone / 4
    assert explainer().flip_many([]) == []
    for explanation, edit in zip(explainer().explain_many(texts[:2], flip=True), alone, strict=False):
        assert (
            explanation.flip == edit and Explanation.from_dict(json.loads(dump(explanation.to_dict()))) == explanation
        )
        assert ("Without “" if edit else "No deletion was found") in explanation.summary()


def test_a_score_has_no_flip():
    with pytest.raises(UserError, match="decides nothing"):
        Explainer.from_function(rude, ["y"], activation="none").flip("you fool")


def test_the_command_prints_stores_and_resumes_flips(explain, tmp_path, monkeypatch):
    model = tiny.save_classifier(tmp_path / "model", labels="abc", initializer_range=0.4)
    texts = [row["text"] for row in tiny.sample_rows()[:3]]
    edits = [Explainer.from_pretrained(model, "random").flip(text) for text in texts]
    options = *texts, "--flip", "--method", "lrp", "--parser", "right"
    assert f"Without “{next(filter(None, edits)).removed[0]}”" in explain(*options, model=model)[1]
    for _ in range(2):
        code, out, _ = explain(*options, "--json", "--output", tmp_path / "run", model=model)
        flips = [json.loads(line)["flip"] for line in out.splitlines()]
        assert code == 0 and [one and one["text"] for one in flips] == [edit and edit.text for edit in edits]
        monkeypatch.setattr("idg_lightning.cli.further.find_flips", None)  # the second time, none is computed


@pytest.mark.parametrize("top", [None, 2])
@pytest.mark.parametrize("n_words", [1, 3, 6])
def test_the_limits_of_faithfulness_equal_brute_force(n_words, top):
    table = np.random.default_rng(n_words).random(2**n_words)

    def probability(masks):
        return table[masks @ 2 ** np.arange(n_words)]

    values = [drops(by_rank(np.array(order), top), probability).mean(1) for order in permutations(range(n_words))]
    expected = np.column_stack([np.min(values, 0), np.max(values, 0)])
    assert normalised.limits(n_words, probability, top) == pytest.approx(expected)


def test_the_true_order_of_an_additive_function_is_the_best_and_its_reverse_the_worst():
    texts = ["you useless fool", "at noon you kind but useless fool said a b c d e"]  # exact, and by beam
    true = [[WEIGHTS.get(word, 0) for word in text.split()] for text in texts]
    scores = {"true": true, "reversed": [np.negative(own) for own in true]}
    results = evaluate(Explainer.from_function(rude, ["rude"]), texts, [], scores, normalised=True)
    names = list(normalised.NormalisedFaithfulness.names)
    assert results.to_frame()[names].to_numpy() == pytest.approx(np.array([[1, 0], [0, 1]]), abs=1e-5)
    assert results.metrics["differences"]["sufficiency_normalised"]["true - reversed"]["high"] < 0
    assert results.metrics["better_than"]["sufficiency_normalised"] == {}  # two posts prove nothing

    scores = {name: 5 * own for name, own in scores.items()}
    results = evaluate(Explainer.from_function(rude, ["rude"]), 5 * texts, [], scores, normalised=True)
    assert results.metrics["better_than"]["sufficiency_normalised"] == {"true": ["reversed"]}
