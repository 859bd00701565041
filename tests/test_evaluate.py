"""`evaluate`, its results, `to_frame` and the progress bar."""

import re
import sys

import numpy as np
import pandas as pd
import pytest

from idg_lightning import Explainer, UserError, evaluate, to_frame
from idg_lightning.explainers import IDG, IG
from tests import tiny
from tests.processes import flatten

TEXTS = ["you are a zany fool!", "What a kind, unusual thought"]  # some words are several tokens


@pytest.fixture(scope="module")
def explainer(bert):
    return Explainer(*bert, "ig", precision=32)


@pytest.fixture(scope="module")
def results(explainer):
    scores = [np.negative(e.word_scores) for e in explainer.explain_many(TEXTS)]
    return evaluate(explainer, TEXTS, ["ig"], {"up_side & down": scores}, rationales=["fool", "kind"])


def test_it_equals_the_study(study, model_folder, posts_file, tmp_path):
    run = study(tmp_path / "run", "train=false", "predict=[]", "explainer=[idg,idg_word,ig,interaction,random]")
    posts = pd.read_csv(posts_file).query("split == 'test'")
    methods = {
        "idg": IDG(granularity="dimension"),
        "idg_word": "idg",
        "ig": IG(),
        "interaction": "interaction",
        "random": "random",
    }
    ours = evaluate(model_folder, posts.text, methods, labels=posts.label, rationales=posts.spans, precision=32)
    theirs = run.succeeded().metrics
    assert "auprc" in ours.methods["ig"] and theirs.pop("format") == 1

    def comparable(metrics):
        """The classifier's resamples are drawn in the order of the ids, which differ."""
        drawn = r"/(classifier|per_class)/.*/(low|high)"
        return {key: value for key, value in flatten(metrics).items() if not re.fullmatch(drawn, key)}

    assert comparable(ours.metrics) == pytest.approx(comparable(theirs), abs=1e-4)


def test_scores_from_elsewhere_count_alike_in_every_form(explainer, bert):
    explanations = explainer.explain_many(TEXTS)
    forms = {"words": [], "tokens": [], "bare tokens": [], "spans": [], "token spans": []}
    for e in explanations:
        tokens = bert[1](e.text, return_offsets_mapping=True)
        words = tokens.word_ids()[1:-1]
        by_token = [e.word_scores[word] / words.count(word) for word in words]
        forms["words"].append(e.word_scores)
        forms["tokens"].append(np.array([9, *by_token, -9]))
        forms["bare tokens"].append(by_token)
        forms["spans"].append([(*span, score) for span, score in zip(e.offsets, e.word_scores, strict=True)])
        forms["token spans"].append(np.column_stack([tokens["offset_mapping"][1:-1], by_token]))
    results = evaluate(explainer, TEXTS, ["ig"], forms, rationales=["fool", "kind"])
    for name in forms:
        assert [e.word_scores for e in results.explanations[name]] == [
            pytest.approx(e.word_scores) for e in explanations
        ]
        assert flatten(results.methods[name]) == pytest.approx(flatten(results.methods["ig"]), abs=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scores": {"mine": [[1, 2]]}}, "1 entries for 2 texts"),
        ({"scores": {"mine": [[1] * 6, [1, 2]]}}, r"scores\['mine'\]\[1\] has the shape \(2,\), for a text of 6 words"),
        ({"scores": {"mine": [[np.nan] * 6] * 2}}, "NaN"),
        ({"scores": {"mine": [[(0, 99, 1.0)], []]}}, "within its characters"),
        ({"scores": {"ig": [[1] * 6] * 2}}, "both a method and scores"),
        ({"methods": [IG(), IG(n_steps=5)]}, "Two methods are named ig"),
        ({"methods": [IG]}, r"IG\(\)"),
        ({"labels": ["insult"]}, "1 labels for 2 texts"),
        ({"labels": ["ham", "spam"]}, "are not the model's"),
        ({"texts": pd.DataFrame({"text": TEXTS})}, "Give one column"),
        ({"texts": ["fine", " "]}, r"texts\[1\]: The text is empty"),
        ({"high_order": ["igd"]}, "Choose from: ig"),
        ({"threshold": 0.9}, "to the Explainer itself"),
    ],
)
def test_mistakes_name_their_cause(explainer, options, message):
    with pytest.raises(UserError, match=message):
        evaluate(explainer, **{"texts": TEXTS, **options})


def test_the_frame_the_table_and_the_figure_hold_the_means(results):
    means = {name: scores["sufficiency"]["mean"] for name, scores in results.methods.items()}
    assert results.to_frame()["sufficiency"].to_dict() == means and means["ig"] < means["up_side & down"]
    assert results.to_frame(intervals=True).query("metric == 'sufficiency'")["mean"].tolist() == list(means.values())
    best, worst = results.to_latex(["comprehensiveness", "sufficiency"]).splitlines()[4:6]
    assert best.count(r"\textbf") == 2 and worst.startswith(r"up\_side \& down & ") and r"\textbf" not in worst
    (panel,) = (axes for axes in results.plot().axes if axes.get_title("left").startswith("Sufficiency"))
    assert [bar.lines[0].get_xdata()[0] for bar in panel.containers] == list(means.values())
    assert "Faithfulness" in repr(results)


def test_to_frame(bert):
    explanations = Explainer(*bert, parser="right").explain_many(pd.Series(TEXTS, index=[7, 3]))
    words, phrases, texts = (to_frame(explanations, level) for level in ("word", "phrase", "text"))
    assert words.query("text_index == 1").score.tolist() == explanations[1].word_scores
    assert [TEXTS[row.text_index][row.start : row.end] for row in words.itertuples()] == words.word.tolist()
    assert phrases.query("text_index == 0").phrase.tolist() == [phrase.text for phrase in explanations[0].phrases]
    assert texts.predicted.tolist() == [e.predicted for e in explanations] and texts.text.tolist() == TEXTS
    assert list(to_frame([]).columns) == list(words.columns)


@pytest.mark.parametrize("table", [pd.DataFrame({"text": TEXTS}), {"text": TEXTS}])
def test_a_table_s_column_names_are_not_explained(explainer, table):
    with pytest.raises(UserError, match="Give one column"):
        explainer.explain_many(table)


def test_the_progress_bar_shows_in_terminals_and_notebooks_alone(explainer, capsys, monkeypatch):
    def shows():
        explainer.explain_many(TEXTS)
        return "2/2" in capsys.readouterr().err

    assert not shows()
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "ipykernel", tiny)
        assert shows()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert shows()
