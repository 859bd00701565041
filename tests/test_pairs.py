"""Pairs of texts, regression heads, and tokens that cover several words."""

import json

import numpy as np
import pytest
import torch
import transformers as hf
from tokenizers import Tokenizer, models

from idg_lightning import Explainer, Explanation, UserError, evaluate
from tests import tiny
from tests.test_offsets import make_bertweet_tokenizer

PAIR = ("are you a fool?", "No. You are kind.")


def own_logits(parts, *texts, **options):
    with torch.no_grad():
        return parts[0](**parts[1](*texts, return_tensors="pt", **options)).logits[0]


def log_odds(parts, *texts):
    return own_logits(parts, *texts).diff().item()


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2"])
def test_a_pair_is_the_model_s_own_under_one_root(family, tmp_path):
    parts = tiny.make_classifier(family)
    e = Explainer(*parts, parser="induced").explain(PAIR, 1)
    assert e.probability == pytest.approx(own_logits(parts, *PAIR).softmax(0)[1].item(), abs=1e-5)
    assert tuple(p.text for p, parent in zip(e.phrases, e.tree.parents, strict=True) if parent == 0) == PAIR
    assert all(e.word_scores) and "\n‖ <span" in e.to_html().replace("<u>", "")
    e.save(tmp_path / "e.json")
    assert Explanation.load(tmp_path / "e.json") == e


@pytest.mark.parametrize("fixed", ["first", "second"])
def test_a_fixed_side_is_never_removed(bert, fixed):
    e = Explainer(*bert, "interaction", "right", fixed=fixed, precision=32).explain(PAIR, 1)
    free, alone = (PAIR[1], (PAIR[0], "")) if fixed == "first" else (PAIR[0], ("", PAIR[1]))
    assert e.phrases[0].text == free and "Held fixed" in e.to_html()
    nothing = bert[0](**bert[1]([alone[0]], [alone[1]], return_tensors="pt")).logits[0].diff().item()
    assert e.phrases[0].score == pytest.approx(log_odds(bert, *PAIR) - nothing, abs=1e-4)


def test_a_long_pair_is_cut_as_its_tokenizer_cuts_it(bert):
    pair = ("you fool " * 30, "so kind " * 20)
    with pytest.warns(UserWarning, match="was cut"):
        e = Explainer(*bert, "ig", max_length=23).explain(pair, 1)
    assert e.probability == pytest.approx(
        own_logits(bert, *pair, truncation=True, max_length=23).softmax(0)[1].item(), abs=1e-5
    )
    assert np.flatnonzero(e.word_scores).tolist() == [*range(10), *range(60, 70)]
    assert "Not seen by the model (80 words)" in e.to_html()


def test_a_function_gets_pairs_as_tuples():
    def predict(pairs):
        return [[0.1, 0.9] if "fool" in first and "No" in second else [0.9, 0.1] for first, second in pairs]

    e = Explainer.from_function(predict, ["a", "b"]).explain(PAIR)
    assert [word for word, score in zip(e.words, e.word_scores, strict=True) if score] == ["fool", "No"]


def test_pairs_are_learned_explained_and_evaluated_from_a_file(study, explain, tmp_path):
    """The label follows from the second text alone."""
    firsts = [row["text"] for row in tiny.sample_rows()[:60]]
    rows = [
        (text, ("so kind", "a fool")[i % 2], ("harmless", "insult")[i % 2], ("kind", "fool")[i % 2])
        for i, text in enumerate(firsts)
    ]
    path = tiny.write_rows(tmp_path / "pairs.csv", ["text", "text_pair", "label", "rationale"], rows)
    run = study(
        tmp_path / "run", f"data.path={path}", "trainer.max_epochs=12", "model.patience=12", "explain.fixed=first"
    )
    assert run.succeeded().metrics["classifier"]["accuracy"]["mean"] == 1
    assert {len(one["words"]) for one in run.lines("explanations/ig")} == {2}
    assert run.metrics["methods"]["ig"]["auprc"]["n"] == 6

    folder = run.folder / "model"
    parts = hf.AutoModelForSequenceClassification.from_pretrained(folder), hf.AutoTokenizer.from_pretrained(folder)
    options = "--method", "random", "--json", "--target", "insult"
    for arguments in (["--input", path], [rows[0][0], "--pair", rows[0][1]]):
        first = json.loads(explain(*arguments, *options, model=folder)[1].splitlines()[0])
        assert first["probability"] == pytest.approx(own_logits(parts, *rows[0][:2]).softmax(0)[1].item(), abs=1e-5)
    pairs, labels = [row[:2] for row in rows[:4]], [row[2] for row in rows[:4]]
    assert evaluate(folder, pairs, ["random"], labels=labels).metrics["classifier"]["accuracy"]["mean"] == 1


@pytest.mark.parametrize(("config", "options"), [({"problem_type": "regression"}, {}), ({}, {"activation": "none"})])
def test_a_score_is_explained_in_its_own_units(config, options):
    parts = tiny.make_classifier(labels=["LABEL_0"], **config)
    score, masked = (own_logits(parts, text).item() for text in ("you fool", "[MASK] [MASK]"))
    for method, own in (("ig", {"baseline": "mask", "tolerance": 1e-4}), ("shap", {})):
        e = Explainer(*parts, method, precision=32, **options, **own).explain("you fool")
        assert (e.label, e.probability, e.predicted) == ("score", None, [])
        assert (e.output, sum(e.word_scores)) == pytest.approx((score, score - masked), abs=1e-4)
    assert f"score = {score:.4g}" in e.to_html()
    with pytest.raises(UserError, match="takes no threshold"):
        Explainer(*parts, "ig", threshold=0.5, **options)


def test_a_regression_head_in_the_study_and_the_command(study, explain, tmp_path):
    folder = tiny.save_classifier(tmp_path / "model", labels=["reward"], problem_type="regression")
    run = study(tmp_path / "run", f"model.name={folder}", "train=false", "callbacks.report.figures=true").succeeded()
    stored = run.lines("explanations/ig")
    assert [one["output"] for one in stored] == pytest.approx(
        tiny.own_logits(folder, [one["text"] for one in stored])[:, 0], abs=1e-5
    )
    scores = {name: own["comprehensiveness"]["mean"] for name, own in run.metrics["methods"].items()}
    assert scores["ig"] > scores["random"] and run.metrics["classifier"] == {}
    assert explain("you fool", "--method", "ig", model=folder)[1].startswith("The model gives reward = ")


@pytest.mark.parametrize("labels", [("0.07", "0.5"), ("1", "5")])
def test_a_regression_head_is_explained_as_it_is_whatever_the_file_s_labels(study, explain, tmp_path, labels):
    folder = tiny.save_classifier(tmp_path / "model", labels=["reward"], problem_type="regression")
    texts = [row["text"] for row in tiny.sample_rows()[:2]]
    file = tiny.write_rows(tmp_path / "scores.csv", ["text", "label"], zip(texts, labels, strict=True))
    code, out, _ = explain("--input", file, "--method", "random", model=folder)
    assert code == 0 and out.count("reward = ") == 2
    run = study(tmp_path / "run", f"model.name={folder}", f"data.path={file}", "explainer=random").succeeded()
    outputs = [one["output"] for one in run.lines("explanations/random")]
    assert outputs == pytest.approx(tiny.own_logits(folder, texts)[:, 0], abs=1e-5)


def test_no_phrase_ends_inside_a_token():
    pieces = ["<unk>", "<pad>", "我", "不喜欢", "电影", "。"]
    core = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>")
    explainer = Explainer(tiny.make_classifier()[0], tokenizer, parser="induced")
    text = "我不喜欢电影。"
    for tree in (None, "(S (X 我 不) (X 喜 欢 (X 电 影)) 。)"):
        e = explainer.explain(text, tree=tree)
        assert e.words == pieces[2:] and all(e.word_scores)
    results = evaluate(explainer, [text], [], {"mine": [[0, 1, 0, 0]]}, rationales=[[[2, 4]]], target=1)
    assert results.methods["mine"]["auprc"]["mean"] == 1


def test_bertweet_s_slow_tokenizer(tmp_path):
    tokenizer = make_bertweet_tokenizer(tmp_path, normalization=True)
    model, _ = tiny.make_classifier("roberta", vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id)
    explainer = Explainer(model, tokenizer, "occlusion", "induced", removal="delete", precision=32)
    e = explainer.explain("@somebody you are a fool", 1)
    whole = log_odds((model, tokenizer), e.text)
    dropped = [log_odds((model, tokenizer), " ".join(e.words[:i] + e.words[i + 1 :])) for i in range(5)]
    assert not tokenizer.is_fast and e.word_scores == pytest.approx(whole - np.array(dropped), abs=1e-4)
    pair = explainer.explain(PAIR, 1)
    assert pair.probability == pytest.approx(own_logits((model, tokenizer), *PAIR).softmax(0)[1].item(), abs=1e-5)
    assert all(pair.word_scores)
