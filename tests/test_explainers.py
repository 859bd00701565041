"""Against closed forms, Captum and the shap library."""

import re
from functools import partial
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers as hf
from captum.attr import InputXGradient, LayerIntegratedGradients
from hypothesis import given
from hypothesis import strategies as st

from idg_lightning import Explainer, UserError
from idg_lightning.backends.choosing import make_backend
from idg_lightning.backends.encoding import NO_WORD, Encoded
from idg_lightning.backends.options import ModelOptions
from idg_lightning.backends.removal import masked_rows
from idg_lightning.engine import Engine, Request
from idg_lightning.explainers import IDG, IG, Captum, Interaction, Shap
from idg_lightning.scoring.case import Case
from idg_lightning.scoring.masks import masked_outputs
from idg_lightning.scoring.owen import MASKS_A_ROUND
from idg_lightning.text.parsers import RightBranching
from idg_lightning.text.words import Text
from tests import tiny
from tests.test_text import trees

TEXT = "you are not a zany fool"  # "zany" is four tokens


class Polynomial(hf.BertPreTrainedModel):
    """logit = w·s + curvature (u·s)², with s the sum of the word embeddings."""

    def __init__(self, size, curvature):
        super().__init__(hf.BertConfig(num_labels=2))
        torch.manual_seed(1)
        self.table, self.curvature = torch.nn.Embedding(size, 6), curvature
        self.w, self.u = torch.nn.Parameter(torch.randn(6)), torch.nn.Parameter(torch.randn(6))

    def get_input_embeddings(self):
        return self.table

    def forward(self, input_ids, attention_mask, **_):
        total = (self.table(input_ids) * attention_mask[..., None]).sum(1)
        logit = total @ self.w + self.curvature * (total @ self.u) ** 2
        return SimpleNamespace(logits=torch.stack([logit * 0, logit], 1))


def log_odds(model, tokenizer, text):
    with torch.no_grad():
        return float(model(**tokenizer(text, return_tensors="pt")).logits[0].diff())


def by_word(tokenizer, per_token):
    words = tokenizer(TEXT).word_ids()[1:-1]
    return np.bincount(words, per_token.detach().numpy()[1:-1])


@pytest.mark.parametrize("curvature", [0.0, 0.3])
@pytest.mark.parametrize("granularity", ["word", "dimension"])
def test_idg_equals_its_closed_form(bert, curvature, granularity):
    tokenizer = bert[1]
    model = Polynomial(len(tokenizer), curvature)
    explainer = Explainer(model, tokenizer, parser="right", baseline="zero", granularity=granularity, precision=32)
    explanation = explainer.explain(TEXT, target=1)

    x = model.table.weight[tokenizer(TEXT)["input_ids"]].detach().double()
    w, u, z = model.w.detach().double(), model.u.detach().double(), x[1:-1]
    gradient = w + 2 * curvature * ((x[0] + x[-1] + z.sum(0) / 2) @ u) * u
    word_of = np.array(tokenizer(TEXT).word_ids()[1:-1])

    def idg(tokens):
        return float(z[tokens].sum(0) @ gradient / z[tokens].norm())

    nodes = [tuple(np.flatnonzero((p.start <= word_of) & (word_of < p.end))) for p in explanation.phrases]
    family = {node: abs(idg(list(node))) for node in nodes}
    if granularity == "dimension":
        family |= {(token,): abs(idg([token])) for token in range(len(z))}
    per_token = float(gradient.abs().sum()) if granularity == "dimension" else 0
    values = [sum(d for member, d in family.items() if set(member) <= set(n)) + per_token * len(n) for n in nodes]
    expected = [value / values[0] * np.sign(idg(list(node))) for value, node in zip(values, nodes, strict=True)]
    assert [phrase.score for phrase in explanation.phrases] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("baseline", ["pad", "mask", "unk"])
def test_ig_equals_captum_on_the_same_path(bert, baseline):
    model, tokenizer = bert
    ids = tokenizer(TEXT, return_tensors="pt")["input_ids"]
    start = ids.clone()
    start[0, 1:-1] = getattr(tokenizer, f"{baseline}_token_id")
    captum = LayerIntegratedGradients(lambda ids: model(ids).logits.softmax(1), model.get_input_embeddings())
    theirs = by_word(tokenizer, captum.attribute(ids, start, target=1, n_steps=20)[0].sum(1))
    options = {"baseline": baseline, "output": "probability", "precision": 32, "token_budget": 40}
    ours = Explainer(model, tokenizer, "ig", n_steps=20, **options).explain(TEXT, target=1)
    assert ours.word_scores == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("baseline", ["zero", "mean"])
def test_ig_adds_up_to_the_change_in_output(bert, baseline):
    model, tokenizer = bert
    table = model.get_input_embeddings().weight.detach()
    start = table[tokenizer(TEXT)["input_ids"]]
    start[1:-1] = table.mean(0) * (baseline == "mean")
    change = log_odds(model, tokenizer, TEXT) - model(inputs_embeds=start[None]).logits[0].diff().item()
    explanation = Explainer(model, tokenizer, "ig", baseline=baseline, tolerance=1e-4).explain(TEXT, target=1)
    assert sum(explanation.word_scores) == pytest.approx(change, abs=1e-4)


@pytest.mark.parametrize("precision", [32, "bf16", "fp16"])
@pytest.mark.parametrize("tolerance", [0.02, 0.002])
@pytest.mark.parametrize("method", [IG, IDG, partial(IDG, granularity="dimension")], ids=["ig", "word", "dimension"])
def test_converged_is_truthful(method, tolerance, precision):
    parts, texts = (tiny.make_classifier(initializer_range=0.4), [row["text"] for row in tiny.sample_rows()[:8]])
    ours = Explainer(*parts, method(tolerance=tolerance), "right", precision=precision).explain_many(texts)
    exact = Explainer(*parts, method(n_steps=300), "right", precision=32).explain_many(texts)
    for one, reference in zip(ours, exact, strict=True):
        error = np.abs(np.subtract(one.word_scores, reference.word_scores)).sum() / np.abs(reference.word_scores).sum()
        assert one.converged and error <= 2 * tolerance


def test_too_few_nodes_do_not_converge():
    parts = tiny.make_classifier(initializer_range=0.4)
    for options in ({"n_steps": 2}, {"n_steps": 5}, {"tolerance": 1e-6, "max_steps": 10}):
        assert not Explainer(*parts, "ig", **options).explain(TEXT).converged


@pytest.mark.parametrize("granularity", ["word", "dimension"])
def test_methods_share_nodes_and_do_not_change_each_other(bert, granularity):
    def run(**methods):
        backend = make_backend(*bert, ModelOptions(precision=32))
        (outcome,) = Engine(backend, RightBranching(), methods).explain([Request(Text.split(TEXT))])
        return outcome.explanations, backend.fast.tokens_run

    (alone, _), (_, cost) = run(idg=IDG(granularity=granularity)), run(ig=IG(tolerance=1e-4))
    together, joint_cost = run(ig=IG(tolerance=1e-4), idg=IDG(granularity=granularity))
    assert together["idg"] == alone["idg"]
    assert joint_cost == cost


@pytest.mark.parametrize("method", ["idg", "lrp", "interaction", "shap"])
def test_more_texts_cost_no_more_reads_from_the_device(bert, method, monkeypatch):
    explainer = Explainer(*bert, method, "right", precision=32, token_budget=32768)
    texts = [row["text"] for row in tiny.sample_rows()[:3]]
    explainer.explain_many(texts)
    reads = []
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: reads.append(1) or tensor)
    explainer.explain_many(texts)
    n_reads = len(reads)
    explainer.explain_many(texts * 20)
    assert len(reads) == 2 * n_reads > 0


@pytest.fixture(scope="module")
def engine(bert):
    methods = {"dimension": IDG(granularity="dimension"), "word": IDG(granularity="word"), "interaction": Interaction()}
    return Engine(make_backend(*bert, ModelOptions(precision=32)), RightBranching(), methods)


@given(trees, st.randoms(use_true_random=False))
def test_axioms_on_random_trees(engine, tree, random):
    text = Text.join(random.choices(TEXT.split(), k=tree.n_words))
    explanations = engine.explain([Request(text, tree)])[0].explanations
    for name in ("dimension", "word"):
        values = np.array([phrase.value for phrase in explanations[name].phrases])
        assert values.min() >= 0 and values[0] == pytest.approx(1)
        # Superadditivity, and with it monotonicity.
        assert (np.bincount(tree.parents[1:], values[1:], len(values)) <= values + 1e-12).all()
    effects = explanations["interaction"]
    parts = sum(effects.phrases[leaf].score for leaf in tree.leaves) + sum(
        phrase.interaction for phrase in effects.phrases
    )
    assert parts == pytest.approx(effects.phrases[0].score)


def test_symmetric_words_score_alike(bert):
    explainer = Explainer(Polynomial(len(bert[1]), 0.3), bert[1], baseline="zero", precision=32)
    scores = explainer.explain("no no fool", tree="(S (X no no) fool)").word_scores
    assert scores[0] == pytest.approx(scores[1]) and scores[0] != pytest.approx(scores[2])


def test_shap_adds_up_and_equals_the_library_on_text(bert):
    import shap

    model, tokenizer = bert
    text = "you are not a fool"

    def probability(texts):
        return 1 / (1 + np.exp([-log_odds(model, tokenizer, str(text)) for text in texts]))

    ours = Explainer(model, tokenizer, "shap", precision=32).explain(text, target=1)
    assert sum(ours.word_scores) == pytest.approx(np.diff(probability(["[MASK] " * 5, text]))[0], abs=1e-5)
    masker = shap.maskers.Text(r"\s+", mask_token="[MASK]", collapse_mask_token=False)
    theirs = shap.Explainer(probability, masker)([text]).values[0].ravel()
    assert ours.word_scores == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("evaluations", [3, 40, 201, 500])
@pytest.mark.parametrize("n_words", [2, 9, 70])
def test_shap_equals_the_library_when_evaluations_run_out(n_words, evaluations):
    import shap

    words = [f"w{index}" for index in range(n_words)]
    weights = np.random.default_rng(n_words).normal(size=(n_words, 5))

    def scores(texts):
        present = np.array([np.isin(words, re.findall(r"w\d+", str(text))) for text in texts])
        return np.tanh(present @ weights / n_words**0.5).sum(1)

    explainer = Explainer.from_function(
        scores, ["y"], "shap", activation="none", mask_token="_", evaluations=evaluations
    )
    masker = shap.maskers.Text(r"\s+", mask_token="_", collapse_mask_token=False)
    theirs = shap.PartitionExplainer(scores, masker)([" ".join(words)], max_evals=evaluations, batch_size=MASKS_A_ROUND)
    assert explainer.explain(" ".join(words)).word_scores == pytest.approx(theirs.values[0].ravel(), abs=1e-9)


def test_shap_of_one_word(bert):
    explanation = Explainer(*bert, Shap(output="log_odds"), precision=32).explain("fool", target=1)
    assert explanation.word_scores == pytest.approx([log_odds(*bert, "fool") - log_odds(*bert, "[MASK]")], abs=1e-5)


def test_interaction_equals_its_closed_form(bert):
    model, tokenizer = Polynomial(len(bert[1]), 0.3), bert[1]
    along = (model.table.weight[tokenizer("not bad plot")["input_ids"][1:-1]] @ model.u).tolist()
    pair = {(i, j): 2 * 0.3 * along[i] * along[j] for i, j in combinations(range(3), 2)}
    explainer = Explainer(model, tokenizer, "interaction", context=0.25, removal="delete", precision=32)
    explanation = explainer.explain("not bad plot", 1, "(S (X not bad) plot)")
    root, not_bad = explanation.phrases[:2]
    assert not_bad.interaction == pytest.approx(pair[0, 1], abs=1e-4)
    assert root.interaction == pytest.approx(pair[0, 2] + pair[1, 2], abs=1e-4)


@pytest.mark.parametrize(("removal", "filler"), [("pad", "[PAD]"), ("mask", "[MASK]"), ("delete", "")])
def test_a_removed_word_is_one_token_and_each_mask_runs_once(bert, removal, filler):
    backend = make_backend(*bert, ModelOptions(precision=32))
    case = Case(backend.encode([Text.split(TEXT)])[0], 1)
    masks = np.array([[1, 1, 0, 1, 0, 1]] * 3, bool)
    (outputs,) = masked_outputs(backend, [case], [masks], removal, "log_odds")
    masked_outputs(backend, [case], [masks], removal, "probability")
    text = f"you are {filler} a {filler} fool"
    assert outputs == pytest.approx([log_odds(*bert, text)] * 3, abs=1e-5)
    assert backend.fast.tokens_run == len(bert[1](text)["input_ids"])


def test_captum_adapter_equals_captum(bert):
    model, tokenizer = bert
    x = model.get_input_embeddings().weight[tokenizer(TEXT)["input_ids"]][None].detach().requires_grad_()
    theirs = InputXGradient(lambda x: model(inputs_embeds=x).logits.diff()).attribute(x)[0].sum(1)
    ours = Explainer(model, tokenizer, Captum(name="InputXGradient"), precision=32).explain(TEXT, target=1)
    assert ours.word_scores == pytest.approx(by_word(tokenizer, theirs), abs=1e-5)


def test_captum_runs_without_gradients_in_fp16(bert):
    half, full = (Explainer(*bert, Captum(name="FeatureAblation"), precision=one).explain(TEXT) for one in ("fp16", 32))
    assert half.word_scores == pytest.approx(full.word_scores, abs=0.01)


def test_a_masked_word_is_one_filler_in_whatever_order_the_words_stand():
    words = np.array([NO_WORD, 2, 2, NO_WORD, 0, 1, 1])  # as under a prompt with {text_pair} before {text}
    text = Encoded(Text.split("a b c"), np.arange(1, 8), None, words, 3)
    rows = masked_rows([text], [np.zeros((1, 3), bool)], filler=9, delete=False)
    assert rows.contents[0, : rows.lengths[0]].tolist() == [1, 9, 4, 9, 9]


def test_captum_adapter_makes_words_the_features(bert):
    model = Polynomial(len(bert[1]), 0.0)
    ablation, ig = (
        Explainer(model, bert[1], method, precision=32).explain(TEXT).word_scores
        for method in (Captum(name="FeatureAblation", baseline="zero"), IG(baseline="zero"))
    )
    assert ablation == pytest.approx(ig, abs=1e-4)
    dimensions = model.table.embedding_dim
    for options in ({}, {"sliding_window_shapes": [1, dimensions]}):
        occlusion = Explainer(model, bert[1], Captum(name="Occlusion", baseline="zero", options=options), precision=32)
        assert occlusion.explain(TEXT).word_scores == pytest.approx(ig, abs=1e-4)
    with pytest.raises(UserError, match="takes a function"):
        Captum(name="GuidedBackprop")
