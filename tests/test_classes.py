"""Classes and decisions, through each interface, against transformers and scikit-learn."""

import json

import numpy as np
import pytest
import transformers as hf
from lightning import Trainer
from sklearn import metrics as sk

from idg_lightning import Explainer, UserError, evaluate
from idg_lightning.callbacks.evaluate import Evaluate
from idg_lightning.callbacks.explain import Explain
from idg_lightning.classes import NO_OUTPUT, DataClasses, HeadOptions, make_head
from idg_lightning.classifier import Classifier
from idg_lightning.data import files
from idg_lightning.data.module import PostDataModule
from idg_lightning.explainers import IG
from idg_lightning.text.parsers import Flat
from tests import tiny

TEXTS = [row["text"] for row in tiny.sample_rows()[:24]]
JIGSAW = ("toxic", "threat", "insult")


def matched(outputs, names, sigmoid=False, stated_order=False, positive=None, **options):
    data = DataClasses(tuple(names), (1,) * len(names), stated_order, positive)
    return make_head(outputs, "sigmoid" if sigmoid else "softmax", HeadOptions(**options), data)


def between(values, rank):
    """A threshold that no value is near, with `rank` of them below it."""
    return float(np.sort(np.ravel(values))[rank - 1 : rank + 1].mean())


def metrics_in_a_trainer(parts, path, folder, target=None, columns=None, **options):
    callbacks = [Explain(folder, {"ig": IG()}, Flat(), target=target), evaluate := Evaluate()]
    data = PostDataModule(files.load(path, columns), parts[1])
    Trainer(callbacks=callbacks, **tiny.QUIET).test(Classifier(*parts, **options), data, verbose=False)
    return evaluate.metrics


@pytest.mark.parametrize(
    ("outputs", "names", "options", "meaning"),
    [
        (["hateful"], ["hateful", "non-hateful"], {}, "hateful"),
        (["hateful"], ["hateful", "non-hateful"], {"positive_output": "hateful"}, "hateful"),
        (["safe"], ["safe", "unsafe"], {"positive": "unsafe"}, "safe"),
        (["toxic"], ["hate", "normal"], {}, "hate"),
        (["not_toxic"], ["hate", "normal"], {}, "normal"),
        (["toxic"], ["0", "1"], {"stated_order": True}, "1"),
        (["toxic"], ["1"], {}, "1"),
        (["acceptable"], ["hate", "normal"], {}, "normal"),
        (["LABEL_0"], ["cat", "dog"], {"positive": "cat"}, "cat"),
        (JIGSAW, ["clean", "threat"], {}, "threat"),
        (JIGSAW, ["harmless", "insult"], {"positive_output": "toxic"}, "insult"),
    ],
)
def test_which_class_a_sigmoid_means(outputs, names, options, meaning):
    head = matched(outputs, names, sigmoid=True, **options)
    assert [name for name, column in zip(head.data_names, head.columns, strict=False) if column != NO_OUTPUT] == [
        meaning
    ]
    assert len(set(head.labels)) == len(head.labels)


@pytest.mark.parametrize(
    ("outputs", "names", "options", "cure"),
    [
        (["LABEL_0"], ["cat", "dog"], {"sigmoid": True}, "data.positive"),
        (["negative"], ["hate", "normal"], {"sigmoid": True}, "data.positive"),
        (JIGSAW, ["hate", "toxic"], {"sigmoid": True}, "model.positive"),
        (["toxic"], ["hate", "normal"], {"sigmoid": True, "positive": "normal"}, "model.labels"),
        (JIGSAW, ["0", "1"], {"sigmoid": True, "stated_order": True}, "model.positive"),
        (["LABEL_0", "LABEL_1"], ["hate", "normal"], {}, "model.labels"),
        (["a", "b", "c"], [], {"threshold": 0.8}, "takes no threshold"),
        (
            ["hate", "normal"],
            ["hate", "normal"],
            {"threshold": 0.8, "stated_order": True},
            "Name the class that it is for",
        ),
        (["a", "b"], [], {"threshold": 80}, "between 0 and 1"),
    ],
)
def test_what_is_ambiguous_is_refused(outputs, names, options, cure):
    with pytest.raises(UserError, match=cure):
        matched(outputs, names, **options)


def test_the_positive_class_follows_the_user_then_a_stated_order_then_the_model_then_rarity():
    def positive(**options):
        head = matched(["b", "a"], ["a", "b"], **options)
        return head.labels[head.positive]

    assert (positive(stated_order=True, positive="a"), positive(stated_order=True), positive()) == ("a", "b", "a")
    assert matched(["hate", "normal"], ["hate", "normal"]).positive == 0
    assert DataClasses(("hate", "normal"), (10, 90), False).order_for_new_head() == ("normal", "hate")
    assert DataClasses(("hate", "normal"), (51, 49), False).order_for_new_head() == ("normal", "hate")
    assert DataClasses(("ham", "spam"), (90, 10), False).order_for_new_head() == ("ham", "spam")


@pytest.mark.parametrize("outputs", [("normal", "hate"), ("hate",)])
def test_every_interface_reads_the_same_file_alike(outputs, study, explain, tmp_path):
    """The labels are the model's own decisions but for one missed hate, so any inversion shows."""
    folder = tiny.save_classifier(tmp_path / "model", labels=outputs)
    logits = tiny.own_logits(folder, TEXTS)
    hate = (logits.sigmoid() if len(outputs) == 1 else logits.softmax(1))[:, -1].numpy()
    threshold = between(hate, 20)
    labels = np.where((hate >= threshold) | (hate == hate.min()), "hate", "normal")
    path = tiny.write_rows(tmp_path / "posts.csv", ["text", "label"], zip(TEXTS, labels, strict=True))
    explainer = Explainer.from_pretrained(folder, "ig", threshold=threshold)
    parts = hf.AutoModelForSequenceClassification.from_pretrained(folder), hf.AutoTokenizer.from_pretrained(folder)
    overrides = f"data.path={path}", f"model.name={folder}", "train=false", f"model.threshold={threshold}"
    run = study(tmp_path / "study", *overrides, "explainer=ig").succeeded()

    for metrics in (
        run.metrics,
        metrics_in_a_trainer(parts, path, tmp_path / "trainer", threshold=threshold),
        evaluate(explainer, TEXTS, labels=labels).metrics,
    ):
        scores = {name: one["mean"] for name, one in metrics["classifier"].items()}
        assert (metrics["positive"], metrics["skipped"]) == ("hate", {"misclassified": 1})
        assert (scores["accuracy"], scores["precision"], scores["recall"]) == pytest.approx((23 / 24, 1, 4 / 5))
        assert metrics["per_class"]["test"]["normal"]["precision"]["mean"] == pytest.approx(19 / 20)
    assert "AUROC of hate" in run.output

    options = "--method", "ig", "--threshold", threshold, "--output", tmp_path / "command"
    assert explain("--input", path, *options, model=folder)[0] == 0
    stored = [json.loads(line) for line in (tmp_path / "command/predictions/test.jsonl").read_text().splitlines()]
    assert [(one["label"], one["predicted"]) for one in stored] == [
        (one["label"], one["predicted"]) for one in run.lines("predictions/test")
    ]
    assert ["hate" in one["predicted"] for one in stored] == (hate >= threshold).tolist()


def test_sigmoids_predict_none_one_or_more():
    parts = tiny.make_classifier(labels=JIGSAW, problem_type=tiny.MULTI_LABEL, initializer_range=0.3)
    probabilities = tiny.own_logits(parts, TEXTS).sigmoid().numpy()
    threshold = between(probabilities, 45)
    explanations = Explainer(*parts, "random", threshold=threshold).explain_many(TEXTS)
    expected = [[JIGSAW[index] for index in np.argsort(-row) if row[index] >= threshold] for row in probabilities]
    assert [e.predicted for e in explanations] == expected and {0, 1, 2} <= set(map(len, expected))
    assert [e.label for e in explanations] == [JIGSAW[row.argmax()] for row in probabilities]
    assert "decides for no class" in explanations[expected.index([])].to_html()


def test_jigsaw_s_layout_equals_scikit_learn(tmp_path):
    parts = tiny.make_classifier(labels=JIGSAW, problem_type=tiny.MULTI_LABEL, initializer_range=0.3)
    probabilities = tiny.own_logits(parts, TEXTS).sigmoid().numpy()[:, [0, 2]]
    true = np.random.default_rng(0).integers(2, size=probabilities.shape)
    rows = [(text, insult, toxic, 1) for text, (toxic, insult) in zip(TEXTS, true, strict=True)]
    path = tiny.write_rows(tmp_path / "posts.csv", ["comment_text", "insult", "toxic", "reviewed"], rows)
    metrics = metrics_in_a_trainer(parts, path, tmp_path / "run")
    assert metrics["positive"] is None and list(metrics["per_class"]["test"]) == ["toxic", "insult"]
    assert {name: metrics["classifier"][name]["mean"] for name in ("accuracy", "f1", "auroc")} == pytest.approx(
        {
            "accuracy": sk.accuracy_score(true, probabilities >= 0.5),
            "f1": sk.f1_score(true, probabilities >= 0.5, average="macro"),
            "auroc": sk.roc_auc_score(true, probabilities),
        }
    )


def test_the_activation_is_a_pipeline_s_unless_overruled():
    def probability(config, **options):
        return (
            Explainer(*tiny.make_classifier(labels=JIGSAW, **config), "random", **options).explain("a", 2).probability
        )

    model, tokenizer = tiny.make_classifier(labels=JIGSAW)
    theirs = {}
    for function in (None, "sigmoid"):
        pipeline = hf.pipeline("text-classification", model=model, tokenizer=tokenizer, function_to_apply=function)
        theirs[function] = next(one["score"] for one in pipeline("a", top_k=None) if one["label"] == "insult")
        assert Explainer(pipeline, method="ig").explain("a", 2).probability == pytest.approx(theirs[function], abs=1e-6)
    assert probability({}) == pytest.approx(theirs[None], abs=1e-6)
    assert probability({}, activation="sigmoid") == pytest.approx(theirs["sigmoid"], abs=1e-6)
    assert probability({"function_to_apply": "sigmoid"}) == pytest.approx(theirs["sigmoid"], abs=1e-6)
    assert probability({"problem_type": tiny.MULTI_LABEL}, activation="softmax") == pytest.approx(
        theirs[None], abs=1e-6
    )


@pytest.mark.parametrize("task", ["TokenClassification", "QuestionAnswering", "MaskedLM"])
def test_a_model_that_does_not_classify_a_sequence_is_refused(task, tmp_path):
    classifier, tokenizer = tiny.make_classifier("distilbert")
    model = getattr(hf, f"AutoModelFor{task}").from_config(classifier.config)
    with pytest.raises(UserError, match="does not classify a whole text"):
        Explainer(model, tokenizer, "ig")
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(UserError, match=r"does not classify a whole text|untrained head"):
        Explainer.from_pretrained(tmp_path, "ig")


def test_a_target_may_differ_by_text(bert, explain, tmp_path):
    targets = ["insult", "harmless"] * 2
    assert [e.label for e in Explainer(*bert, "ig").explain_many(TEXTS[:4], ["insult", 0, 1, "HARMLESS"])] == targets
    path = tiny.write_rows(tmp_path / "posts.csv", ["text", "label"], zip(TEXTS, [1, 0, 1, 0], strict=False))
    _, out, _ = explain("--input", path, "--target-column", "label", "--method", "ig", "--json")
    assert [json.loads(line)["label"] for line in out.splitlines()] == targets


def test_metrics_follow_the_target(study, bert, tmp_path):
    """Faithfulness is of the target's probability."""
    rows = [row for row in tiny.sample_rows() if row["split"] == "test"][:12]
    predicted = tiny.own_logits(bert, [row["text"] for row in rows]).argmax(1)
    other = ("harmless", "insult")[1 - int(predicted.mode().values)]
    run = study(tmp_path / "run", "train=false", "explainer=[ig,random]", f"explain.target={other}").succeeded()
    assert {one["label"] for one in run.lines("explanations/ig")} == set(run.metrics["by_class"]) == {other}
    scores = {name: own["comprehensiveness"]["mean"] for name, own in run.metrics["methods"].items()}
    assert scores["ig"] > scores["random"]


@pytest.mark.parametrize(("labels", "target"), [(None, None), (None, "harmless"), (["insult"], "harmless")])
def test_a_rationale_for_the_opposite_class_is_not_held_against_a_method(labels, target):
    strength = 0.9 if labels else 0.3  # without a label, the model misses the insult

    def predict(texts):
        return [[1 - strength, strength] if "fool" in text else [0.99, 0.01] for text in texts]

    explainer = Explainer.from_function(predict, ["harmless", "insult"])
    results = evaluate(explainer, ["you are a fool"], labels=labels, rationales=["fool"], target=target)
    assert results.explanations["interaction"][0].label == "harmless"
    assert results.methods["interaction"]["auprc"]["mean"] == 1


def test_scores_from_elsewhere_keep_their_class_beside_labels():
    explainer = Explainer(*tiny.make_classifier(labels=("toxic",)), "ig", threshold=0.99)
    scores = {"same": [e.word_scores for e in explainer.explain_many(TEXTS[:4])]}
    methods = evaluate(explainer, TEXTS[:4], ["ig"], scores, labels=[0, 0, 0, 1]).methods
    assert methods["same"]["comprehensiveness"] == pytest.approx(methods["ig"]["comprehensiveness"], abs=1e-4)


@pytest.mark.parametrize("threshold", [0.35, 0.45, 0.75, 0.9, 0.95])
def test_a_probability_at_the_threshold_is_predicted(threshold):
    for labels, row in ((["rude"], [threshold]), (["fine", "rude"], [1 - threshold, threshold])):
        explainer = Explainer.from_function(lambda texts, row=row: [row] * len(texts), labels, threshold=threshold)
        assert explainer.explain("hi").predicted == ["rude"]
