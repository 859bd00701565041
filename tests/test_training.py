"""Fine-tuning: the head, the schedule, fp16 and the length limit."""

import json
import math

import pytest
import torch
import transformers as hf
from lightning import Trainer
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.plugins import MixedPrecision

from idg_lightning import Explainer
from idg_lightning.classifier import Classifier
from idg_lightning.data import files
from idg_lightning.data.module import PostDataModule
from tests import tiny

TEXTS = [row["text"] for row in tiny.sample_rows()[:40]]


@pytest.fixture(scope="module")
def mostly_normal(tmp_path_factory):
    """Sorted, `hate` comes first. It is the rarer class."""
    labels = ["hate" if index % 4 == 0 else "normal" for index in range(len(TEXTS))]
    return tiny.write_rows(
        tmp_path_factory.mktemp("data") / "posts.csv", ["text", "label"], zip(TEXTS, labels, strict=True)
    )


def fit(parts, path, callbacks=(), trainer=None, **recipe):
    data = PostDataModule(files.load(path, train=True), parts[1], batch_size=8)
    options = {"max_epochs": 1, "enable_model_summary": False, **tiny.QUIET, **(trainer or {})}
    Trainer(callbacks=list(callbacks), **options).fit(Classifier(*parts, **recipe), data)


@pytest.mark.parametrize("outputs", [("normal", "hate"), ("HATE", "NORMAL")])
def test_a_head_with_the_data_s_classes_is_kept_whatever_their_order(outputs, study, mostly_normal, tmp_path):
    folder = tiny.save_classifier(tmp_path / "model", labels=outputs)
    overrides = f"model.name={folder}", f"data.path={mostly_normal}", "model.learning_rate=0", "trainer.max_epochs=1"
    run = study(tmp_path / "run", *overrides, "explainer=random").succeeded()
    assert hf.AutoConfig.from_pretrained(run.folder / "model").id2label == dict(enumerate(outputs))
    assert torch.equal(tiny.own_logits(run.folder / "model", TEXTS), tiny.own_logits(folder, TEXTS))
    assert run.metrics["positive"].lower() == "hate"


def test_training_moves_the_row_of_the_named_class(mostly_normal):
    parts = tiny.make_classifier(labels=("normal", "hate"))
    torch.manual_seed(0)  # of dropout
    fit(parts, mostly_normal, trainer={"max_epochs": 40}, learning_rate=0.003)
    trained = files.load(mostly_normal, train=True).splits["train"]
    predicted = tiny.own_logits(parts, [post.text.string for post in trained]).argmax(1)
    assert [("normal", "hate")[index] for index in predicted] == [("hate", "normal")[post.label] for post in trained]


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2"])
@pytest.mark.parametrize("outputs", [("negative", "positive"), ("LABEL_0", "LABEL_1"), ("hate",), ("a", "b", "c")])
def test_any_other_head_is_started_afresh_with_the_rarer_class_second(family, outputs, mostly_normal):
    model, tokenizer = tiny.make_classifier(family, labels=outputs, pad_token_id=1)
    tokenizer.pad_token = tokenizer.pad_token or "<pad>"
    old_rows = [weight for weight in model.parameters() if weight.ndim == 2][-1].detach().clone()
    fit((model, tokenizer), mostly_normal, learning_rate=0)
    new_rows = [weight for weight in model.parameters() if weight.ndim == 2][-1]
    assert model.config.id2label == {0: "normal", 1: "hate"} and len(new_rows) == 2
    assert not any(torch.equal(new, old) for new in new_rows for old in old_rows)


def test_a_short_run_does_not_end_inside_its_warm_up(mostly_normal):
    rates = []
    watch = LambdaCallback(
        on_train_batch_start=lambda trainer, *_: rates.append(trainer.optimizers[0].param_groups[0]["lr"])
    )
    fit(tiny.make_classifier(), mostly_normal, [watch], {"max_epochs": 5})
    assert max(rates) == 2e-5 and rates.index(2e-5) == math.ceil(len(rates) / 10)


def test_fp16_clips_gradients_after_unscaling_them(mostly_normal):
    def norm_at_step(**options):
        norms = []

        def watch_steps(trainer, module):
            gradients = list(module.parameters())
            trainer.optimizers[0].register_step_post_hook(
                lambda *_: norms.append(torch.nn.utils.get_total_norm([weight.grad for weight in gradients]))
            )

        trainer = {"gradient_clip_val": 0.01, "max_steps": 1, **options}
        fit(tiny.make_classifier(), mostly_normal, [LambdaCallback(on_train_start=watch_steps)], trainer)
        return norms[0].item()

    fp16 = MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu", init_scale=256))
    assert norm_at_step(plugins=[fp16]) == pytest.approx(0.01, rel=0.01) == norm_at_step()


def test_an_explicit_length_wins_up_to_the_model_s_positions(study, explain, tmp_path):
    run = study(tmp_path / "run", "model.max_length=8", "trainer.max_epochs=1", "explainer=random").succeeded()
    assert "training posts are cut at model.max_length=8" in run.output
    assert f"Cut at the length limit: explained posts ({run.metrics['truncated']}), labelled validation" in run.output
    text = "you fool " * 50
    for max_length, seen in ((None, 6), (20, 18), (1000, tiny.MAX_TOKENS - 2)):
        with pytest.warns(UserWarning, match=f"1 of 2 texts was cut at {seen + 2} tokens"):
            explainer = Explainer.from_pretrained(run.folder / "model", "random", max_length=max_length)
            assert explainer.explain_many([text, "hi"])[0].n_seen == seen
    _, out, err = explain(text, "hi", "--max-length", 20, "--method", "random", "--json", model=run.folder / "model")
    assert json.loads(out.splitlines()[0])["n_seen"] == 18
    assert err.startswith("1 of 2 texts was cut at 20 tokens") and "--max-length reads more, up to 64" in err
