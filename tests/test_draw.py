"""The view of one text: in a real browser, in the terminal, and as a figure."""

import io
import re
import warnings
from itertools import combinations, pairwise

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from rich.console import Console

from idg_lightning import Explainer, Explanation, UserError
from idg_lightning.draw import fonts
from idg_lightning.draw.outline import Outline
from idg_lightning.draw.terminal import print_view
from tests import tiny
from tests.tiny import ESCAPES, MARKUP, SPELLED

FILLER = " ".join(word for row in tiny.sample_rows() for word in row["text"].split() if word.isalpha()).split()
LONG = (
    f"{' '.join(FILLER[:40])}.\n\n{' '.join(FILLER[40:90])} zebra {' '.join(FILLER[90:110])}. See https://{'x' * 150}"
)
HEBREW = "אחת שתיים שלוש"


def zebras(text, method="interaction", **options):
    """Each zebra adds 4 to the log-odds, from -2."""

    def predict(texts):
        return [1 / (1 + 2.718 ** (2 - 4 * one.count("zebra"))) for one in texts]

    return Explainer.from_function(predict, ["striped"], method).explain(text, **options)


def boxes_of(figure):
    with warnings.catch_warnings(action="error"):  # such as a missing glyph
        FigureCanvasAgg(figure).draw()
    return [(label.get_text(), label.get_window_extent()) for label in figure.axes[0].texts if label.get_text()]


def test_the_summary_says_what_was_decided_why_and_what_would_flip_it():
    assert zebras("a zebra ran", flip=True).summary() == (
        "The model decides for striped (p = 0.881). “zebra” speaks most for striped. "
        "Without “zebra” it decides for no class (striped: p = 0.119)."
    )
    assert zebras("a horse").summary().endswith("No phrase speaks clearly for striped.")


def test_the_folded_tree_keeps_the_strong_words_and_where_they_meet():
    explanation = zebras("one two three zebra five six seven eight nine zebra eleven. A horse.", "shap")
    outline = Outline(explanation.view())
    rows = [(explanation.phrases[node].text, depth) for node, depth in outline.folded(outline.chosen)]
    assert rows[0] == ("one two three zebra five six seven eight nine zebra eleven.", 0)
    assert rows[1:3] == [("zebra five six seven eight nine zebra eleven.", 1), ("zebra", 2)]
    assert rows[-1][0] == "zebra" and len(rows) <= 5


# HTML


@pytest.mark.parametrize("width", [390, 1300])
def test_a_long_comment_reads_as_typed_and_fits(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto("data:text/html,")
    page.set_content(zebras(LONG).to_html())
    assert page.locator("meta[name=viewport]").count() == 1
    assert page.inner_text(".idg-text") == LONG and page.inner_text(".idg-text u") == "zebra"
    shown = page.locator(".idg-cell:visible bdi").all_text_contents()
    assert "zebra" in shown and len(shown) < 8
    page.locator(".idg-all > summary").first.press("Enter")
    assert page.locator(".idg-cell:visible").count() > len(shown)

    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    cells = page.locator(".idg-cell").evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().toJSON())")
    assert min(cell["width"] for cell in cells) > 180
    assert all(above["bottom"] <= below["top"] + 0.5 for above, below in pairwise(cells))


def test_markup_stays_text_and_the_key_names_everything(bert, page):
    explanation = Explainer(*bert, "interaction", "right").explain(MARKUP)
    page.set_content(explanation.to_html())
    assert page.locator(".idg-word").all_text_contents() == explanation.words
    body = page.inner_text("body")
    assert MARKUP in body and page.locator("b").count() == 0
    assert all(part in body for part in ("log-odds", f"for {explanation.label}", "in context", "alone", "Δ: what"))


def test_hebrew_runs_leftward_in_a_browser(page):
    page.set_content(zebras(f"{HEBREW}\none two {HEBREW} three").to_html())
    lefts = page.locator(".idg-word").evaluate_all("words => words.map(word => word.getBoundingClientRect().left)")
    assert lefts[0] > lefts[1] > lefts[2] > 500
    assert lefts[3] < lefts[4] < lefts[7] < lefts[6] < lefts[5] < lefts[8]


def test_unknown_words_are_marked_and_saved(bert, page, tmp_path):
    explanation = Explainer(*bert, "lrp", "right").explain("you बेवकूफ fool")
    explanation.save(tmp_path / "e.json")
    assert Explanation.load(tmp_path / "e.json").unknown_words == [1]
    page.set_content(explanation.to_html())
    assert page.locator(".idg-word.idg-unknown").all_text_contents() == ["बेवकूफ"]


def test_a_list_and_a_figure_show_in_a_notebook():
    explanations = Explainer.from_function(lambda texts: [0.5] * len(texts), ["y"]).explain_many(["a b"] * 30)
    assert explanations._repr_html_().count('class="idg-text"') == 20 and "of 30" in explanations._repr_html_()
    assert explanations[25:]._repr_html_().count('class="idg-text"') == 5
    assert explanations[0].plot()._repr_png_()[0].startswith(b"\x89PNG")


# The terminal


def printed(explanation, width=200, **options):
    console = Console(file=io.StringIO(), width=width)
    print_view(explanation.view(), console, **options)
    return console.file.getvalue()


def test_the_terminal_shows_text_as_text(bert):
    for text, shown in ((MARKUP, MARKUP), (ESCAPES, SPELLED)):
        output = printed(Explainer(*bert, parser="right").explain(text))
        assert shown in output and "\x1b" not in output


def test_the_terminal_folds_a_long_tree_unless_asked():
    explanation = zebras(LONG)
    folded, whole = printed(explanation, 80), printed(explanation, 80, all_phrases=True)
    assert re.sub(r"\s", "", LONG) in re.sub(r"\s", "", folded)
    assert len(folded.splitlines()) < 30 < len(explanation.phrases) < len(whole.splitlines())


# Figures


@pytest.mark.parametrize("form", ["tree", "text"])
@pytest.mark.parametrize("n_words", [6, 25, 70])
def test_no_two_labels_of_a_figure_overlap(n_words, form):
    text = " ".join(["🙂", "$5", *FILLER][:n_words])
    explainer = Explainer(*tiny.make_classifier(max_position_embeddings=512), "interaction", "induced")
    figure = explainer.explain(text).plot(form)
    boxes = boxes_of(figure)
    assert "🙂" in dict(boxes) and not any(label.get_parse_math() for label in figure.axes[0].texts)
    assert not any(a.overlaps(b) for (_, a), (_, b) in combinations(boxes, 2))
    assert all(box.x0 >= 0 and box.x1 <= figure.bbox.width for _, box in boxes)
    assert figure.axes[0].child_axes[0].get_xlabel().startswith("push in log-odds for ")


@pytest.mark.parametrize("text", ["a zebra ran", LONG])
def test_a_figure_keeps_to_the_axes_that_it_is_given(text):
    figure = Figure((8, 3))
    axes, _ = figure.subplots(1, 2)
    assert zebras(text).plot(ax=axes) is figure
    assert all(axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max) for _, box in boxes_of(figure))
    with pytest.raises(UserError, match="auto, text, tree"):
        zebras(text).plot("cloud")


@pytest.mark.parametrize(("form", "n_shown"), [("tree", 150), ("auto", 400)])
def test_a_long_text_s_figure_shows_its_strongest_passage(form, n_shown):
    words = ["a"] * 1000
    words[700] = "zebra"
    texts = [one.get_text() for one in zebras(" ".join(words)).plot(form).axes[0].texts]
    assert "zebra" in texts and texts.count("a") == n_shown - 1
    assert any("of 1,000: the passage" in text for text in texts)


@pytest.mark.parametrize(
    ("text", "form", "order"),
    [(HEBREW, "tree", [2, 1, 0]), (HEBREW, "text", [2, 1, 0]), (f"{HEBREW} New York", "auto", [3, 4, 2, 1, 0])],
)
def test_hebrew_runs_leftward_in_a_figure(text, form, order):
    boxes = dict(boxes_of(zebras(text).plot(form)))
    assert sorted(text.split(), key=lambda word: boxes[word].x0) == [text.split()[place] for place in order]


def test_a_date_runs_rightward_among_hebrew():
    boxes = dict(boxes_of(zebras("אחת 12/05 שתיים hello 42 שלוש").plot()))
    order = [text.lstrip("\u200f") for text in sorted(boxes, key=lambda text: boxes[text].x0)]
    assert order[-8:] == ["שלוש", "hello", "42", "שתיים", "12", "/", "05", "אחת"]


def test_the_key_says_where_a_phrase_is_only_the_sum_of_its_words():
    assert "the sum of its words" in zebras("a zebra ran", "occlusion").view().tree_key
    assert "the sum of its words" not in zebras("a zebra ran").view().tree_key


def test_any_installed_font_draws_what_ours_lack(tmp_path, monkeypatch):
    letter, other_letter = "\U00011f04", "\U00011f05"  # of Kawi, which a machine is unlikely to have
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0)), pen.lineTo((500, 0)), pen.lineTo((250, 700)), pen.closePath()
    font = FontBuilder(1000)
    font.setupGlyphOrder([".notdef", "letter"])
    font.setupCharacterMap({ord(letter): "letter"})
    font.setupGlyf(dict.fromkeys([".notdef", "letter"], pen.glyph()))
    font.setupHorizontalMetrics(dict.fromkeys([".notdef", "letter"], (600, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "One Letter", "styleName": "Regular"})
    font.setupOS2(), font.setupPost()
    font.save(tmp_path / "letter.ttf")
    monkeypatch.setattr(fonts.font_manager, "findSystemFonts", lambda: [str(tmp_path / "letter.ttf")])
    monkeypatch.setattr(fonts, "_installed", fonts._installed.__wrapped__)
    assert {letter, "<U+11F05>"} <= set(dict(boxes_of(zebras(f"{letter} {other_letter}").plot("text"))))
