"""Weights as they are: in half precision, with adapters, quantised, offloaded, compiled and wrapped."""

import copy

import accelerate
import peft
import pytest
import torch
import transformers as hf

from benchmarks import architectures
from idg_lightning import Explainer, UserError
from idg_lightning.backends import linear
from idg_lightning.backends.private_torch import has_mkl_linear, has_onednn_linear
from tests import tiny

TEXT = "you are not a fool"


def own_probability(model, tokenizer, target=1):
    return tiny.own_logits((model, tokenizer), [TEXT]).float().softmax(1)[0, target].item()


def held_bytes(explainer):
    """Of every distinct storage that the explainer's networks hold."""
    tensors = []
    for route in (explainer.engine.backend.exact, explainer.engine.backend.fast):
        tensors += route.network.model.parameters()
        for layer in route.network.layers.values():
            tensors += [layer.weight, *(layer.packed or {}).values()]
    return {tensor.untyped_storage().data_ptr(): tensor.untyped_storage().nbytes() for tensor in tensors}


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("family", ["bert", "gpt2", "modernbert"])
def test_half_precision_weights_are_shared_and_computed_on_in_fp32(family, dtype):
    model, tokenizer = tiny.make_classifier(family)
    model.to(dtype)
    widened = copy.deepcopy(model).float()
    explainer = Explainer(model, tokenizer, "ig", precision="bf16")
    explainer.engine.backend.tune()
    assert explainer.explain(TEXT, 1).probability == pytest.approx(own_probability(widened, tokenizer), abs=1e-5)
    shared, copied = (Explainer(one, tokenizer, "ig", precision=32).explain(TEXT) for one in (model, widened))
    assert shared.word_scores == pytest.approx(copied.word_scores, abs=1e-4)

    users = {weight.untyped_storage().data_ptr(): weight.nbytes for weight in model.parameters()}
    extra = sum(size for pointer, size in held_bytes(explainer).items() if pointer not in users)
    assert extra < 0.15 * sum(users.values())
    assert all(weight.dtype == dtype and weight.grad is None and weight.requires_grad for weight in model.parameters())
    with torch.no_grad():
        next(model.parameters()).add_(1)
    with pytest.raises(UserError, match="weights have changed"):
        explainer.explain(TEXT)


def test_a_folder_loads_in_its_own_dtype(tmp_path):
    model, tokenizer = tiny.make_classifier()
    for part in (model.bfloat16(), tokenizer):
        part.save_pretrained(tmp_path)
    assert Explainer.from_pretrained(tmp_path, "ig").engine.backend.weights.model.dtype == torch.bfloat16


@pytest.mark.parametrize("with_config", [False, True])
@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_an_adapter_with_three_classes_loads_from_its_folder(family, with_config, tmp_path):
    classifier, tokenizer = tiny.make_classifier(family)
    for part in (classifier.base_model, tokenizer):
        part.save_pretrained(tmp_path / "base")
    base = hf.AutoModelForSequenceClassification.from_pretrained(tmp_path / "base", id2label=dict(enumerate("xyz")))
    model = peft.get_peft_model(base, peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)).eval()
    for weight in base.classifier.parameters():
        torch.nn.init.normal_(weight.requires_grad_(False))
    model.save_pretrained(tmp_path / "adapter")
    if with_config:
        base.config.save_pretrained(tmp_path / "adapter")
    for explainer in (Explainer.from_pretrained(tmp_path / "adapter", "ig"), Explainer(model, tokenizer, "ig")):
        e = explainer.explain(TEXT, 2)
        assert e.probability == pytest.approx(own_probability(model, tokenizer, 2), abs=1e-5) and all(e.word_scores)
    assert Explainer.from_pretrained(tmp_path / "adapter", "ig").labels[2] == ("z" if with_config else "LABEL_2")


def test_an_adapter_without_a_trained_head_is_refused(bert, tmp_path):
    for part in (copy.deepcopy(bert[0]).base_model, bert[1]):
        part.save_pretrained(tmp_path / "base")
    peft.get_peft_model(hf.AutoModel.from_pretrained(tmp_path / "base"), peft.LoraConfig()).save_pretrained(
        tmp_path / "a"
    )
    with pytest.raises(UserError, match="untrained head"):
        Explainer.from_pretrained(tmp_path / "a", "ig")


@pytest.mark.parametrize("wrap", [torch.compile, torch.nn.DataParallel])
def test_a_wrapped_model_is_the_one_inside(bert, wrap):
    assert Explainer(wrap(bert[0]), bert[1], "ig").explain(TEXT) == Explainer(*bert, "ig").explain(TEXT)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
@pytest.mark.parametrize("name", ["quantised", "offloaded"])
def test_a_model_that_gives_no_gradients_takes_masks_and_says_why(bert, name, tmp_path):
    model = copy.deepcopy(bert[0])
    if name == "quantised":
        model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
    else:
        accelerate.disk_offload(model, tmp_path, execution_device="cpu")
    expected = own_probability(model, bert[1])
    e = Explainer(model.train(), bert[1], "interaction", "right").explain(TEXT, 1)
    assert e.probability == pytest.approx(expected, abs=1e-6) and all(e.word_scores) and model.training
    with pytest.raises(UserError, match=f"IDG needs the model's gradients .* because it is {name}"):
        Explainer(model, bert[1], parser="right")


def test_any_other_wrapper_is_refused_by_name(bert):
    with pytest.raises(UserError, match="A Sequential is no transformers model"):
        Explainer(torch.nn.Sequential(bert[0]), bert[1], "ig")


@pytest.mark.parametrize(
    ("model_type", "verdict"),
    [
        ("longformer", "all but attention_rollout"),
        ("big_bird", "all but attention_rollout"),
        ("gemma3", "every method"),
        ("qwen3_5", "all but lrp and attention_rollout"),
        ("deberta-v2", "every method"),
        ("mixtral", "every method"),
    ],
)
def test_architectures_equal_their_own_forward_pass(model_type, verdict):
    assert architectures.check(*architectures.tiny_model(model_type)) == verdict


def test_an_encoder_decoder_takes_masks():
    assert architectures.check(*architectures.tiny_model("bart")).startswith("masks only")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("packed", [False, True])
def test_onednn_s_kernel_gives_torch_s_product_and_gradient(dtype, packed, monkeypatch):
    if not has_onednn_linear(torch.device("cpu"), dtype):
        pytest.skip("this CPU lacks the kernel")
    monkeypatch.setattr(linear, "onednn_is_faster", lambda dtype: True)
    torch.manual_seed(0)
    theirs = torch.nn.Linear(256, 300).requires_grad_(False)
    ours = linear.FrozenLinear(theirs.weight, theirs.bias, dtype)
    if packed:
        ours.pack()
    inputs = torch.randn(2, 5, 256, requires_grad=True)
    results = [
        (output, *torch.autograd.grad(output.square().sum(), inputs)) for output in (ours(inputs), theirs(inputs))
    ]
    assert ours.onednn
    for one, other in zip(*results, strict=True):
        assert torch.allclose(one.float(), other, atol=1e-4 if dtype == torch.float32 else 0.05)


@pytest.mark.skipif(not has_mkl_linear(torch.device("cpu"), torch.float32), reason="this torch lacks MKL")
def test_weights_packed_once_for_mkl_serve_any_number_of_rows(monkeypatch):
    monkeypatch.setattr(linear, "onednn_is_faster", lambda dtype: False)
    torch.manual_seed(0)
    theirs = torch.nn.Linear(256, 300).requires_grad_(False)
    ours = linear.FrozenLinear(theirs.weight, theirs.bias, torch.float32)
    ours.pack()
    for n_rows in (1, 7, 256, 1500):
        inputs = torch.randn(n_rows, 256, requires_grad=True)
        with torch.autocast("cpu", torch.bfloat16):  # as for the head of a model in bf16
            outputs = ours(inputs)
        assert torch.allclose(outputs, theirs(inputs), atol=1e-4)
        assert torch.allclose(*torch.autograd.grad(outputs.sum(), inputs), theirs.weight.sum(0), atol=1e-4)
    assert len(ours.packed) == 2


@pytest.mark.parametrize(("seconds", "chosen"), [([2.0, 1.0], True), ([1.1, 1.0], False), ([1.0, 2.0], False)])
def test_onednn_is_chosen_only_where_it_is_clearly_faster(seconds, chosen, monkeypatch):
    times = iter(seconds)  # torch's, then oneDNN's
    monkeypatch.setattr(linear, "repeat", lambda *_, **__: [next(times)])
    monkeypatch.setattr(linear, "onednn_pack", lambda weight: weight)
    assert linear.onednn_is_faster.__wrapped__(torch.float32) is chosen
