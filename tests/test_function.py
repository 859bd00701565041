"""`Explainer.from_function`, against closed forms and a scikit-learn pipeline."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import transformers as hf
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from idg_lightning import Explainer, UserError, evaluate
from idg_lightning.explainers import Shap
from tests import tiny

LABELS = ["harmless", "insult"]
TEXT = "You are a  useless,\nignorant fool."


@pytest.fixture(scope="module")
def bag_of_words():
    rows = tiny.sample_rows()
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    return pipeline.fit([row["text"] for row in rows], [row["label"] for row in rows])


@pytest.mark.parametrize("method", ["interaction", Shap(output="log_odds")])
def test_a_linear_model_s_scores_are_its_weights(bag_of_words, method):
    explanation = Explainer.from_function(bag_of_words.predict_proba, LABELS, method).explain(TEXT, "insult")
    weights = dict(zip(bag_of_words[0].get_feature_names_out(), bag_of_words[1].coef_[0], strict=True))
    assert explanation.word_scores == pytest.approx(
        [weights.get(word.lower(), 0) for word in explanation.words], abs=1e-6
    )
    assert explanation.probability == pytest.approx(bag_of_words.predict_proba([TEXT])[0, 1], abs=1e-12)


def test_each_text_is_asked_for_once_in_capped_batches(bag_of_words):
    batches = []

    def predict(texts):
        batches.append(texts)
        return bag_of_words.predict_proba(texts).tolist()

    explainer = Explainer.from_function(predict, LABELS, batch_size=7)
    texts = [TEXT, "no no no no", TEXT]
    explainer.explain_many(texts)
    results = evaluate(explainer, texts, ["interaction", "shap", "random"])
    asked = Counter(text for batch in batches for text in batch)
    assert max(asked.values()) == 1 and max(map(len, batches)) == 7
    assert {TEXT, "", "You are a  useless,\nfool.", "no no"} <= set(asked)
    assert results.metrics["removal"] == "delete" and results.methods["shap"]["comprehensiveness"]["n"] == 3


def test_independent_labels_and_a_mask_token():
    def predict(texts):
        return expit([[3.0 * ("fool" in text) - 1, -2.0 - text.count("_")] for text in texts])

    explainer = Explainer.from_function(
        predict, ["rude", "spam"], Shap(output="log_odds"), activation="sigmoid", mask_token="_"
    )
    rude, spam = explainer.explain_many(["you fool"] * 2, [None, "spam"])
    assert rude.predicted == ["rude"] and rude.word_scores == pytest.approx([0, 3])
    assert spam.word_scores == pytest.approx([1, 1])
    one_column = Explainer.from_function(lambda texts: predict(texts)[:, 0], ["rude"])
    assert one_column.explain("hello").predicted == []


def test_exact_zeros_and_ones_give_finite_scores():
    explainer = Explainer.from_function(lambda texts: [["fool" not in t, "fool" in t] for t in texts], LABELS)
    you, fool = explainer.explain("you fool").word_scores
    assert you == 0 and 10 < fool < 100


@pytest.mark.parametrize(
    ("answer", "options", "message"),
    [
        ([0.4, 0.6], {"method": "ig"}, "IG needs the model's gradients"),
        ([0.4, 0.6], {"parser": "induced"}, "parser induced needs"),
        ([0.4, 0.6], {"removal": "mask"}, "needs a mask token"),
        ([0.4, 0.6], {"labels": None}, "Give labels"),
        ([0.4, 0.6], {"device": "cpu"}, "for Hugging Face models"),
        (0.6, {}, r"the shape \(1,\) for 1 texts and 2 labels"),
        ([np.nan, 0.6], {}, "For 'a fool' the function returned NaN"),
        ([-2.0, 3.0], {}, "not logits"),
        ([0.9, 0.8], {}, "activation='sigmoid'"),
        ("insult", {}, "predict_proba"),
    ],
)
def test_mistakes_name_their_cause(answer, options, message):
    with pytest.raises(UserError, match=message):
        Explainer.from_function(lambda texts: [answer] * len(texts), **{"labels": LABELS, **options}).explain("a fool")


def test_labels_in_another_order_than_scikit_learn_s_are_refused(bag_of_words):
    with pytest.raises(UserError, match="in that order"):
        Explainer.from_function(bag_of_words.predict_proba, LABELS[::-1])


def test_a_data_frame_s_columns_are_matched_by_name(bag_of_words):
    def predict(texts):
        return pd.DataFrame(bag_of_words.predict_proba(texts), columns=LABELS)

    assert Explainer.from_function(predict, LABELS[::-1]).explain(TEXT).predicted == bag_of_words.predict([TEXT])


def test_a_number_that_is_one_class_s_name_and_another_s_index_is_refused():
    stars = Explainer.from_function(lambda texts: [[0.3, 0.7]] * len(texts), [1, 2])
    assert stars.explain("fine", "1").probability == 0.3
    with pytest.raises(UserError, match="Give the name as a string"):
        evaluate(stars, ["fine"], target=[1])


def test_a_pipeline_is_the_model_that_it_holds(bert):
    pipeline = hf.pipeline("text-classification", model=bert[0], tokenizer=bert[1], device="cpu")
    expected = Explainer(*bert, "ig").explain(TEXT).word_scores
    for explainer in (Explainer.from_function(pipeline, method="ig"), Explainer(pipeline, method="ig")):
        assert explainer.explain(TEXT).word_scores == expected


def test_a_function_needs_neither_transformers_nor_lightning():
    code = (
        "import sys; from idg_lightning import Explainer;"
        "Explainer.from_function(lambda texts: [[0.5, 0.5]] * len(texts), ['a', 'b']).explain('hi there');"
        "print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "torch" in modules and not {"transformers", "lightning", "hydra"} & set(modules)
