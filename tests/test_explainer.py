"""The Python API, on every model family and on text as people write it."""

import copy

import numpy as np
import pytest
import torch
import transformers as hf

from idg_lightning import Explainer, Explanation, UserError
from idg_lightning.backends.network import Network
from idg_lightning.text.words import Text
from tests import tiny

TEXTS = ["You are not a fool at all.", "awful", "Stop. Nobody asked you. Go home.", "a  b\n\nc <pad> </s> [SEP]"]


def own_logits(model, tokenizer, text, **options):
    with torch.no_grad():
        return model(**tokenizer(text, return_tensors="pt", **options)).logits[0]


@pytest.fixture(scope="module", params=tiny.FAMILIES)
def family(request):
    return tiny.make_classifier(request.param, labels=("a", "b", "c"))


@pytest.mark.parametrize("precision", ["auto", "bf16"])
def test_probability_is_the_model_s_own_and_the_integral_converges(family, precision):
    explanations = Explainer(*family, parser="induced", precision=precision).explain_many(TEXTS)
    for text, explanation in zip(TEXTS, explanations, strict=True):
        own = own_logits(*family, text).softmax(0)
        assert (explanation.text, explanation.label) == (text, "abc"[own.argmax()])
        assert explanation.probability == pytest.approx(own.max().item(), abs=1e-5)
        assert explanation.converged


@pytest.mark.parametrize("method", ["idg", "interaction"])
def test_a_text_scores_the_same_alone_and_in_a_tuned_batch(family, method):
    plain, tuned = (Explainer(*family, method, "induced", precision=32) for _ in range(2))
    tuned.engine.backend.tune()
    plain.engine.backend.exact.tuned = True
    for text, batched in zip(TEXTS, tuned.explain_many(TEXTS), strict=True):
        alone = plain.explain(text)
        assert [p.score for p in batched.phrases] == pytest.approx([p.score for p in alone.phrases], abs=1e-4)


def test_shortcuts_are_taken_only_where_they_hold(family):
    backend = Explainer(*family, "ig", precision=32).engine.backend
    backend.tune()
    kind = family[0].config.model_type
    assert backend.fast.ignores_padding == (kind != "xlnet")
    assert any(layer.first_token_only for layer in backend.fast.network.layers.values()) == (
        kind not in ("xlnet", "gpt2")
    )


@pytest.mark.parametrize("kind", tiny.FAMILIES)
def test_zero_is_the_baseline_unless_the_model_normalises_it(kind):
    explanation = Explainer(*tiny.make_classifier(kind, initializer_range=0.02), "ig").explain("awful")
    assert (explanation.settings["baseline"] != "zero") == (kind in ("modernbert", "xlnet"))


def test_the_model_is_left_as_it_was(family):
    model = copy.deepcopy(family[0]).double().train()

    def state():
        parts = [(m.training, sorted(vars(m)), len(m._forward_hooks)) for m in model.modules()]
        weights = [(p.dtype, p.requires_grad, p.grad, p.sum().item()) for p in model.parameters()]
        return parts, weights, model.config.to_dict()

    before = state()
    with torch.inference_mode(), torch.autocast("cpu"):
        Explainer(model, family[1], parser="induced", n_steps=500).explain(TEXTS[0])
    assert state() == before


def test_a_long_text_is_explained_as_the_model_saw_it(family):
    text = "you are a fool. " * 40
    limit = 32 if family[0].config.model_type == "xlnet" else None
    with pytest.warns(UserWarning, match="The text was cut at"):
        explanation = Explainer(*family, parser="induced", max_length=limit).explain(text)
    own = own_logits(*family, text, truncation=True, max_length=limit or tiny.MAX_TOKENS).softmax(0)
    assert explanation.probability == pytest.approx(own.max().item(), abs=1e-5)
    assert len(explanation.words) == 200 and explanation.phrases[0].end == explanation.n_seen < 65
    assert explanation.word_scores[explanation.n_seen - 1] and not any(explanation.word_scores[explanation.n_seen :])
    assert "Not seen by the model" in explanation.to_html()
    assert any("Not seen by the model" in one.get_text() for one in explanation.plot().axes[0].texts)


@pytest.mark.parametrize(
    "config", [{"labels": ("toxic",)}, {"labels": "xyz", "problem_type": "multi_label_classification"}]
)
def test_sigmoid_heads(config):
    parts = tiny.make_classifier(**config)
    explanation = Explainer(*parts, "interaction", "right", precision=32).explain("you fool")
    logits = own_logits(*parts, "you fool")
    assert explanation.probability == pytest.approx(logits.sigmoid().max().item(), abs=1e-6)
    change = (logits - own_logits(*parts, ""))[logits.argmax()]
    assert explanation.phrases[0].score == pytest.approx(change.item(), abs=1e-5)


def test_an_untrained_head_is_refused(bert, tmp_path):
    copy.deepcopy(bert[0]).base_model.save_pretrained(tmp_path)
    bert[1].save_pretrained(tmp_path)
    with pytest.raises(UserError, match="untrained head"):
        Explainer.from_pretrained(tmp_path)
    with pytest.raises(UserError, match="untrained head"):
        Explainer(hf.AutoModelForSequenceClassification.from_pretrained(tmp_path), bert[1])


def test_no_remote_code_runs(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}')
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(UserError, match="Cannot load"):
        Explainer.from_pretrained(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("method", ["idg", "ig", "shap", "interaction", "random"])
def test_text_as_people_write_it(bert, method):
    explain = Explainer(*bert, method, "induced").explain
    assert len(explain("awful").phrases) == 1
    assert [p.start for p in explain("no no no no").phrases if p.text == "no"] == [0, 1, 2, 3]
    assert all(explain("a [SEP] b [MASK]" if method != "shap" else "a [SEP] b [PAD]").word_scores)
    assert [bool(score) for score in explain("you \u200d fool").word_scores] == [True, False, True]
    assert explain("\u200d").word_scores == [0]
    emoji = explain("unneighbourliness isn't okay 🙂")
    assert [emoji.text[start:end] for start, end in emoji.offsets] == ["unneighbourliness", "isn't", "okay", "🙂"]


@pytest.mark.parametrize("parser", ["induced", "right"])
def test_one_root_over_sentences(bert, parser):
    explanation = Explainer(*bert, parser=parser).explain(TEXTS[2])
    children = [p.text for p, parent in zip(explanation.phrases, explanation.tree.parents, strict=True) if parent == 0]
    assert children == ["Stop.", "Nobody asked you.", "Go home."]


def test_a_tree_2000_deep_is_explained():
    parts = tiny.make_classifier(max_position_embeddings=2048, num_hidden_layers=1)
    explanation = Explainer(*parts, n_steps=2).explain("a " * 2000, tree="(X a " * 2000 + ")" * 2000)
    assert explanation.tree.heights[0] == 2000 and "idg-cell" in explanation.to_html()


def test_the_other_class_has_the_opposite_scores(bert):
    explainer = Explainer(*bert, "ig", precision=32)
    harmless, insult = explainer.explain("you fool", 0), explainer.explain("you fool", "INSULT")
    assert harmless.word_scores == pytest.approx(-np.array(insult.word_scores))
    assert harmless.probability + insult.probability == pytest.approx(1)


def test_an_explanation_saves_and_loads(bert, tmp_path):
    explanation = Explainer(*bert, "interaction", "induced").explain(TEXTS[3])
    explanation.save(tmp_path / "one.json")
    assert Explanation.load(tmp_path / "one.json") == explanation


@pytest.mark.parametrize("method", ["ig", "lrp", "interaction", "shap"])
def test_a_text_that_overflows_fp16_is_done_again_in_fp32(method):
    model, tokenizer = tiny.make_classifier()
    layer = model.bert.encoder.layer[0]
    loud = tokenizer.convert_tokens_to_ids("fool")
    with torch.no_grad():  # a unit that only this word drives past fp16's range
        model.bert.embeddings.word_embeddings.weight[loud, 0] = 100
        layer.attention.output.dense.weight *= 0.1
        size = model.config.hidden_size
        layer.intermediate.dense.weight[0] = torch.eye(size)[0] * 80000 / size**0.5
        layer.output.dense.weight[:, 0] = 0
    half, full = (Explainer(model, tokenizer, method, "right", precision=one) for one in ("fp16", 32))
    backend = half.engine.backend
    (text,) = backend.encode([Text.split("you fool")])
    assert np.isnan(backend.masked_logits([text], [np.ones((1, 2), bool)], "delete")).all()
    assert half.explain("you fool").word_scores == pytest.approx(full.explain("you fool").word_scores, abs=0.02)


def test_a_model_that_rounds_badly_takes_its_integral_in_fp32():
    model, tokenizer = tiny.make_classifier()
    offset = 32
    with torch.no_grad():  # it cancels exactly, but leaves the values few of bf16's digits
        for layer in model.bert.encoder.layer:
            layer.attention.self.value.bias += offset
            layer.attention.output.dense.bias -= offset * layer.attention.output.dense.weight.sum(1)
    half, full = (Explainer(model, tokenizer, "ig", precision=one).explain(TEXTS[0]) for one in ("bf16", 32))
    assert half.model_calls == full.model_calls and half.settings["precision"] == "32"
    assert half.word_scores == pytest.approx(full.word_scores, abs=1e-4)


def test_fp16_keeps_the_small_gradients_of_a_sure_model():
    model, tokenizer = tiny.make_classifier()
    with torch.no_grad():
        model.classifier.bias[1] += 15
    half, full = (
        np.array(
            Explainer(model, tokenizer, "ig", output="probability", n_steps=8, precision=one)
            .explain(TEXTS[0], 0)
            .word_scores
        )
        for one in ("fp16", 32)
    )
    assert np.abs(half - full).sum() < 0.02 * np.abs(full).sum() < 1e-6


def test_batches_shrink_when_memory_runs_out(bert, monkeypatch):
    expected = Explainer(*bert, "ig", precision=32).explain_many(TEXTS)
    call = Network.__call__

    def scarce(self, rows, embeddings, **options):
        if embeddings.shape[0] * embeddings.shape[1] > 60:
            raise torch.OutOfMemoryError
        return call(self, rows, embeddings, **options)

    monkeypatch.setattr(Network, "__call__", scarce)
    for one, other in zip(Explainer(*bert, "ig", precision=32).explain_many(TEXTS), expected, strict=True):
        assert one.word_scores == pytest.approx(other.word_scores, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "call", "message"),
    [
        ({"method": "anchors"}, {}, "Choose from: idg"),
        ({"baseline": "blur"}, {}, "baseline=blur"),
        ({"tolerance": 0}, {}, "tolerance=0"),
        ({"method": "shap", "n_steps": 3}, {}, "no option n_steps"),
        ({"precision": 16}, {}, "precision=16"),
        ({"device": "abacus"}, {}, "device=abacus"),
        ({}, {"texts": ["fine", " "]}, r"texts\[1\]: The text is empty"),
        ({}, {"texts": "one"}, "list of texts"),
        ({}, {"target": "spam"}, "harmless, insult"),
        ({}, {"trees": ["(S other words)"]}, "differ from the text"),
    ],
)
def test_bad_input_names_its_cause(bert, options, call, message):
    with pytest.raises(UserError, match=message):
        Explainer(*bert, parser="right", **options).explain_many(**{"texts": ["fine"], **call})


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("method", ["idg", "lrp", "interaction", "shap"])
@pytest.mark.parametrize(("precision", "tolerance"), [(32, 2e-3), ("auto", 0.03)])
def test_cuda_agrees_with_the_cpu(family, method, precision, tolerance):
    cpu = Explainer(*family, method, "right", device="cpu", precision=32).explain_many(TEXTS)
    cuda = Explainer(*family, method, "right", device="cuda", precision=precision).explain_many(TEXTS)
    for one, other in zip(cpu, cuda, strict=True):
        assert one.word_scores == pytest.approx(other.word_scores, abs=tolerance)


def test_idg_scores_words_by_default_and_carries_their_push(bert):
    idg, ig = (Explainer(*bert, method, "right", n_steps=20).explain(TEXTS[0]) for method in ("idg", "ig"))
    assert idg.settings["granularity"] == "word"
    assert [phrase.push for phrase in idg.phrases] == pytest.approx([phrase.score for phrase in ig.phrases])
    assert [cell.shade for cell in idg.view().cells] == [cell.shade for cell in ig.view().cells]


def test_a_text_that_moves_the_model_little_is_pale():
    explanation = Explainer(*tiny.make_classifier(initializer_range=0.05), parser="right").explain(TEXTS[0])
    assert abs(explanation.phrases[0].score) == 1 and "1.00" not in explanation.view().cells[0].number
    assert max(abs(cell.shade) for cell in explanation.view().cells) < 5


def test_without_torch_s_private_kernels_the_plain_ones_give_the_same(bert, monkeypatch):
    expected = Explainer(*bert, "ig", precision=32).explain(TEXTS[0]).word_scores
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported")
    explainer = Explainer(*bert, "ig")
    explainer.engine.backend.tune()
    assert explainer.explain(TEXTS[0]).word_scores == pytest.approx(expected, abs=1e-5)
