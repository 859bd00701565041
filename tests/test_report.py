"""Figures, the page in a real browser, the terminal and W&B, on texts that try to act."""

import csv
import io
import json
import shutil
import struct
import warnings
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from playwright.sync_api import sync_playwright
from rich.console import Console

from idg_lightning import Explainer, cli
from idg_lightning.draw.terminal import print_tree
from idg_lightning.report.classifier_figures import decisions_and_roc
from idg_lightning.report.rankings import terms
from idg_lightning.report.sentences import verdicts
from idg_lightning.report.wandb import build_dashboard
from tests import tiny

MARKUP = "<user> said <!-- hi --> & <b>bye</b> </script> $5 or $6"
ESCAPES, SPELLED = "[red]zebra \x1b[2J\x1b]0;title\x07", r"[red]zebra \x1b[2J\x1b]0;title\x07"
FORMULA = "=SUM(A1) @zebra"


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


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    yield page
    assert not faults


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


@pytest.mark.parametrize("n_words", [6, 25, 70])
def test_no_two_labels_of_a_tree_overlap(n_words):
    words = " ".join(row["text"] for row in tiny.sample_rows()).split()
    text = " ".join(["🙂", "$5", *words][:n_words])
    figure = (
        Explainer(*tiny.make_classifier(max_position_embeddings=512), "interaction", "induced").explain(text).plot()
    )
    with warnings.catch_warnings(action="error"):  # such as a missing glyph
        FigureCanvasAgg(figure).draw()
    labels = [label for label in figure.axes[0].texts if label.get_text()]
    assert "🙂" in [label.get_text() for label in labels] and not any(label.get_parse_math() for label in labels)
    assert not any(a.overlaps(b) for a, b in combinations([label.get_window_extent() for label in labels], 2))


def test_the_terminal_shows_text_as_text(bert):
    for text, shown in ((MARKUP, MARKUP), (ESCAPES, SPELLED)):
        console = Console(file=io.StringIO(), width=200)
        print_tree(Explainer(*bert, parser="right").explain(text).view(), console)
        assert shown in console.file.getvalue() and "\x1b" not in console.file.getvalue()


def test_rankings_hold_no_formula(run):
    with (run.folder / "figures" / "ranking_words.csv").open(encoding="utf-8-sig") as file:
        words = {row["text"] for row in csv.DictReader(file)}
    assert "'@zebra" in words and "the" not in words and not any(word[0] in "=+-@" for word in words)


def test_a_text_that_hardly_moves_the_model_weighs_little_in_rankings():
    def shares(spread):
        explanation = Explainer(*tiny.make_classifier(initializer_range=spread), parser="flat").explain(
            "have a nice day"
        )
        return sum(abs(term.share) for term in terms(explanation) if len(term.words) == 1)

    assert shares(0.02) < 0.01 and 0.5 < shares(1.0) <= 1


def test_one_explanation_s_page(bert, page):
    explanation = Explainer(*bert, parser="right").explain(MARKUP)
    page.set_content(explanation.to_html())
    assert page.locator(".idg-word").all_text_contents() == explanation.words
    assert MARKUP in page.inner_text("body") and page.locator("b").count() == 0


def test_the_browser_over_posts(run, page):
    page.goto((run.folder / "report.html").as_uri())
    assert page.inner_text("#count") == "15 of 15 posts"
    widths = page.locator("img").evaluate_all(
        "images => Promise.all(images.map(i => (i.loading = 'eager', i.decode().then(() => i.naturalWidth))))"
    )
    assert len(widths) == len(list(run.folder.glob("figures/*.png"))) > 10 and min(widths) > 100
    for query, shown in (("</script>", MARKUP), ("[red]", SPELLED)):
        page.fill("#search", query)
        assert (page.inner_text("#count"), page.text_content("#text")) == ("1 of 15 posts", shown)
        page.wait_for_selector("#post:not([aria-busy])")
        assert page.locator("#tree .idg-cell").first.get_attribute("title").startswith(f"{shown}: ")
        assert page.locator("#tree b, #tree script").count() == 0
    assert page.locator("#methods td:first-child").all_text_contents() == ["rationale", "idg", "interaction", "ig"]
    page.fill("#search", "")
    (_, false_positives), (false_negatives, _) = run.metrics["classifier_curves"]["test"]["confusion"]
    for outcome, count in (("false negatives", false_negatives), ("false positives", false_positives)):
        page.select_option("#outcome", outcome)
        assert page.inner_text("#count") == f"{count} of 15 posts"
    page.select_option("#outcome", "")
    driver = page.locator("#words td").first.inner_text()
    page.locator("#words tr").first.click()
    assert page.input_value("#search") == driver and driver in page.text_content("#text").lower()
    page.check("#unconverged")
    assert page.inner_text("#count") == "0 of 15 posts"


def test_the_page_tells_errors_for_each_class_of_a_multi_label_model(page, tmp_path):
    folder = tiny.save_classifier(tmp_path / "model", labels=("rude", "threat"), problem_type=tiny.MULTI_LABEL)
    texts = [row["text"] for row in tiny.sample_rows()[:20]]
    probabilities = tiny.own_logits(folder, texts).sigmoid()
    threshold = probabilities[:, 1].sort().values[9:11].mean().item()
    tiny.write_rows(tmp_path / "posts.csv", ["text", "threat", "rude"], [(t, i % 2, 0) for i, t in enumerate(texts)])
    options = [
        "--method",
        "ig",
        "--threshold",
        threshold,
        "--input",
        tmp_path / "posts.csv",
        "--output",
        tmp_path / "run",
    ]
    with pytest.raises(SystemExit, match="0"):
        cli.explain([str(folder), *map(str, options)])
    page.goto((tmp_path / "run" / "report.html").as_uri())
    flagged = probabilities >= threshold
    expected = {
        "false positives: threat": flagged[::2, 1].sum(),
        "false negatives: threat": (~flagged[1::2, 1]).sum(),
        "false positives: rude": flagged[:, 0].sum(),
    }
    for outcome, count in expected.items():
        page.select_option("#outcome", outcome)
        assert page.inner_text("#count") == f"{count} of 20 posts"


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


def test_the_dashboard_builds_and_needs_a_login_to_save(capsys):
    assert "idg/auprc" in build_dashboard("someone", "project")._to_model().model_dump_json()
    with pytest.raises(SystemExit, match="2"):
        cli.dashboard(["someone"])
    assert "wandb login" in capsys.readouterr().err


@pytest.mark.parametrize(("gap", "verdict"), [(0.02, "ig better than idg"), (0.0002, "no clear difference")])
def test_a_verdict_needs_a_difference_that_the_table_can_show(gap, verdict):
    metrics = {
        "methods": {"idg": {"aucpc": {}}, "ig": {"aucpc": {}}},
        "differences": {"aucpc": {"idg - ig": {"mean": -gap, "low": -2 * gap, "high": -gap / 2}}},
        "better_than": {"aucpc": {"ig": ["idg"]}},
    }
    assert verdicts(metrics) == [f"AUCPC: {verdict}."]


def test_a_long_text_s_figure_shows_its_strongest_passage():
    words = ["a"] * 1000
    words[700] = "fool"
    explainer = Explainer.from_function(lambda texts: [text.count("fool") for text in texts], ["y"], activation="none")
    texts = [one.get_text() for one in explainer.explain(" ".join(words)).plot().axes[0].texts]
    assert "fool" in texts and texts.count("a") == 149
    assert any("of 1,000: the passage" in text for text in texts)


@pytest.mark.parametrize(("n_classes", "n_numbers"), [(3, 9), (200, 0)])
def test_the_confusion_matrix_has_numbers_only_where_they_can_be_read(n_classes, n_numbers):
    curves = {"classes": list(map(str, range(n_classes))), "confusion": np.eye(n_classes, dtype=int), "roc": {}}
    assert len(decisions_and_roc(curves, {}, "test").axes[0].texts) == n_numbers
