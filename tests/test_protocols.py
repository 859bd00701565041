"""What a Trainer reports under each protocol, against plain model calls, scikit-learn and SciPy."""

import json
from itertools import groupby

import numpy as np
import pytest
import torch
from lightning import Trainer
from scipy import stats
from sklearn import metrics as sk

from idg_lightning.callbacks.evaluate import Evaluate
from idg_lightning.callbacks.explain import Explain
from idg_lightning.classifier import Classifier
from idg_lightning.data.corpus import Corpus, Post
from idg_lightning.data.module import PostDataModule
from idg_lightning.explainers import IDG, IG
from idg_lightning.text.parsers import RightBranching
from idg_lightning.text.words import Text
from tests import tiny

QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "accelerator": "cpu"}
CLASSES = ["negative", "positive"]
N_POSTS = 16


@pytest.fixture(scope="module")
def texts():
    """Of 4 to 19 words, so that five words are no fixed share of a text, and more than the shortest has."""
    generator = np.random.default_rng(0)
    words = sorted({word for row in tiny.sample_rows() for word in row["text"].lower().split() if word.isalpha()})
    return [generator.choice(words, 4 + index).tolist() for index in range(N_POSTS)]


@pytest.fixture(scope="module")
def classifier(texts):
    """Its bias is moved so that it predicts each class for half of the texts."""
    model, tokenizer = tiny.make_classifier(labels=CLASSES)
    log_odds = [np.diff(np.log(probabilities((model, tokenizer), words))) for words in texts]
    with torch.no_grad():
        model.classifier.bias[1] -= float(np.median(log_odds))
    return model, tokenizer


def probabilities(classifier, words):
    model, tokenizer = classifier
    with torch.no_grad():
        return model(**tokenizer(" ".join(words), return_tensors="pt")).logits.softmax(1)[0].numpy()


def run(folder, classifier, posts, method, protocol):
    """The run's metrics, and its stored explanations by post."""
    corpus = Corpus({"train": [], "val": [], "test": posts}, CLASSES)
    evaluate = Evaluate(protocol=protocol)
    trainer = Trainer(callbacks=[Explain(folder, {"mine": method}, RightBranching(), precision=32), evaluate], **QUIET)
    trainer.test(Classifier(*classifier), PostDataModule(corpus, classifier[1], batch_size=5), verbose=False)
    records = map(json.loads, (folder / "explanations" / "mine.jsonl").read_text().splitlines())
    return evaluate.metrics, {record["id"]: record for record in records}


@pytest.fixture(scope="module")
def marked_posts(classifier, texts):
    """Every third post is misclassified, and every fourth has no rationale."""
    generator = np.random.default_rng(0)
    posts = []
    for index, words in enumerate(texts):
        predicted = int(probabilities(classifier, words).argmax())
        rationale = generator.permutation([1.0, *generator.choice([0, 0, 0.5], len(words) - 1)])
        label = predicted if index % 3 else 1 - predicted
        posts.append(Post(f"p{index}", Text.join(words), label, tuple(rationale.tolist()) if index % 4 != 1 else None))
    return posts


@pytest.fixture(scope="module")
def hatexplain(tmp_path_factory, classifier, marked_posts):
    """The run's metrics, and each post that should count with its five highest-scoring words."""
    metrics, stored = run(tmp_path_factory.mktemp("run"), classifier, marked_posts, IG(), "hatexplain")
    counted = [post for post in marked_posts if post.rationale]
    return metrics, [(post, set(np.argsort(stored[post.id]["word_scores"])[-5:].tolist())) for post in counted]


def test_hatexplain_counts_every_post_with_a_rationale_right_or_wrong(hatexplain):
    metrics, _ = hatexplain
    assert metrics["classifier"]["accuracy"]["mean"] == pytest.approx(10 / 16)
    assert metrics["skipped"] == {"no rationale": 4}
    assert {score["n"] for score in metrics["methods"]["mine"].values()} == {12}


def test_the_thesis_counts_every_correct_post_marked_or_not(tmp_path, classifier, marked_posts):
    metrics, _ = run(tmp_path, classifier, marked_posts, IG(), "thesis")
    assert metrics["skipped"] == {"misclassified": 6}
    assert metrics["methods"]["mine"]["comprehensiveness"]["n"] == 10
    assert metrics["methods"]["mine"]["auprc"]["n"] == 7


@pytest.mark.parametrize(("name", "keeps_top"), [("comprehensiveness", False), ("sufficiency", True)])
def test_hatexplain_removes_or_keeps_the_top_five_words(hatexplain, classifier, name, keeps_top):
    metrics, selections = hatexplain
    falls = []
    for post, top in selections:
        masked = [word if (place in top) == keeps_top else "[PAD]" for place, word in enumerate(post.text.words)]
        before = probabilities(classifier, post.text.words)
        after = probabilities(classifier, masked)
        falls.append((before - after)[before.argmax()])
    assert metrics["methods"]["mine"][name]["mean"] == pytest.approx(np.mean(falls), abs=1e-5)


def test_hatexplain_s_token_f1_is_of_the_top_five_words(hatexplain):
    metrics, selections = hatexplain
    scores = []
    for post, top in selections:
        selected = [place in top for place in range(len(post.text))]
        scores.append(sk.f1_score(np.array(post.rationale) > 0, selected))
    assert metrics["methods"]["mine"]["token_f1"]["mean"] == pytest.approx(np.mean(scores))


def test_hatexplain_s_iou_f1_makes_each_top_word_a_span(hatexplain):
    metrics, selections = hatexplain
    precisions, recalls = [], []
    for post, top in selections:
        groups = groupby(enumerate(post.rationale), key=lambda pair: pair[1] > 0)
        gold = [{place for place, _ in group} for marked, group in groups if marked]
        # One word is at least half of its union with a run only if the run holds it and has at most two words.
        hits = sum(len(top & words) for words in gold if len(words) <= 2)
        precisions.append(hits / len(top))
        recalls.append(hits / len(gold))
    expected = stats.hmean([np.mean(precisions), np.mean(recalls)])
    assert metrics["methods"]["mine"]["iou_f1"]["mean"] == pytest.approx(expected)


def test_phrase_scores_are_turned_toward_the_positive_class(tmp_path, classifier, texts):
    generator = np.random.default_rng(0)
    trees = RightBranching().parse([Text.join(words) for words in texts], None)
    posts = []
    for index, (words, tree) in enumerate(zip(texts, trees, strict=True)):
        leanings = {span: float(generator.integers(-2, 3)) for span in tree.spans}
        label = int(probabilities(classifier, words).argmax())
        posts.append(Post(f"p{index}", Text.join(words), label, tree=tree, phrase_labels=leanings))
    metrics, stored = run(tmp_path, classifier, posts, IDG(), "thesis")
    assert sorted(record["label"] for record in stored.values()) == ["negative"] * 8 + ["positive"] * 8

    pairs = []
    for post in posts:
        toward_positive = {"positive": 1, "negative": -1}[stored[post.id]["label"]]
        for phrase in stored[post.id]["phrases"]:
            pairs.append((toward_positive * phrase["score"], post.phrase_labels[phrase["start"], phrase["end"]]))
    scores, labels = np.array(pairs).T
    ours = metrics["methods"]["mine"]
    assert ours["phrase_spearman"]["mean"] == pytest.approx(stats.spearmanr(scores, labels).statistic, abs=1e-4)
    polar = labels != 0
    accuracy = sk.accuracy_score(np.sign(labels[polar]), np.sign(scores[polar]))
    assert ours["phrase_sign_accuracy"]["mean"] == pytest.approx(accuracy)
