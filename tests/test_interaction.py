"""`interaction` within its budget."""

import numpy as np
import pytest

from idg_lightning import Explainer, Explanation, UserError
from idg_lightning.backends.encoding import Encoded
from idg_lightning.scoring.budget import Budget
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.halves import unexplained_effects
from idg_lightning.scoring.masks import masked_outputs
from idg_lightning.scoring.walks import walk
from idg_lightning.text.words import Text
from tests import tiny


def filler(n_words):
    return [f"w{index}" for index in range(n_words)]


def scorer(rule, asked=None):
    def function(texts):
        if asked is not None:
            asked.extend(texts)
        return [rule(text.split()) for text in texts]

    return function


@pytest.mark.parametrize("removal", ["delete", "mask"])
@pytest.mark.parametrize("n_words", [1, 5, 80, 600])
def test_at_most_sixty_passes_at_any_length(n_words, removal):
    asked = []
    function = scorer(lambda words: np.sin(sum(map(len, words))), asked)
    explainer = Explainer.from_function(function, ["y"], activation="none", removal=removal, mask_token="_")
    e = explainer.explain(" ".join(filler(n_words)))
    assert sum(len(text.split()) for text in asked) / n_words <= e.model_calls <= 60
    parts = [e.phrases[leaf].score for leaf in e.tree.leaves] + [phrase.interaction for phrase in e.phrases]
    assert sum(parts) == pytest.approx(e.phrases[0].score)
    assert any(phrase.estimated for phrase in e.phrases) == (n_words > 5)
    assert Explanation.from_dict(e.to_dict()) == e and ("≈" in e.to_html()) == (n_words > 5)


@pytest.mark.parametrize("windows", [False, True])
def test_the_model_runs_at_most_sixty_times_the_text_s_tokens(windows):
    parts = tiny.make_classifier(max_position_embeddings=64 if windows else 512)
    text = " ".join(row["text"] for row in tiny.sample_rows()[:16])
    explainer = Explainer(*parts, "interaction", "right", windows=windows, precision=32)
    e = explainer.explain(text)
    passes = explainer.engine.backend.fast.tokens_run / len(parts[1](text).input_ids)
    assert e.settings["guide"] == "relevance" and e.n_seen == len(e.words) > 100 and 30 < passes <= 60


@pytest.mark.parametrize("shape", [(2, 2), (2, 4), (3,)])
def test_masks_that_do_not_fit_the_text_are_refused(bert, shape):
    backend = Explainer(*bert, "interaction", "right").engine.backend
    cases = [Case(text, target=0) for text in backend.encode([Text.split("you useless fool")])]
    with pytest.raises(UserError, match="do not fit"):
        masked_outputs(backend, cases, [np.ones(shape, bool)], "delete", "log_odds")


def test_a_walk_measures_the_better_half_of_each_text_that_can_pay():
    n_words = [4, 6, 4]
    effects = [np.array([1.0, 8, 2, 4]), np.array([3.0, 0, 0, 5, 0, 7]), np.ones(4)]
    guesses = np.array([[1.0, 4, 2, 3, 0, 0], [-1, -5, -6, -2, -4, -3], [4, 3, 2, 1, 0, 0]])
    texts = [Encoded(Text.join(filler(count)), np.arange(count), None, np.arange(count), count) for count in n_words]
    budgets = [Budget(text, "delete", passes) for text, passes in zip(texts, [60, 60, 1.1], strict=True)]

    found, has_walked = walk(guesses, n_words, budgets, lambda masks: list(map(np.matmul, masks, effects, strict=True)))

    assert has_walked.tolist() == [True, True, False]
    for added_or_removed in found:
        assert added_or_removed == pytest.approx(np.array([[1, 8, 2, 4, 0, 0], [3, -5, -6, 5, -4, 7], guesses[2]]))


def test_padded_halves_find_the_effect_that_the_scores_miss():
    effects = np.array([9.0, 1, 1, 1, 1, 1, 1, 1, 1, 1])

    def measure(masks):
        assert masks[0][:, 0].all() and len(masks[0]) == 16
        return [masks[0] @ effects + 5]

    def unexplained(scores):
        budget = Budget(Encoded(Text.join(filler(10)), np.arange(10), None, np.arange(10), 10), "pad", 60)
        return unexplained_effects(scores[None], [10], [budget], measure)[0]

    assert unexplained(effects) == pytest.approx(np.zeros(10))
    missed = unexplained(effects - 2 * np.eye(10)[6])
    assert missed.argmax() == 6 and 1 < missed[6] < 2 and missed[0] == 0


def test_texts_are_padded_only_if_asked_for_and_possible(bert, monkeypatch):
    removals = set()
    for share, expected in ((0, {"delete"}), (0.23, {"delete", "pad"})):
        explainer = Explainer(*bert, "interaction", "right", padded=share)
        run = explainer.engine.backend.masked_logits
        monkeypatch.setattr(
            explainer.engine.backend, "masked_logits", lambda *a, run=run: removals.add(a[2]) or run(*a)
        )
        assert explainer.explain("you are not a fool at all").settings["padded"] == share and removals == expected
    assert Explainer.from_function(scorer(len), ["y"], activation="none").explain("a b").settings["padded"] == 0


def test_an_additive_function_s_words_score_their_weights():
    weights = dict(zip(filler(12), np.random.default_rng(0).normal(size=12), strict=True))
    function = scorer(lambda words: sum(map(weights.get, words)))
    e = Explainer.from_function(function, ["y"], activation="none").explain(" ".join(weights))
    assert e.word_scores == pytest.approx(list(weights.values()))
    assert [phrase.interaction for phrase in e.phrases] == pytest.approx(np.zeros(len(e.phrases)))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("n_words", [10, 100, 150])
@pytest.mark.parametrize(("rule", "interaction"), [(all, 4), (any, -4)])
def test_a_planted_pair_is_found_without_gradients(rule, interaction, n_words, seed):
    words = filler(n_words)
    first, second = sorted(np.random.default_rng(seed).choice(n_words, 2, replace=False))
    words[first], words[second] = "copper", "harbor"
    function = scorer(lambda words: 4.0 * rule(word in words for word in ("copper", "harbor")))
    e = Explainer.from_function(function, ["y"], activation="none").explain(" ".join(words))
    assert sorted(np.argsort(e.word_scores)[-2:]) == [first, second]
    strongest = max(e.phrases, key=lambda phrase: abs(phrase.interaction))
    assert (strongest.start, strongest.interaction, strongest.estimated) == (first, pytest.approx(interaction), False)


def test_words_that_hide_each_other_both_score():
    function = scorer(lambda words: 4.0 * ("fool" in words or "oaf" in words))
    e = Explainer.from_function(function, ["y"], activation="none").explain("you fool and you oaf of a man")
    assert sorted(np.argsort(e.word_scores)[-2:]) == [1, 4] and min(e.word_scores[1], e.word_scores[4]) > 1


def test_the_smallest_budget_over_windows_beside_a_long_fixed_text(bert):
    explainer = Explainer(*bert, "interaction", "right", windows=True, fixed="first", passes=10)
    e = explainer.explain(("you " * 48, "you are a fool " * 15))
    assert e.n_windows > 3 and all(e.word_scores)
