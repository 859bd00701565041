"""`python -m idg_lightning`, and its parts in a Trainer of one's own."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hydra import compose, initialize_config_dir
from lightning import Callback, Trainer
from sklearn.metrics import roc_auc_score

from idg_lightning import Explainer, UserError, evaluate
from idg_lightning.__main__ import CONF
from idg_lightning.callbacks.evaluate import Evaluate
from idg_lightning.callbacks.explain import Explain
from idg_lightning.callbacks.report import Report
from idg_lightning.classifier import Classifier
from idg_lightning.data import files
from idg_lightning.data.module import PostDataModule
from idg_lightning.dropout import fast_dropout
from idg_lightning.explainers import IDG, IG, Method, Random
from idg_lightning.metrics.faithfulness import Faithfulness
from idg_lightning.metrics.plausibility import Plausibility
from idg_lightning.study.build import build
from idg_lightning.study.settings import typed_settings
from idg_lightning.text.parsers import Induced, RightBranching
from tests import tiny
from tests.tiny import QUIET


@pytest.mark.parametrize(
    "override",
    [f"+experiment={path.stem}" for path in sorted((CONF / "experiment").iterdir())]
    + [
        f"{group}={path.stem}"
        for group in ("explainer", "baseline", "parser")
        for path in sorted((CONF / group).iterdir())
    ],
)
def test_every_config_composes_and_builds(override):
    with initialize_config_dir(str(CONF), version_base="1.3"):
        settings = typed_settings(compose("config", [override, "output_dir=unused"]))
    explain, evaluate, report = map(build, settings.callbacks.values())
    assert [type(one) for one in (explain, evaluate, report)] == [Explain, Evaluate, Report]
    group, _, choice = override.partition("=")
    if group == "explainer":
        assert list(explain.methods) == [choice] and isinstance(explain.methods[choice], Method)
    elif group == "baseline":
        assert explain.methods["idg"].baseline == explain.methods["ig"].baseline == choice
    elif group == "parser":
        assert explain.parser.name == choice
    else:
        assert settings.name == choice and {"ig", "random"} <= set(explain.methods)


def test_the_study_trains_explains_and_reports(study, tmp_path):
    methods = ["idg", "idg_word", "ig", "shap", "interaction", "random", "lime", "input_x_gradient", "rationale_head"]
    overrides = f"explainer=[{','.join(methods)}]", "model.rationale_weight=1", "trainer.max_epochs=4"
    run = study(tmp_path / "run", *overrides, "explain.limit=8", "explain.precision=auto").succeeded()
    metrics = run.metrics
    assert list(metrics["methods"]) == methods and metrics["supervised"] == ["rationale_head"]
    assert metrics["classifier"]["accuracy"]["n"] == 12 and metrics["validation"]["f1"]["n"] == 8
    assert {scores["aucpc"]["n"] for scores in metrics["methods"].values()} == {
        8 - metrics["skipped"].get("misclassified", 0)
    }
    assert "aucpc_ho" in metrics["methods"]["idg"] and "aucpc_ho" not in metrics["methods"]["ig"]
    assert not any("rationale_head" in pair for pair in metrics["differences"]["aucpc"])
    assert "Faithfulness" in run.output and "induced trees" in run.output
    assert {"config.yaml", "environment.json", "report.html"} <= {path.name for path in run.folder.iterdir()}

    epochs = json.loads((run.folder / "model" / "history.json").read_text())["epochs"]
    assert epochs[-1]["train/loss"] < epochs[0]["train/loss"]
    losses = [-np.log(post["probabilities"][post["label"]]) for post in run.lines("predictions/val")]
    assert np.mean(losses) == pytest.approx(min(epoch["val/loss"] for epoch in epochs), abs=0.01)
    first = run.lines("explanations/idg")[0]
    assert Explainer.from_pretrained(run.folder / "model", "ig").explain(first["text"]).label == first["label"]


def test_callbacks_in_a_default_trainer_equal_a_direct_call(bert, posts_file, tmp_path):
    corpus, evaluate = files.load(str(posts_file)), Evaluate()
    trainer = Trainer(callbacks=[Explain(tmp_path, {"idg": IDG()}, Induced(), precision=32), evaluate], **QUIET)
    (logged,) = trainer.test(Classifier(*bert), PostDataModule(corpus, bert[1], batch_size=5), verbose=False)
    assert logged["test/accuracy"] == pytest.approx(evaluate.metrics["classifier"]["accuracy"]["mean"])

    explainer, plausibility, faithfulness = (
        Explainer(*bert, parser="induced", precision=32),
        Plausibility(),
        Faithfulness(),
    )
    for post in corpus.splits["test"]:
        explanation = explainer.explain(post.text.string)

        def probability(masks, words=post.text.words, label=post.label):
            texts = [
                " ".join(word if kept else "[PAD]" for word, kept in zip(words, mask, strict=True)) for mask in masks
            ]
            with torch.no_grad():
                return bert[0](**bert[1](texts, padding=True, return_tensors="pt")).logits.softmax(1)[:, label].numpy()

        if explanation.label == corpus.classes[post.label]:
            faithfulness.update(np.array(explanation.word_scores), probability)
            if post.rationale:
                plausibility.update(np.array(explanation.word_scores), np.array(post.rationale))
    for name, value in (faithfulness.compute() | plausibility.compute()).items():
        assert evaluate.metrics["methods"]["idg"][name]["mean"] == pytest.approx(value.item(), abs=1e-4)


def test_callbacks_work_in_any_order_and_on_part_of_the_posts(bert, posts_file, tmp_path):
    evaluate = Evaluate()
    callbacks = [Report(figures=False), evaluate, Explain(tmp_path, {"ig": IG()}, Induced())]
    data = PostDataModule(files.load(str(posts_file)), bert[1], batch_size=4)
    Trainer(callbacks=callbacks, limit_test_batches=2, **QUIET).test(Classifier(*bert), data, verbose=False)
    assert evaluate.metrics["posts"] == evaluate.metrics["classifier"]["accuracy"]["n"] == 8
    assert "8 test posts" in (tmp_path / "report.html").read_text()


def test_an_earlier_method_with_few_fixed_nodes_does_not_fail_a_later_command(bert, posts_file, tmp_path):
    for methods in ({"ig": IG(n_steps=2)}, {"random": Random()}):
        callbacks = [Explain(tmp_path, methods, Induced()), evaluate := Evaluate()]
        Trainer(callbacks=callbacks, **QUIET).test(Classifier(*bert), PostDataModule(files.load(posts_file), bert[1]))
    assert evaluate.metrics["not_converged"] == {"ig": 12, "random": 0}


def test_leaving_out_levels_saves_masks_and_changes_no_other_figure(bert, posts_file, tmp_path):
    def evaluated(name, **options):
        methods = {"idg": IDG(granularity="dimension"), "idg_word": IDG(granularity="word")}
        callbacks = [Explain(tmp_path / name, methods, Induced(), precision=32), evaluate := Evaluate(**options)]
        data = PostDataModule(files.load(str(posts_file)), bert[1])
        Trainer(callbacks=callbacks, **QUIET).test(Classifier(*bert), data, verbose=False)
        means = {(m, k): one["mean"] for m, scores in evaluate.metrics["methods"].items() for k, one in scores.items()}
        return means, sum(len(post["probabilities"]) for post in evaluate.explain.run.masks.values())

    (full, all_masks), (lean, fewer_masks) = evaluated("all"), evaluated("some", high_order=["idg"])
    assert full.keys() - lean.keys() == {("idg_word", "aucpc_ho"), ("idg_word", "aospc_ho")}
    assert lean == pytest.approx({key: full[key] for key in lean}, abs=1e-4) and fewer_masks < all_masks


def test_each_removal_gives_its_own_faithfulness(bert, posts_file, tmp_path):
    drops = set()
    for removal in ("pad", "mask", "delete"):
        callbacks = [Explain(tmp_path / removal, {"ig": IG()}, Induced()), evaluate := Evaluate(removal=removal)]
        data = PostDataModule(files.load(str(posts_file)), bert[1])
        Trainer(callbacks=callbacks, **QUIET).test(Classifier(*bert), data, verbose=False)
        drops.add(evaluate.metrics["methods"]["ig"]["sufficiency"]["mean"])
    assert len(drops) == 3


@pytest.mark.parametrize("family", ["bert", "xlnet", "roberta"])
def test_fit_turns_dropout_on_and_learns(family, posts_file):
    modes = []

    class Watch(Callback):
        def on_train_batch_start(self, trainer, module, *_):
            modes.append(module.model.training)

    model, tokenizer = tiny.make_classifier(family)
    data = PostDataModule(files.load(str(posts_file)), tokenizer, batch_size=8)
    trainer = Trainer(max_epochs=20, callbacks=[Watch()], gradient_clip_val=2, limit_val_batches=0, **QUIET)
    trainer.fit(Classifier(model, tokenizer, learning_rate=0.003, warmup_steps=2), data)
    assert all(modes) and trainer.callback_metrics["train/loss"] < 0.35


def test_fast_dropout_is_dropout():
    torch.manual_seed(0)
    layer = torch.nn.Dropout(0.1)
    with fast_dropout(layer):
        dropped = layer(torch.ones(100_000, 4))
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.1] * 4, abs=0.004)
    assert dropped.max().item() == pytest.approx(1 / 0.9, abs=1e-4)


class Fragile(RightBranching):
    def __init__(self, breaking):
        self.breaking = breaking

    def parse(self, texts, word_vectors):
        if any(text.string in self.breaking for text in texts):
            raise RuntimeError("runaway parse")
        return super().parse(texts, word_vectors)


def test_one_post_cannot_sink_a_run_but_many_do(bert, posts_file, tmp_path):
    corpus = files.load(str(posts_file))
    texts = [post.text.string for post in corpus.splits["test"]]

    class SometimesNaN(Random):
        def attribute(self, backend, cases, trees):
            attributions = super().attribute(backend, cases, trees)
            for case, attribution in zip(cases, attributions, strict=True):
                attribution.scores *= np.nan if case.encoded.text.string == texts[0] else 1
            return attributions

    def run(folder, breaking):
        evaluate, methods = Evaluate(), {"idg": IDG(), "shaky": SometimesNaN()}
        trainer = Trainer(callbacks=[Explain(folder, methods, Fragile(breaking)), evaluate], **QUIET)
        trainer.test(Classifier(*bert), PostDataModule(corpus, bert[1]), verbose=False)
        return evaluate.metrics

    metrics = run(tmp_path / "few", texts[1:2])
    assert metrics["skipped"]["the parse failed: runaway parse"] == 1
    assert metrics["skipped"]["shaky gave a score that is not finite"] == 1
    assert {scores["aucpc"]["n"] for scores in metrics["methods"].values()} == {12 - sum(metrics["skipped"].values())}
    with pytest.raises(UserError, match="6 of 12 posts failed"):
        run(tmp_path / "many", texts[1:6])


def test_many_unconverged_integrals_fail_the_run(study, tmp_path):
    run = study(tmp_path / "run", "train=false", "explain.tolerance=1e-9", "explain.max_steps=8").wait()
    assert run.code == 2 and "did not converge" in run.output and run.metrics["not_converged"]["ig"] == 12


@pytest.mark.parametrize(
    ("override", "cure"),
    [
        ("data.path=missing.csv", "Check the path"),
        ("model.name=/no/such/model", "save_pretrained"),
        ("explain.limit=0", "1 or more"),
        ("explain.output=odds", "Choose from: log_odds"),
        ("evaluate.removal=blank", "Choose from: auto, pad"),
        ("evaluate.high_order=[igd]", "Choose from: idg"),
        ("parser=given", "parser=induced"),
        ("explainer=rationale_head", "model.rationale_weight"),
        ("+trainer.speed=9", "Change trainer"),
        ("+model.learning_rte=1", "There is no setting model.learning_rte. Did you mean learning_rate?"),
        ("+sede=1", "Did you mean seed?"),
        ("+explainer.ig.steps=3", "unexpected keyword argument 'steps'"),
        ("model.batch_size=many", "model.batch_size is not valid"),
        ("explain.target=spam", "Its classes are: harmless, insult"),
    ],
)
def test_mistakes_stop_the_run_before_training(study, tmp_path, override, cure):
    run = study(tmp_path / "run", override).wait()
    assert run.code == 2 and cure in run.output
    assert "Traceback" not in run.output and "Epoch" not in run.output


def test_a_mistake_leaves_the_folder_usable(study, tmp_path):
    assert study(tmp_path / "run", "explainer=rationale_head").wait().code == 2
    study(tmp_path / "run", "trainer.max_epochs=1").succeeded()


def test_data_without_labels(study, tmp_path):
    (tmp_path / "posts.csv").write_text('text,spans\nyou fool,"[4, 5]"\n,[]\nhello there,[]\n')
    metrics = study(tmp_path / "run", f"data.path={tmp_path / 'posts.csv'}").succeeded().metrics
    assert (metrics["classifier"], metrics["skipped"], metrics["rationale_faults"]) == (
        {},
        {"empty text": 1},
        {"empty": 1},
    )
    assert (metrics["methods"]["idg"]["auprc"]["n"], metrics["methods"]["idg"]["aucpc"]["n"]) == (1, 2)


def test_classes_are_matched_by_name_not_by_position(study, tmp_path):
    def accuracy(name, labels, *overrides, **config):
        folder = tiny.save_classifier(tmp_path / name, labels=labels, **config)
        run = study(
            tmp_path / f"{name}-run", f"model.name={folder}", "train=false", "explainer=random", *overrides
        ).wait()
        return run.metrics["classifier"]["auroc"]["mean"] if run.code == 0 else run.output

    straight = accuracy("straight", ("harmless", "insult"))
    assert accuracy("swapped", ("INSULT", "HARMLESS")) == pytest.approx(1 - straight) != straight
    assert accuracy("renamed", ("ok", "bad"), "model.labels=[harmless,insult]") == straight
    assert "model.labels" in accuracy("unknown", ("ok", "bad"))
    assert "model.positive" in accuracy("multi", "xyz", problem_type="multi_label_classification")
    rows = [row for row in tiny.sample_rows() if row["split"] == "test"][:12]
    sigmoid = accuracy("sigmoid", ("toxic",))
    logits = tiny.own_logits(tmp_path / "sigmoid", [row["text"] for row in rows])
    assert sigmoid == pytest.approx(roc_auc_score([row["label"] == "insult" for row in rows], logits[:, 0])) != 0.5


def test_a_sweep_trains_once_for_each_model_and_compares(study, tmp_path):
    sweep = study(tmp_path / "sweep", "-m", "baseline=zero,mask", "seed=0,1", "explainer=ig").succeeded()
    assert len(list(sweep.folder.glob("shared/*/model"))) == 2
    jobs = [json.loads(Path(sweep.folder / str(job) / "run.json").read_text()) for job in range(4)]
    assert len({job["weights"] for job in jobs}) == 2
    assert [job["methods"]["ig"]["baseline"] for job in jobs] == ["zero", "zero", "mask", "mask"]
    with (sweep.folder / "comparison.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["metric"] == "comprehensiveness"]
    means = {row["job"]: float(row["mean"].lstrip("'")) for row in rows}
    first, second = "baseline=zero seed=0", "baseline=mask seed=0"
    assert means[f"{second} - {first}"] == pytest.approx(means[second] - means[first]) != 0
    assert "baseline=mask seed=1" in means and "Paired differences in faithfulness" in sweep.output
    assert "Best by validation F1" in sweep.output and (sweep.folder / "comparison.png").exists()


def test_normalised_faithfulness_equals_evaluate_s_and_resumes(study, model_folder, tmp_path):
    texts = ["you fool", "what a kind thought"]
    file = tiny.write_rows(tmp_path / "posts.csv", ["text"], [[text] for text in texts])
    overrides = f"data.path={file}", "explainer=lrp", "evaluate.normalised=true"
    run = study(tmp_path / "run", *overrides).succeeded()
    ours = evaluate(model_folder, texts, ["lrp"], normalised=True, precision=32).methods["lrp"]
    for name in ("comprehensiveness_normalised", "sufficiency_normalised"):
        assert run.metrics["methods"]["lrp"][name] == pytest.approx(ours[name], abs=1e-3)
    masks = (run.folder / "masks.jsonl").read_bytes()
    assert "Comprehensiveness (0–1)" in study(run.folder, *overrides).succeeded().output
    assert (run.folder / "masks.jsonl").read_bytes() == masks
