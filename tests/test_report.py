"""A study's figures, page and W&B run, on texts that try to act."""

import csv
import json
import shutil
import socket
import struct

import numpy as np
import pytest

from idg_lightning import Explainer, cli
from idg_lightning.report.classifier_figures import decisions_and_roc
from idg_lightning.report.page import write_page
from idg_lightning.report.rankings import terms
from idg_lightning.report.sentences import verdicts
from idg_lightning.report.wandb import build_dashboard
from idg_lightning.runs.stored import StoredRun
from tests import tiny
from tests.tiny import ESCAPES, FORMULA, MARKUP, SPELLED


@pytest.fixture(scope="module")
def posts(tmp_path_factory):
    path = tiny.write_posts(tmp_path_factory.mktemp("posts") / "posts.csv")
    with path.open("a", newline="") as file:
        csv.writer(file).writerows([text, "insult", "test", "[0]"] for text in (MARKUP, ESCAPES, FORMULA))
    return path


@pytest.fixture(scope="module")
def run(study, posts, tmp_path_factory):
    overrides = (
        f"data.path={posts}",
        "explainer=[idg,ig,interaction]",
        "callbacks.report.figures=true",
        "logger=wandb",
    )
    return study(tmp_path_factory.mktemp("report") / "run", *overrides).succeeded()


def test_every_figure_is_drawn_again_without_the_model(run, tmp_path):
    folder = shutil.copytree(
        run.folder, tmp_path / "run", ignore=shutil.ignore_patterns("figures", "*.safetensors", "wandb")
    )
    cli.report([str(folder)])
    names = {path.name for path in (folder / "figures").iterdir()}
    assert names == {path.name for path in (run.folder / "figures").iterdir()}
    stems = "methods plausibility faithfulness level_support level_curves_idg classifier_val classifier_test training"
    stems += " data_counts data_distributions cloud_words_1 cloud_pairs_1 tree_short tree_medium tree_long"
    assert {f"{stem}.{kind}" for stem in stems.split() for kind in ("png", "pdf")} <= names


def test_rankings_hold_no_formula(run):
    with (run.folder / "figures" / "ranking_words.csv").open(encoding="utf-8-sig") as file:
        words = {row["text"] for row in csv.DictReader(file)}
    assert "'@zebra" in words and "the" not in words and not any(word[0] in "=+-@" for word in words)


def test_under_lrp_a_phrase_s_share_is_its_words_together(bert):
    shares = dict(terms(Explainer(*bert, "lrp", "right").explain("have a nice day")))
    assert shares["nice", "day"] == pytest.approx(shares["nice",] + shares["day",])


def test_a_text_that_hardly_moves_the_model_weighs_little_in_rankings():
    def shares(spread):
        explanation = Explainer(*tiny.make_classifier(initializer_range=spread), parser="flat").explain(
            "have a nice day"
        )
        return sum(abs(term.share) for term in terms(explanation) if len(term.words) == 1)

    assert shares(0.02) < 0.01 and 0.5 < shares(1.0) <= 1


@pytest.mark.parametrize("width", [390, 1300])
def test_the_study_s_page(run, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((run.folder / "report.html").as_uri())
    assert page.inner_text("#count") == "15 of 15 posts" and "Accuracy on the 15" in page.inner_text("#findings")
    widths = page.locator("figure img").evaluate_all(
        "images => Promise.all(images.map(i => (i.loading = 'eager', i.decode().then(() => i.naturalWidth))))"
    )
    assert len(widths) == len(list(run.folder.glob("figures/*.png"))) > 10 and min(widths) > 100
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert not any("figures/" in caption for caption in page.locator("figcaption").all_text_contents())
    page.locator("figure button").first.press("Enter")
    assert page.locator("dialog img").bounding_box()["width"] == widths[0]
    page.keyboard.press("Escape")

    scores = {method: own["sufficiency"]["mean"] for method, own in run.metrics["methods"].items()}
    winners = page.locator("tr:has(td.best[data-name='Sufficiency ↓']) td:first-child").all_text_contents()
    assert min(scores, key=scores.get) in winners and max(scores, key=scores.get) not in winners
    assert "Area under the comprehensiveness perturbation curve" in page.inner_text("main")

    for query, shown in (("</script>", MARKUP), ("[red]", SPELLED)):
        page.fill("[name=search]", query)
        page.wait_for_selector("#post:not([aria-busy])")
        assert (page.inner_text("#count"), page.text_content("#view .idg-text")) == ("1 of 15 posts", shown)
        assert page.locator("#post b, #post script, #list b").count() == 0
    titles = page.locator("#beside h4").all_text_contents()
    assert [title.split(":")[0] for title in titles] == ["Rationale", "interaction", "ig"]
    assert page.locator("#beside .idg-word").first.get_attribute("style").startswith("background:#009e73")
    page.fill("[name=search]", "")
    (_, false_positives), (false_negatives, _) = run.metrics["classifier_curves"]["test"]["confusion"]
    for outcome, count in (("false negatives", false_negatives), ("false positives", false_positives)):
        page.select_option("[name=outcome]", outcome)
        assert page.inner_text("#count") == f"{count} of 15 posts"


def test_a_post_that_lacks_the_chosen_method_is_accounted_for(run, page, tmp_path):
    folder = shutil.copytree(run.folder, tmp_path / "run", ignore=shutil.ignore_patterns("*.safetensors", "wandb"))
    journal = folder / "explanations" / "ig.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[2:]))
    page.goto(write_page(StoredRun(folder), []).as_uri() + "#method=ig")
    assert page.inner_text("#uncounted") == "Not counted: 2 without an explanation by ig."
    page.wait_for_selector("#view:has-text('ig has no explanation of this post')")


def offline_records(folder):
    """Read W&B's transaction log: blocks of 32 KiB, holding pieces of protobuf records."""
    from wandb.proto.wandb_internal_pb2 import Record

    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    content, position, pending = path.read_bytes(), 7, b""
    while position + 7 <= len(content):
        if (left := 32768 - position % 32768) < 7:
            position += left
            continue
        _, size, kind = struct.unpack_from("<IHB", content, position)
        pending += content[position + 7 : position + 7 + size]
        position += 7 + size
        if kind in (1, 4):
            yield Record.FromString(pending)
            pending = b""


def test_wandb_goes_offline_and_keeps_users_texts(run):
    records = list(offline_records(run.folder))
    logged = {item.key or item.nested_key[0]: item.value_json for record in records for item in record.history.item}
    assert float(logged["idg/aucpc"]) == run.metrics["methods"]["idg"]["aucpc"]["mean"]
    assert {"train/loss", "val/loss", "metrics", "figures/faithfulness", "curves/sufficiency_table"} <= set(logged)
    assert not any(key.startswith(("explanations", "figures/tree", "figures/cloud")) for key in logged)
    assert not any(b"zebra" in path.read_bytes() for path in (run.folder / "wandb").rglob("*") if path.is_file())
    assert "wandb sync" in run.output


def test_wandb_gets_texts_on_request_and_a_run_for_each_job(study, posts, tmp_path):
    overrides = (f"data.path={posts}", "train=false", "logger=wandb", "logger.upload_texts=true", "explainer=idg,ig")
    sweep = study(tmp_path / "sweep", "-m", *overrides).succeeded()
    runs = [next(r.run for r in offline_records(sweep.folder / job) if r.HasField("run")) for job in "01"]
    assert runs[0].run_id != runs[1].run_id and runs[0].run_group == runs[1].run_group != ""
    (table,) = sweep.folder.glob("0/wandb/offline-*/files/media/table/explanations*")
    assert {MARKUP, SPELLED} <= {row[1] for row in json.loads(table.read_text())["data"]}


def test_with_a_login_and_no_service_the_run_goes_offline(study, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
    environment = {"WANDB_API_KEY": "0" * 40, "WANDB_BASE_URL": url, "WANDB_INIT_TIMEOUT": "1"}
    run = study(tmp_path / "run", "train=false", "logger=wandb", environment=environment).succeeded()
    assert "cannot be used online" in run.output and "wandb sync" in run.output


def test_the_dashboard_builds_and_needs_a_login_to_save(capsys):
    assert "idg/auprc" in build_dashboard("someone", "project")._to_model().model_dump_json()
    with pytest.raises(SystemExit, match="2"):
        cli.dashboard(["someone"])
    assert "wandb login" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("gap", "n_posts", "verdict"),
    [
        (0.02, 10, "ig better than idg"),
        (0.0002, 10, "no clear difference"),
        (0.02, 9, "too few posts to compare the methods"),
    ],
)
def test_a_verdict_needs_enough_posts_and_a_difference_that_the_table_can_show(gap, n_posts, verdict):
    metrics = {
        "methods": {"idg": {"aucpc": {}}, "ig": {"aucpc": {}}},
        "differences": {"aucpc": {"idg - ig": {"mean": -gap, "low": -2 * gap, "high": -gap / 2, "n": n_posts}}},
        "better_than": {"aucpc": {"ig": ["idg"]}},
    }
    assert verdicts(metrics) == [f"AUCPC: {verdict}."]


@pytest.mark.parametrize(("n_classes", "n_numbers"), [(3, 9), (200, 0)])
def test_the_confusion_matrix_has_numbers_only_where_they_can_be_read(n_classes, n_numbers):
    curves = {"classes": list(map(str, range(n_classes))), "confusion": np.eye(n_classes, dtype=int), "roc": {}}
    assert len(decisions_and_roc(curves, {}, "test").axes[0].texts) == n_numbers
