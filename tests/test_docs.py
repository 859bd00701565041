"""The Python in the README and the manual runs, on the real model that it names."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from benchmarks.tables import markdown, tables_of
from idg_lightning import Explainer
from idg_lightning.runs.stored import StoredRun

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


@pytest.fixture(scope="module")
def model():
    try:
        hf_hub_download(MODEL, "config.json")
    except OSError:
        pytest.skip(f"{MODEL} cannot be downloaded")
    return MODEL


def snippets(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=lambda page: page.name)
def test_snippets_run(page, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for snippet in snippets(page):
        exec(snippet, names)
    assert names["e"].converged and len(names["e"].word_scores) == len(names["e"].words)


def test_the_audit_s_commands_run_and_show_what_it_says(model, tmp_path):
    script = "".join(snippets(ROOT / "docs" / "audit.md", "sh"))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, check=True)
    run = StoredRun(tmp_path / "run")
    assert run.swaps["terms"][0]["term"] == "gay" and run.groups["toxic"]["overall"]["false_negative_rate"]["mean"] > 0
    assert "the decision changed on" in (tmp_path / "other" / "changes.html").read_text()


def test_not_bad_shows_its_reversal(model):
    tree = "(S (NP The plot) (VP is (ADJP not bad)))"
    explanation = Explainer.from_pretrained(model, "interaction").explain("The plot is not bad", "POSITIVE", tree)
    phrases = {phrase.text: phrase for phrase in explanation.phrases}
    assert phrases["bad"].score < 0 < phrases["not bad"].score
    assert phrases["not bad"].interaction == max(phrase.interaction for phrase in explanation.phrases)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def still_valid(table):
    """Without the method and the metric whose definitions have changed since the stored runs."""
    columns = [place for place, title in enumerate(table.header) if title != "IOU F1"]
    rows = [[row[place] for place in columns] for row in table.rows if row[0] != "interaction"]
    return table._replace(header=[table.header[place] for place in columns], rows=rows)


@pytest.mark.parametrize("path", sorted((ROOT / "docs" / "results").glob("*.json")), ids=lambda path: path.name)
def test_the_results_page_holds_the_stored_figures(path):
    page = (ROOT / "docs" / "results.md").read_text()
    assert [table.title for table in tables_of(path) if markdown(still_valid(table)) not in page] == []
