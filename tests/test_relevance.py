"""lrp, against the values that LXT gave and against closed forms."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from idg_lightning import Explainer, UserError
from idg_lightning.backends import network
from idg_lightning.backends.huggingface import HuggingFaceBackend
from tests import tiny
from tests.fixtures.lxt.make import tiny_model
from tests.test_explainers import TEXT, Polynomial
from tests.test_prompted import ANSWERS, PROMPT, make_language_model

LXT = json.loads((Path(__file__).parent / "fixtures/lxt/values.json").read_text())


def tokenizer_of_numbers():
    core = Tokenizer(models.WordLevel({str(number): number for number in range(16)}, unk_token="3"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 1), ("</s>", 2)])
    return hf.PreTrainedTokenizerFast(tokenizer_object=core)


@pytest.mark.parametrize("tuned", [False, True])
@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("family", ["bert", "llama"])
def test_relevance_equals_lxt_s(family, attention, tuned, monkeypatch):
    monkeypatch.setattr(network, "EAGER_UP_TO_TOKENS", 0)
    model = tiny_model(family)
    model.set_attn_implementation(attention)
    explainer = Explainer(model, tokenizer_of_numbers(), "lrp", "right", output="logit", precision=32)
    if tuned:
        explainer.engine.backend.tune()
    texts = [" ".join(map(str, case["ids"][1:-1])) for case in LXT[family]]
    for e, case in zip(explainer.explain_many(texts, target=1), LXT[family], strict=True):
        assert e.word_scores == pytest.approx(case["relevance"][1:-1], abs=1e-5)
        assert e.phrases[0].push == pytest.approx(sum(e.word_scores)) and e.phrases[0].value == pytest.approx(1)


@pytest.mark.parametrize("family", ["gpt2", "bloom"])
def test_an_activation_that_is_spelt_out_counts_as_one(family):
    """Both write the tanh form of GELU by hand, which torch also has as one function."""
    model, tokenizer = tiny.make_classifier("gpt2")
    if family == "bloom":
        config = hf.BloomConfig(vocab_size=len(tokenizer), hidden_size=32, n_head=2, initializer_range=0.15)
        model = hf.BloomForSequenceClassification(config).eval()
    spelt_out = Explainer(model, tokenizer, "lrp", "right", precision=32).explain(TEXT)
    for block in model.transformer.h:
        setattr(block.mlp, "act" if family == "gpt2" else "gelu_impl", Tanh())
    assert Explainer(model, tokenizer, "lrp", "right", precision=32).explain(TEXT).word_scores == pytest.approx(
        spelt_out.word_scores, abs=1e-5
    )


class Tanh(torch.nn.Module):
    def forward(self, inputs):
        return torch.nn.functional.gelu(inputs, approximate="tanh")


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_every_family_has_relevance_and_other_methods_are_as_before(family):
    model, tokenizer = tiny.make_classifier(family)
    logits = tiny.own_logits((model, tokenizer), [TEXT])
    gradients = Explainer(model, tokenizer, "input_x_gradient", precision=32)
    before = gradients.explain(TEXT).word_scores
    relevance = Explainer(gradients.engine.backend, None, "lrp", "right").explain(TEXT).word_scores
    assert all(relevance) and relevance != pytest.approx(before, rel=0.05)
    assert gradients.explain(TEXT).word_scores == before
    assert torch.equal(tiny.own_logits((model, tokenizer), [TEXT]), logits)
    in_bf16 = Explainer(model, tokenizer, "lrp", "right", precision="auto" if family == "xlnet" else "bf16")
    assert np.abs(np.subtract(in_bf16.explain(TEXT).word_scores, relevance)).sum() < 0.1 * np.abs(relevance).sum()


def test_a_prompt_s_cached_beginning_changes_nothing(monkeypatch):
    def scores(method):
        explainer = Explainer(*make_language_model(), method, "right", prompt=PROMPT, answers=ANSWERS, precision=32)
        with pytest.warns(UserWarning, match="may not be answering"):
            return explainer.explain(TEXT).word_scores

    shared = scores("lrp"), scores("attention_rollout")
    monkeypatch.setattr(HuggingFaceBackend, "_share_prefix", lambda *_: None)
    assert np.array([scores("lrp"), scores("attention_rollout")]) == pytest.approx(np.array(shared), abs=1e-5)


def test_an_operation_without_a_rule_is_refused(bert):
    model = Polynomial(len(bert[1]), 0.3)
    with pytest.raises(UserError, match="no rule for this model's operation Pow"):
        Explainer(model, bert[1], "lrp", "right")
    assert Explainer(model, bert[1], "interaction", "right").explain(TEXT).settings["guide"] == "descent"
