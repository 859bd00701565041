"""A tree as HTML with no script, which notebooks and W&B would strip."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from idg_lightning.draw.view import View
from idg_lightning.text.literal import literal

ASSETS = Path(__file__).with_name("assets")


@cache
def templates(*folders: Path) -> Environment:
    """Those of `folders` and ours. They escape all that they are given."""
    loader = FileSystemLoader([*folders, ASSETS])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, auto_reload=False)
    environment.filters["literal"] = literal
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def tree_html(view: View) -> str:
    """The tree and its key alone, for a page that has `tree.css`."""
    return templates().get_template("tree.html").render(view=view)


def fragment(view: View) -> str:
    return templates().get_template("fragment.html").render(view=view)


def page(view: View) -> str:
    return templates().get_template("explanation.html").render(view=view)
