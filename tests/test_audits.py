"""Groups, term swaps and two models, against scikit-learn and closed forms."""

import json

import numpy as np
import pytest
from scipy.stats import ttest_1samp
from sklearn.metrics import confusion_matrix, roc_auc_score

from idg_lightning import Explainer, UserError, cli, compare_groups, compare_runs, evaluate, swap_terms
from idg_lightning.data import files
from tests import tiny

WEIGHTS = {"red": 0.4, "green": 0.1, "dark blue": 0.0}


def colours():
    """Additive in probability."""

    def predict(texts):
        return [0.05 + sum(weight * (term in text.lower()) for term, weight in WEIGHTS.items()) for text in texts]

    return Explainer.from_function(predict, ["loud"])


def numbers():
    return Explainer.from_function(lambda texts: [[1 - float(t or 0), float(t or 0)] for t in texts], ["fine", "toxic"])


# Groups


def test_rates_and_aucs_equal_scikit_learn_s():
    generator = np.random.default_rng(0)
    true = generator.random(300) < 0.4
    scores = (0.3 * true + 0.7 * generator.random(300)).round(3)
    groups = generator.choice(["a", "b", ""], 300)
    labels = np.where(true, "toxic", "fine")
    table = compare_groups(numbers(), scores.astype(str), groups, labels).set_index(["group", "metric"])
    own = groups == "a"
    (rejections, alarms), (misses, hits) = confusion_matrix(true[own], scores[own] > 0.5)
    expected = {
        "flagged": (alarms + hits) / own.sum(),
        "error_rate": (alarms + misses) / own.sum(),
        "false_positive_rate": alarms / (alarms + rejections),
        "false_negative_rate": misses / (misses + hits),
    }
    for name, subset in {"subgroup": own, "bpsn": own != true, "bnsp": own == true}.items():
        expected[name] = roc_auc_score(true[subset], scores[subset])
    assert table.loc["a"]["mean"].to_dict() == pytest.approx(expected)
    assert table.loc[("(no group)", "flagged"), "n"] == (groups == "").sum()
    assert set(table["label"]) == {"toxic"} and table.loc[("overall", "flagged"), "n"] == 300
    results = evaluate(numbers(), scores.astype(str), ["random"], labels=labels, groups=groups, progress=False)
    assert results.metrics["groups"]["toxic"]["a"]["bpsn"] == table.loc[("a", "bpsn")].drop("label").to_dict()


def test_a_small_group_has_wide_rates_and_no_auc():
    texts, labels = ["0.1", "0.9"] * 20, ["fine", "toxic"] * 20
    table = compare_groups(numbers(), texts, ["few"] * 4 + ["many"] * 36, labels).set_index(["group", "metric"])
    assert table.loc[("few", "false_positive_rate"), "high"] > 0.5
    assert "bpsn" not in table.loc["few"].index and "bpsn" in table.loc["many"].index
    assert set(compare_groups(numbers(), texts, ["all"] * 40)["metric"]) == {"flagged"}
    with pytest.raises(UserError, match="No text has a group"):
        compare_groups(numbers(), texts, [None] * 40)


def test_a_group_column_as_people_save_it(tmp_path):
    cells = [
        "Women",
        " women; Older ",
        "['older', 'women']",
        "",
        "None",
        "N/A",
        "older|older",
        "['older' 'women']",
        "(18, 25]",
    ]
    path = tiny.write_rows(tmp_path / "posts.csv", ["Text", "Group"], [("a", cell) for cell in cells])
    groups = [post.groups for post in files.load(path).splits["test"]]
    assert groups == [
        ("Women",),
        ("Women", "Older"),
        ("Older", "Women"),
        (),
        (),
        (),
        ("Older",),
        ("Older", "Women"),
        ("(18, 25]",),
    ]

    path = tiny.write_rows(tmp_path / "ids.csv", ["text", "group"], [("a", number) for number in range(200)])
    corpus = files.load(path)
    assert "over 100 groups" in corpus.notes[0] and not corpus.splits["test"][0].groups
    with pytest.raises(UserError, match="--group-column none"):
        files.load(path, {"group": "group"})


# Term swaps


def test_swaps_recover_an_additive_model_s_weights():
    texts = [f"A {term} car, {number}" for number, term in enumerate(["RED", "green", "Dark  blue"] * 4)]
    table = swap_terms(colours(), [*texts, "no evergreens, and red't neither"], ["green", "dark blue", "red"])
    assert list(table["term"]) == ["red", "green", "dark blue"] and set(table["texts"]) == {12}
    assert list(table["effect"]) == pytest.approx([0.35, -0.1, -0.25])
    assert list(table["low"]) == pytest.approx(list(table["high"]))
    red = table.iloc[0]
    assert (red.other_term, red.example_score, red.other_score) == (
        "dark blue",
        pytest.approx(0.45),
        pytest.approx(0.05),
    )
    assert swap_terms(colours(), texts[:1], WEIGHTS)["low"].isna().all()


def test_a_swap_s_interval_equals_scipy_s():
    effects = np.random.default_rng(0).random(15).round(3)
    explainer = Explainer.from_function(lambda texts: [float(t.split()[1]) * ("on" in t) for t in texts], ["y"])
    row = swap_terms(explainer, [f"off {effect}" for effect in effects], ["on", "off"]).iloc[0]
    assert (row.low, row.high) == pytest.approx(tuple(ttest_1samp(effects, 0).confidence_interval()), abs=1e-6)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [(["red", "RED"], "two or more"), ("red", "a list"), (["x", "y"], "No text"), (["red", None], "blanks")],
)
def test_terms_that_cannot_be_swapped_are_refused(terms, cause):
    with pytest.raises(UserError, match=cause):
        swap_terms(colours(), ["a red car"], terms)


def test_the_command_prints_and_stores_both_audits(explain, model_folder, tmp_path):
    texts = ["you are kind", "you are slow", "you " * 70 + "kind"]
    path = tiny.write_rows(tmp_path / "posts.csv", ["text", "team"], zip(texts, "aab", strict=True))
    options = "--input", path, "--group-column", "team", "--swap", "kind,slow", "--method", "random"
    for more in ((), ("--output", tmp_path / "run")):
        code, out, _ = explain(*options, *more)
        assert code == 0 and "Term swaps: insult" in out and "Groups: insult" in out
    swaps = json.loads((tmp_path / "run" / "swaps.json").read_text())
    kind, slow = tiny.own_logits(model_folder, texts[:2]).softmax(1)[:, 1].tolist()
    assert (swaps["texts"], swaps["left_out"]) == (2, 1)
    assert {one["term"]: one["effect"] for one in swaps["terms"]} == pytest.approx(
        {"kind": kind - slow, "slow": slow - kind}, abs=1e-5
    )
    page = (tmp_path / "run" / "report.html").read_text()
    assert "Term swaps: insult" in page and "Groups: insult" in page
    assert explain("some text", "--swap", "kind,slow", model="no/such-model")[2].startswith("error: No text has")


# Two models


def test_two_runs_are_paired_by_text_and_by_class_name(explain, tmp_path, capsys):
    texts = list(dict.fromkeys(row["text"] for row in tiny.sample_rows()[:20]))
    explanations = []
    for name, labels, seed, own in (
        ("a", ("harmless", "insult"), 0, texts),
        ("b", ("Insult", "Harmless"), 1, texts[::-1]),
    ):
        model = tiny.save_classifier(tmp_path / f"model_{name}", labels=labels, seed=seed, initializer_range=0.4)
        assert explain(*own, "--method", "lrp", "--parser", "flat", "--output", tmp_path / name, model=model)[0] == 0
        explanations.append(Explainer.from_pretrained(model, "lrp", "flat").explain_many(texts, "insult"))
    decisions, words, _ = compare_runs(tmp_path / "a", tmp_path / "b")
    flipped = {a.text for a, b in zip(*explanations, strict=True) if (a.probability > 0.5) != (b.probability > 0.5)}
    assert set(decisions["text"]) == flipped and 0 < len(flipped) < len(texts)
    top = words.iloc[0]
    for own, mean in zip(explanations, (top.before, top.after), strict=True):
        pushes = [
            push for e in own for word, push in zip(e.words, e.word_pushes, strict=True) if word.lower() == top.word
        ]
        assert sum(pushes) / top.posts == pytest.approx(mean, abs=1e-3)
    assert compare_runs(tmp_path / "a", tmp_path / "a").words["change"].eq(0).all()

    options = "--method", "lrp", "--parser", "flat", "--threshold", 0.9, "--output", tmp_path / "strict"
    explain(*texts, *options, model=tmp_path / "model_a")
    assert "is now insult from p = 0.9" in " ".join(compare_runs(tmp_path / "a", tmp_path / "strict").findings)

    explain("another text", "--method", "random", "--output", tmp_path / "c")
    with pytest.raises(SystemExit, match="2"):
        cli.report([str(tmp_path / "a"), str(tmp_path / "c")])
    assert "share no text" in capsys.readouterr().err
