"""The methods that ours are compared with, by name in every interface."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from captum import attr
from hydra import compose, initialize_config_dir
from hydra.utils import instantiate

from idg_lightning import Explainer, UserError
from idg_lightning.api.names import make_method
from idg_lightning.choices import METHODS
from tests import tiny
from tests.test_explainers import TEXT, by_word

WEIGHTS = {"you": 0.3, "are": -0.2, "a": 0.0, "fool": 1.5}


def additive(texts):
    return [1 / (1 + np.exp(-sum(WEIGHTS[word] for word in text.split()))) for text in texts]


class LogOdds(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, embeddings):
        return self.model(inputs_embeds=embeddings).logits.diff()[:, 0]


def embeddings_of(model, tokenizer):
    return model.get_input_embeddings().weight[tokenizer(TEXT)["input_ids"]][None].detach()


@pytest.mark.parametrize(("method", "slack"), [("occlusion", 1e-5), ("kernel_shap", 0.01), ("lime", 0.08)])
def test_an_additive_function_s_weights_are_found(method, slack):
    explainer = Explainer.from_function(additive, ["rude"], method)
    assert explainer.explain(" ".join(WEIGHTS)).word_scores == pytest.approx(list(WEIGHTS.values()), abs=slack)
    assert explainer.explain("fool").word_scores == pytest.approx([WEIGHTS["fool"]])


def test_lime_keeps_small_effects():
    explainer = Explainer.from_function(
        lambda texts: np.divide(additive(texts), 1000), ["y"], "lime", activation="none"
    )
    assert np.argsort(explainer.explain(" ".join(WEIGHTS)).word_scores).tolist() == [1, 2, 0, 3]


def test_deeplift_equals_captum_on_the_model_itself(bert):
    inputs = embeddings_of(*bert)
    baseline = inputs.clone()
    baseline[0, 1:-1] = 0
    with pytest.warns(UserWarning, match="hooks"):
        theirs = attr.DeepLift(LogOdds(bert[0])).attribute(inputs.requires_grad_(), baseline)[0].sum(1)
    ours = Explainer(*bert, "deeplift", baseline="zero", precision=32).explain(TEXT, 1).word_scores
    assert ours == pytest.approx(by_word(bert[1], theirs), abs=1e-5)
    assert ours != pytest.approx(Explainer(*bert, "input_x_gradient").explain(TEXT, 1).word_scores, abs=1e-3)


def test_smoothgrad_is_the_gradient_without_noise_and_is_seeded(bert):
    def scores(method, **options):
        return Explainer(*bert, method, precision=32, **options).explain(TEXT).word_scores

    assert scores("smoothgrad", noise=1e-6) == pytest.approx(scores("input_x_gradient"), abs=1e-4)
    assert scores("smoothgrad") == scores("smoothgrad") != scores("smoothgrad", seed=1)


@pytest.mark.parametrize(("family", "read"), [("bert", 0), ("gpt2", -1)])
def test_rollout_equals_its_formula_on_the_model_s_own_maps(family, read):
    model, tokenizer = tiny.make_classifier(family)
    text = "you are a fool"
    ours = Explainer(model, tokenizer, "attention_rollout").explain(text).word_scores
    model.set_attn_implementation("eager")
    rollout = None
    for layer in model(**tokenizer(text, return_tensors="pt"), output_attentions=True).attentions:
        mixed = (layer[0].mean(0) + torch.eye(layer.shape[-1])) / 2
        rollout = mixed if rollout is None else mixed @ rollout
    word_of_token = [-1 if word is None else word for word in tokenizer(text).word_ids()]
    theirs = np.bincount(np.add(word_of_token, 1), rollout[read].detach())[1:]
    assert ours == pytest.approx(theirs, abs=1e-6)


@pytest.mark.parametrize("name", METHODS)
def test_a_name_means_the_same_in_every_interface(name, model_folder, explain):
    in_python = Explainer.from_pretrained(model_folder, name, "right", precision=32)
    code, out, _ = explain(TEXT, "--method", name, "--parser", "right", "--precision", 32, "--json")
    assert code == 0 and json.loads(out)["word_scores"] == pytest.approx(in_python.explain(TEXT).word_scores)

    in_study = "idg_word" if name == "idg" else name
    with initialize_config_dir(str(Path(__file__).parents[1] / "conf"), version_base=None):
        method = instantiate(compose("config", [f"explainer={in_study}"]).explainer[in_study])
    settings = method.settings(in_python.engine.backend)
    assert settings | {"class": None} == in_python.engine.settings[name] | {"class": None}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("lime", {"evaluations": 0}, "a whole number of 1 or more"),
        ("ig", {"tolerance": 1}, "tolerance=1 is not valid"),
        ("interaction", {"context": 2}, "a number from 0 to 1"),
        ("interaction", {"passes": 3}, "10 or more"),
        ("deeplift", {"name": "Lime"}, "has no option name"),
        ("attention_rollout", {"output": "logit"}, "options are: none"),
    ],
)
def test_bad_options_name_the_cure(name, options, message):
    with pytest.raises(UserError, match=message):
        make_method(name, options)
