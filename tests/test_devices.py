"""Apple's MPS has no float64. A CPU plays such a device here, by marking the tensors that would lie on it."""

import pytest
import torch
from lightning import Trainer
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from idg_lightning import Explainer, evaluate
from idg_lightning.choices import METHODS
from idg_lightning.classifier import Classifier
from idg_lightning.data import files
from idg_lightning.data.module import PostDataModule
from idg_lightning.explainers import IDG
from tests import tiny

DEVICE = torch.device("cpu", 0)
"""The host is the CPU without an index."""


class WithoutFloat64(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        inputs = tree_leaves((args, kwargs))
        if function == torch.Tensor.device.__get__:
            return DEVICE if hasattr(args[0], "on_device") else result
        if function is torch.Tensor.cpu:
            return result.view_as(result)
        if any(hasattr(one, "on_device") or (isinstance(one, torch.device) and one == DEVICE) for one in inputs):
            for tensor in tree_leaves(result):
                if isinstance(tensor, torch.Tensor):
                    assert tensor.dtype != torch.float64, f"{function} gives float64 on the device"
                    tensor.on_device = True
        return result


def on_device():
    model, tokenizer = tiny.make_classifier()
    for weight in model.parameters():
        weight.on_device = True
    return model, tokenizer


def test_the_stand_in_refuses_float64_until_a_tensor_is_on_the_host():
    with WithoutFloat64():
        tensor = torch.ones(2, device=DEVICE) * 2
        assert tensor.cpu().double().sum() == 4
        with pytest.raises(AssertionError, match="float64 on the device"):
            tensor.double()


@pytest.mark.parametrize("method", [*METHODS, IDG(granularity="dimension", baseline="mean")], ids=str)
def test_no_method_puts_float64_on_the_device(method):
    with WithoutFloat64():
        explainer = Explainer(*on_device(), method, "induced", device=DEVICE)
        assert explainer.engine.backend.device == DEVICE
        explainer.engine.backend.tune()
        assert evaluate(explainer, ["you are a fool", "be kind"]).metrics["failed"] == 0


def test_nor_does_a_flip_in_windows():
    with WithoutFloat64():
        explainer = Explainer(*on_device(), "lrp", "right", device=DEVICE, windows=True, max_length=8)
        assert explainer.explain("you are a fool and so are we all", flip=True).n_windows > 1


def test_nor_does_training(posts_file):
    model, tokenizer = on_device()
    classifier = Classifier(model, tokenizer, rationale_weight=1.0)
    trainer = Trainer(accelerator="cpu", max_epochs=1, logger=False, enable_checkpointing=False)
    with WithoutFloat64():
        trainer.fit(classifier, PostDataModule(files.load(posts_file), tokenizer))
    assert trainer.callback_metrics["val/loss"].dtype == torch.float32
