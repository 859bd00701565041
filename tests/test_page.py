"""Working in the page of `idg-explain`, in a real browser."""

import csv
import shutil
from collections import Counter
from dataclasses import replace

import pytest

from idg_lightning import Explainer, cli
from idg_lightning.report.rankings import terms
from idg_lightning.runs.stored import StoredRun
from idg_lightning.text.words import Text
from tests import tiny
from tests.tiny import FORMULA

CUT = "you " * 70 + "needle"
TEXTS = [*(row["text"] for row in tiny.sample_rows()[:36]), "not now", "nothing now", FORMULA, CUT]
GROUPS = ["north", "south"] * 20


def explained(folder, model, header, rows, *options):
    path = tiny.write_rows(folder / "posts.csv", header, rows)
    arguments = model, "--method", "lrp", "--parser", "right", "--input", path, "--output", folder / "run", *options
    with pytest.raises(SystemExit, match="0"):
        cli.explain(list(map(str, arguments)))
    return StoredRun(folder / "run")


def two_classes(folder, *options, seed=0):
    """The threshold lies at the median, so that there are errors of both kinds."""
    model = tiny.save_classifier(folder / "model", seed=seed, initializer_range=0.4)
    threshold = tiny.own_logits(model, TEXTS[:-1]).softmax(1)[:, 1].sort().values[19:21].mean().item()
    rows = zip(TEXTS, ["harmless", "harmless", "insult", "insult"] * 10, GROUPS, strict=True)
    return explained(folder, model, ["text", "label", "group"], rows, "--threshold", threshold, *options)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return two_classes(tmp_path_factory.mktemp("page"))


def address(run, view=""):
    return f"{(run.folder / 'report.html').as_uri()}#{view}"


def listed(page):
    return page.locator("#list bdi").all_text_contents()


def ranked(page, kind="words"):
    rows = [row.split("\n") for row in page.locator(f"#{kind} button").all_inner_texts()]
    return [(term, int(posts), float(weight)) for term, posts, weight in rows]


def assert_ranked_as(page, explanations, sign=1):
    weights = Counter()
    for explanation in explanations:
        for term in terms(explanation):
            weights[term.words[0]] += sign * term.share * (len(term.words) == 1)
    shown = ranked(page)
    assert shown[0][2] == pytest.approx(max(weights.values()), abs=0.011)
    assert [weight for _, _, weight in shown] == pytest.approx([weights[word] for word, _, _ in shown], abs=0.011)


def test_the_page_opens_with_its_findings_and_they_lead_to_their_posts(run, page):
    page.goto(address(run))
    false_positives = [post.text[:200] for post in run.posts() if post.decided == [1] and not post.truth[1]]
    assert page.locator("h2").first.inner_text() == "Findings"
    page.click(f"#findings a:has-text('{len(false_positives)} false positives')")
    page.wait_for_function("() => document.querySelector('[name=outcome]').value")
    assert listed(page) == false_positives and "differs from the label" in page.inner_text("#legend")


def test_back_a_reload_and_a_copied_link_keep_the_view(run, page, browser):
    def view_of(page):
        page.wait_for_selector("#post:not([aria-busy])")
        values = [page.input_value(f"[name={name}]") for name in ("outcome", "group", "threshold")]
        return values, listed(page), ranked(page), page.inner_text("#post")

    page.goto(address(run))
    page.select_option("[name=group]", "north")
    unfiltered = view_of(page)
    page.select_option("[name=outcome]", "false positives")
    page.fill("[name=threshold]", "0.001")
    page.locator("#list button").nth(2).click()
    chosen = view_of(page)
    assert chosen[1] != unfiltered[1]
    page.goto("data:text/html,elsewhere")
    page.go_back()
    assert view_of(page) == chosen
    page.reload()
    assert view_of(page) == chosen
    other = browser.new_page()
    other.goto(page.url)
    assert view_of(other) == chosen
    page.go_back()
    assert view_of(page) == unfiltered
    page.goto(address(run, "class=nothing&threshold=7&outcome=constructor&post=gone"))
    assert page.inner_text("#count") == "40 of 40 posts"


def test_a_ranked_term_lists_exactly_the_posts_that_it_counts(run, page):
    page.goto(address(run, "term=not&search=now"))
    assert listed(page) == ["not now"]
    page.goto(address(run, "group=north"))
    for kind in ("words", "phrases"):
        for place, (term, count, _) in enumerate(ranked(page, kind)[:4]):
            page.locator(f"#{kind} button").nth(place).click()
            assert len(listed(page)) == count
            assert all(f" {term} " in f" {' '.join(Text.split(text.lower()).words)} " for text in listed(page))
            page.click("#term")


def test_rankings_are_for_one_class_whichever_was_explained(run, page, tmp_path):
    model = run.folder.parent / "model"
    with pytest.warns(UserWarning, match="cut"):
        for_insult = Explainer.from_pretrained(model, "lrp", "right").explain_many(TEXTS, "insult")
    targeted = two_classes(tmp_path, "--target", "insult")
    for one in (run, targeted):
        page.goto(address(one))
        assert_ranked_as(page, for_insult)
        page.select_option("[name=predicted]", "harmless")
        harmless = [own for own, post in zip(for_insult, one.posts(), strict=True) if post.decided == [0]]
        assert_ranked_as(page, harmless, sign=-1)


def test_a_cut_text_is_counted_found_and_read_to_its_end(run, page):
    page.goto(address(run))
    assert "Cut at the length limit: 1 post." in page.inner_text("#findings")
    for view in ("only=cut", "search=NEEDLE"):
        page.goto(address(run, view))
        page.wait_for_selector("#view .idg-unseen")
        assert page.inner_text("#count") == "1 of 40 posts" and page.inner_text("#view .idg-text") == CUT


def test_the_keyboard_reaches_posts_cells_and_rankings_in_few_tabs(run, page):
    page.goto(address(run))
    page.focus("#export")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    page.wait_for_selector("#heading:has-text('row 3')")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.matches('summary.idg-cell')")
    page.keyboard.press("Enter")
    assert page.locator("#view .idg-cell:visible").count() == 1
    page.focus("[name=side]")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    term, count, _ = ranked(page)[1]
    page.keyboard.press("Enter")
    assert term in page.inner_text("#term") and len(listed(page)) == count


def test_a_dark_theme_and_a_phone(run, page):
    page.set_viewport_size({"width": 390, "height": 800})
    grounds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        page.goto(address(run, "only=cut"))
        page.wait_for_selector("#post:not([aria-busy])")
        grounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate("[...document.querySelectorAll('html, .table')].every(e => e.scrollWidth <= 390)")
    assert grounds == ["rgb(255, 255, 255)", "rgb(23, 25, 28)"]


def test_the_threshold_decides_as_the_model_s_head_would(run, page):
    for threshold in (0.2, 0.8):
        page.goto(address(run, "outcome=false+negatives&group=south"))
        page.fill("#slider", str(threshold))
        head = replace(run.head, threshold=threshold)
        south = [post for post in run.posts() if post.groups == ["south"]]
        missed = [post.text[:200] for post in south if post.truth[1] and head.decide(post.probabilities) == [0]]
        assert listed(page) == missed and f"{len(missed)} false negative" in page.inner_text("#tally")


def test_any_head_of_a_multi_label_model_has_its_errors_and_drivers(page, tmp_path):
    options = {"labels": ("rude", "threat"), "problem_type": tiny.MULTI_LABEL, "initializer_range": 0.4}
    model = tiny.save_classifier(tmp_path / "model", **options)
    texts = TEXTS[:20]
    table = ["text", "threat", "rude"], [(text, place % 2, 0) for place, text in enumerate(texts)]
    page.goto(address(explained(tmp_path, model, *table, "--target", "rude"), "class=threat"))
    assert "20 explained for another class" in page.inner_text("#uncounted") and not ranked(page)

    run = explained(tmp_path, model, *table, "--target", "rude", "--each-class")
    page.reload()
    probabilities = tiny.own_logits(model, texts).sigmoid()
    for index, name in enumerate(options["labels"]):
        threshold = probabilities[:, index].sort().values[5:7].mean().item()
        page.goto(address(run, f"class={name}&outcome=false+positives&threshold={threshold}"))
        innocent = range(0, 20, 2 if name == "threat" else 1)
        flagged = [texts[place] for place in innocent if probabilities[place, index] >= threshold]
        assert listed(page) == flagged and not page.inner_text("#uncounted")
        assert_ranked_as(page, Explainer.from_pretrained(model, "lrp", "right").explain_many(flagged, name))
        page.wait_for_selector(f"#view .idg-swatch:has-text('for {name}')")
    stored = (run.folder / "other_classes" / "lrp.jsonl").read_bytes()
    explained(tmp_path, model, *table, "--target", "rude", "--each-class")
    assert (run.folder / "other_classes" / "lrp.jsonl").read_bytes() == stored


def test_a_class_without_an_output_is_named_as_the_decision(page, tmp_path):
    model = tiny.save_classifier(tmp_path / "model", labels=("insult",), problem_type=tiny.MULTI_LABEL)
    run = explained(tmp_path, model, ["text", "label"], [("a", "insult"), ("b", "harmless")], "--threshold", 0.99)
    page.goto(address(run))
    page.wait_for_selector("#view .idg-summary:has-text('decides for harmless')")
    page.fill("#slider", "0.01")
    assert page.locator("#list .tag").all_text_contents() == ["insult", "✗ insult"]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_page_exports_the_filtered_rows_of_decisions_csv(run, page):
    rows = read_csv(run.folder / "decisions.csv")
    assert [row["text"] for row in rows] == [f"'{text}" if text == FORMULA else text for text in TEXTS]
    for row, post in zip(rows[:36], run.posts(), strict=False):
        explanation = post.explanations["lrp"]
        assert [row["predicted"]] == explanation.predicted
        assert row["highlights"].lstrip("'") == " | ".join(phrase.text for phrase in explanation.highlights())
    page.goto(address(run, "group=north"))
    with page.expect_download() as download:
        page.click("#export")
    exported = read_csv(download.value.path())
    for ours, theirs in zip(exported, rows[::2], strict=True):
        assert all(
            float(cell) == float(theirs[name]) if name[:2] == "p(" else cell == theirs[name]
            for name, cell in ours.items()
        )


def test_two_runs_side_by_side(run, page, tmp_path, capsys):
    second = two_classes(tmp_path, seed=1)
    pairs = zip(run.posts(), second.posts(), strict=True)
    flipped = [after.text[:200] for before, after in pairs if before.decided != after.decided]
    cli.report([str(run.folder), str(second.folder), "--output", str(tmp_path / "changes")])
    assert f"changed on {len(flipped)} of the 40 texts" in capsys.readouterr().out and flipped
    shutil.rmtree(second.folder)
    page.goto(f"{(tmp_path / 'changes' / 'changes.html').as_uri()}#only=changed")
    page.wait_for_selector("#beside .idg-summary")
    assert listed(page) == flipped and "Words whose scores moved most" in page.inner_text("main")
