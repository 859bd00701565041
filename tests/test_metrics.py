"""Against worked examples, scikit-learn and SciPy."""

import pickle
from dataclasses import replace
from functools import partial
from itertools import groupby, islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

from idg_lightning import Explanation, Phrase
from idg_lightning.data.corpus import Post
from idg_lightning.evaluation.protocol import EvaluationProtocol
from idg_lightning.evaluation.scores import MethodScores
from idg_lightning.metrics.bias import bias_aucs
from idg_lightning.metrics.bootstrap import PerPost, intervals, post_counts
from idg_lightning.metrics.classification import Decisions, classification_curves, classification_scores
from idg_lightning.metrics.faithfulness import THRESHOLDS, Faithfulness
from idg_lightning.metrics.levels import HighOrder
from idg_lightning.metrics.phrases import KnownAnswers, PhraseAgreement, beyond_parts
from idg_lightning.metrics.plausibility import Plausibility, agreement
from idg_lightning.metrics.spans import SpanOverlap, select_spans
from idg_lightning.text.tree import Tree
from idg_lightning.text.words import Text


def computed(metric, *posts):
    for post in posts:
        metric.update(*post)
    return {name: value.item() for name, value in metric.compute().items()}


def additive(*weights):
    return lambda masks: masks @ np.array(weights)


def explanation_of(word_scores):
    nodes = [Phrase(a, b, "", 0, sum(word_scores[a:b])) for a, b in Tree.over(len(word_scores)).spans]
    n = len(word_scores)
    return Explanation("", ["w"] * n, [(0, 0)] * n, n, "b", 0.9, list(word_scores), nodes, "m", {"hierarchical": False})


@given(
    st.lists(st.tuples(st.integers(-3, 3), st.booleans()), min_size=1).filter(lambda words: any(g for _, g in words))
)
def test_auprc_equals_scikit_learn(words):
    scores, gold = np.array(words, float).T
    precision, recall, _ = sk.precision_recall_curve(gold, scores)
    assert computed(Plausibility(), (scores, gold / 3))["auprc"] == pytest.approx(sk.auc(recall, precision))


def test_agreement_includes_ties_on_both_sides():
    scores, rationale = np.array([0.5, -0.9, 0.2, 0.2]), np.array([1, 0.5, 0.5, 0])
    assert agreement(scores, rationale, 1) == 1
    assert agreement(scores, rationale, 2) == (1 + 0.5 + 1 + 0.5) / 4  # {0, 2, 3} against {0, 1, 2}
    assert agreement(scores, rationale, 15) == 1


def test_faithfulness_worked_example():
    # Shares are 1/2, 1/4 and -1/4: the first two words are selected up to 1/4, the first alone up to 1/2.
    scores = computed(Faithfulness(), (np.array([2.0, 1.0, -1.0]), additive(0.4, 0.2, 0.1)))
    assert scores["aucpc"] == pytest.approx(0.6 / 4 + 0.4 / 4, abs=0.003)
    assert scores["aospc"] == pytest.approx(1 - (0.1 / 4 + 0.3 / 4 + 0.7 / 2), abs=0.003)
    assert scores["comprehensiveness"] == pytest.approx((4 * 0.4 + 0.6) / 5)
    assert scores["sufficiency"] == pytest.approx((4 * 0.3 + 0.1) / 5)


def test_scores_of_zero_select_nothing():
    assert computed(Faithfulness(), (np.zeros(2), additive(0.4, 0.2)))["aucpc"] == 0


def test_high_order_worked_example():
    def area(*shares_and_drops):
        return np.trapezoid(sum(drop * (share >= THRESHOLDS) for share, drop in shares_and_drops), THRESHOLDS)

    # Nodes: root, a, (b c), b, c; and root, a, b.
    deep = Tree.over(3, [(1, 3)]), np.array([1, 0.4, 0.6, 0.3, 0.1]), additive(0.3, 0.2, 0.1)
    flat = Tree.over(2), np.array([1, 0.75, 0.25]), additive(0.5, 0.1)
    words = (area((0.5, 0.3), (0.375, 0.2), (0.125, 0.1)) + area((0.75, 0.5), (0.25, 0.1))) / 2
    phrases = area((0.4, 0.3), (0.6, 0.3))
    weights = 2 / np.mean([1 / 3, 1 / 2]), 1 / (2 / 3)
    assert computed(HighOrder(), deep, flat)["aucpc_ho"] == pytest.approx(np.average([words, phrases], weights=weights))


def test_span_overlap_worked_example():
    gold = np.array([1, 1, 0, 0, 1, 0.5, 0.5, 0])
    scores = computed(SpanOverlap(), ([(0, 1), (3, 5), (7, 8)], gold), ([], gold))
    assert scores["token_f1"] == pytest.approx(sk.f1_score(gold > 0, [1, 0, 0, 1, 1, 0, 0, 1]) / 2)
    assert scores["iou_f1"] == pytest.approx(stats.hmean([1 / 3, 1 / 2 / 2]))


def iou_f1_by_definition(posts):
    """On sets of words: a span is a hit where its IOU with some run of marked words is at least a half."""
    precisions, recalls = [], []
    for spans, rationale in posts:
        groups = groupby(range(len(rationale)), key=lambda word: rationale[word] > 0)
        gold = [set(words) for marked, words in groups if marked]
        selected = [set(range(*span)) for span in spans]
        hits = sum(max(len(words & run) / len(words | run) for run in gold) >= 0.5 for words in selected)
        recalls.append(hits / len(gold))
        if selected:
            precisions.append(hits / len(selected))
    return stats.hmean([np.mean(precisions), np.mean(recalls)]) if precisions else 0


def test_iou_f1_leaves_posts_with_no_span_out_of_the_mean_precision():
    generator = np.random.default_rng(0)
    posts = []
    for index in range(20):
        edges = np.sort(generator.choice(13, 2 * (index % 4), replace=False))
        posts.append((edges.reshape(-1, 2).tolist(), generator.permutation([0] * 6 + [0.5, 1] * 3)))
    metric = SpanOverlap()
    assert computed(metric, *posts)["iou_f1"] == pytest.approx(iou_f1_by_definition(posts))
    for counts, resampled in islice(zip(post_counts(20), metric.resample()["iou_f1"], strict=True), 5):
        drawn = [posts[index] for index in np.repeat(range(20), counts.astype(int))]
        assert resampled == pytest.approx(iou_f1_by_definition(drawn))
    assert computed(SpanOverlap(), ([], np.ones(3))) == {"token_f1": 0, "iou_f1": 0}


def test_spans_follow_the_tree():
    scores = np.array([1.0, 0.2, 0.9, -0.5])
    assert select_spans(Tree.over(4), scores, 0.25, 0.1) == [(0, 1), (2, 3)]
    assert select_spans(Tree.over(4), -np.abs(scores)) == []


def test_phrase_agreement_equals_scipy():
    generator = np.random.default_rng(0)
    labels = generator.integers(-2, 3, 60).astype(float)
    scores = labels + generator.normal(size=60) * 2
    ours = computed(PhraseAgreement(), *zip(np.split(scores, [7, 30]), np.split(labels, [7, 30]), strict=True))
    assert ours["phrase_spearman"] == pytest.approx(stats.spearmanr(scores, labels).statistic)
    assert ours["phrase_sign_accuracy"] == pytest.approx(np.mean((scores * labels)[labels != 0] > 0))


def test_what_a_phrase_adds_beyond_its_parts():
    tree = Tree.over(3, [(1, 3)])  # root, a, (b c), b, c
    scores = np.array([0.6, 0.3, 0.3, 0.1, 0.2])  # sums of the words', but for rounding
    values = np.array([1, 0.2, 0.7, 0.1, 0.3])
    interactions = np.array([-1, 0, 2, 0, 0])
    assert beyond_parts(tree, scores, values, None, hierarchical=False).tolist() == [0] * 5
    assert beyond_parts(tree, scores, values, None, hierarchical=True) == pytest.approx([0.1, 0, 0.3, 0, 0])
    assert beyond_parts(tree, scores, values, interactions, hierarchical=True).tolist() == [-1, 0, 2, 0, 0]


def test_known_answers():
    tree = Tree.over(4, [(1, 3), (0, 3)])
    planted = np.array([0, 1, 1, 0])

    def post(word_scores, surplus):
        return tree, np.array(word_scores), np.array([surplus.get(span, 0) for span in tree.spans]), planted

    posts = [
        post([0.1, 0.9, -0.5, 0.0], {(1, 3): -2.0, (0, 3): 1.0}),
        post([0.6, 0.9, -0.5, 0.0], {(1, 3): 0.5, (0, 3): 1.0}),
        post([0.1, 0.9, 0.5, 0.0], {}),
    ]
    expected = {"pair_words_found": 2 / 3, "pair_interaction_found": 1 / 3}
    assert computed(KnownAnswers("pair"), *posts) == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_classifier_scores_equal_scikit_learn(n_classes):
    generator = np.random.default_rng(0)
    probabilities, labels = (
        generator.dirichlet(np.ones(n_classes), 20).repeat(3, 0),
        generator.integers(n_classes, size=60),
    )
    predicted, average = probabilities.argmax(1), "binary" if n_classes == 2 else "macro"
    expected = {
        "accuracy": sk.accuracy_score(labels, predicted),
        "precision": sk.precision_score(labels, predicted, average=average),
        "recall": sk.recall_score(labels, predicted, average=average),
        "f1": sk.f1_score(labels, predicted, average=average),
        "macro_f1": sk.f1_score(labels, predicted, average="macro"),
        "auroc": sk.roc_auc_score(labels, probabilities[:, 1] if n_classes == 2 else probabilities, multi_class="ovr"),
    }
    one_hot = np.eye(n_classes, dtype=bool)
    decisions = Decisions(probabilities, one_hot[predicted], one_hot[labels], np.ones((60, n_classes), bool))
    positive = 1 if n_classes == 2 else None
    overall, by_class = classification_scores(decisions, positive, [np.ones(60)])
    assert {name: one[0] for name, one in overall.items()} == pytest.approx(expected)
    theirs = sk.precision_recall_fscore_support(labels, predicted)[:3]
    assert np.vstack([by_class[name] for name in ("precision", "recall", "f1")]) == pytest.approx(np.array(theirs))
    assert classification_curves(decisions, positive)["confusion"] == sk.confusion_matrix(labels, predicted).tolist()


def test_bias_aucs_equal_scikit_learn_against_the_posts_that_name_another_community():
    generator = np.random.default_rng(0)
    toxic = generator.random(150) > 0.5
    toxicity = (generator.random(150) + 0.3 * toxic).round(1)
    communities = [[name for name in "abc" if generator.random() < 0.3] for _ in toxic]
    areas = bias_aucs(toxicity, toxic, communities)

    def area(toxic_from, normal_from):
        posts = [post for post in toxic_from if toxic[post]] + [post for post in normal_from if not toxic[post]]
        return sk.roc_auc_score(toxic[posts], toxicity[posts])

    expected = {}
    for name in "abc":
        own = [post for post, names in enumerate(communities) if name in names]
        others = [post for post, names in enumerate(communities) if names and name not in names]
        expected[name] = {"subgroup": area(own, own), "bpsn": area(others, own), "bnsp": area(own, others)}
    expected["overall"] = {kind: stats.pmean([expected[name][kind] for name in "abc"], -5) for kind in expected["a"]}
    for name, kinds in expected.items():
        assert {kind: values[0] for kind, values in areas[name].items()} == pytest.approx(kinds)


def test_a_lone_community_has_no_background():
    areas = bias_aucs(np.array([0.9, 0.2, 0.8, 0.1]), np.array([True, False, True, False]), [["a"], ["a"], [], []])
    assert list(intervals(areas["a"], 2)) == list(intervals(areas["overall"], 2)) == ["subgroup"]


def test_intervals_equal_scipy_s():
    class Mean(PerPost):
        names = ("mean",)

        def update(self, value):
            self.add([value])

    values, metric = np.random.default_rng(0).exponential(size=200), Mean()
    computed(metric, *values[:, None])
    theirs = stats.bootstrap([values], np.mean, method="percentile", random_state=0).confidence_interval
    ours = intervals(metric.resample(), 200)["mean"]
    assert ours == pytest.approx({"mean": values.mean(), "low": theirs.low, "high": theirs.high, "n": 200}, abs=0.02)


def random_updates(n_words):
    """For each kind of metric, the arguments of `update` for one post."""
    generator = np.random.default_rng(n_words)
    scores = generator.normal(size=n_words)
    rationale = generator.permutation([1, 1] + [0] * (n_words - 2))
    tree = Tree.over(n_words, [(start, n_words) for start in range(n_words)])
    values = generator.random(len(tree.spans))
    probability = additive(*generator.dirichlet(np.ones(n_words)))
    return {
        Faithfulness: (scores, probability),
        HighOrder: (tree, values, probability),
        Plausibility: (scores, rationale),
        SpanOverlap: (select_spans(tree, scores), rationale),
        PhraseAgreement: (scores, rationale),
        KnownAnswers: (tree, scores, values, rationale),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", random_updates(2))
def test_ranks_merged_and_reordered_equal_one_metric(kind):
    make = partial(kind, "pair") if kind is KnownAnswers else kind
    posts = [random_updates(n_words)[kind] for n_words in range(2, 9)]
    whole = make()
    expected = computed(whole, *posts)

    shares = [[4, 0, 5], [], [6, 1, 3, 2]]
    merged = make()
    for share in shares:
        rank = make()
        for index in share:
            rank.update(*posts[index])
        merged.merge_state(pickle.loads(pickle.dumps(rank)))
        so_far = computed(merged)  # no result may be kept from before a merge
    assert so_far == pytest.approx(expected)
    assert merged.n_posts == len(posts)

    merged.reorder(np.argsort([index for share in shares for index in share]))
    np.testing.assert_equal(merged.resample(), whole.resample())
    curves = merged.curves().get("levels", merged.curves())
    for name, curve in whole.curves().get("levels", whole.curves()).items():
        np.testing.assert_allclose(curves[name], curve, atol=1e-5)


@pytest.mark.parametrize("order", [[0], [0, 0], [-1, 0], [0, 1, 2]])
def test_an_order_that_is_no_permutation_is_refused(order):
    metric = SpanOverlap()
    computed(metric, ([], np.ones(1)), ([], np.ones(1)))
    with pytest.raises(ValueError, match="each of the 2 rows once"):
        metric.reorder(order)


def test_a_method_is_better_only_where_the_paired_interval_excludes_zero():
    generator = np.random.default_rng(0)
    scores = MethodScores(EvaluationProtocol())
    for index in range(30):
        # The posts differ far more than the methods do, so only a paired comparison can tell these apart.
        size = generator.uniform(0.1, 0.45)
        methods = {"right": [1, 0.5], "wrong": [0.5, 1], "right again": [1, 0.5] if index else [0.5, 1]}
        for name, word_scores in methods.items():
            explanation = replace(explanation_of(word_scores), method=name)
            scores.update(index, Post("", Text.split("w w")), 1, explanation, additive(size + 0.01, size))
    better = scores.compute(list(methods))["better_than"]
    assert better["comprehensiveness"] == better["sufficiency"] == {"right": ["wrong"], "right again": ["wrong"]}
