"""One explanation as a figure, in either form."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from idg_lightning.draw.style import style
from idg_lightning.draw.text_figure import draw_text
from idg_lightning.draw.tree_figure import draw_tree, fits_across
from idg_lightning.draw.view import View
from idg_lightning.errors import require_choice

FORMS = ("auto", "text", "tree")


def draw(view: View, form: str = "auto", axes: Axes | None = None) -> Figure:
    require_choice("form", form, FORMS)
    with style():
        as_tree = form == "tree" or (form == "auto" and view.has_phrases and fits_across(view))
        canvas = draw_tree(view, axes) if as_tree else draw_text(view, axes)
    figure = canvas.axes.get_figure(root=True)
    assert figure is not None
    return figure
