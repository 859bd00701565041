"""One look for every figure: colour-blind safe, with users' text drawn as it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from idg_lightning.draw.fonts import own_fonts
from idg_lightning.formats import replacing

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
"""Okabe and Ito's."""
GREY = "#8A8A8A"
DPI = 150


class NotebookFigure(Figure):
    """matplotlib's own shows in a notebook only once pyplot has drawn one."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        png = BytesIO()
        self.savefig(png, format="png", dpi=2 * self.dpi)
        return png.getvalue(), {"width": round(self.bbox.width)}


@contextmanager
def style() -> Iterator[None]:
    settings: Any = {
        "font.family": list(own_fonts()),
        "font.size": 9,
        "text.parse_math": False,
        "text.usetex": False,
        "axes.prop_cycle": matplotlib.cycler(color=PALETTE),  # type: ignore[attr-defined]
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "axes.titlelocation": "left",
        "legend.frameon": False,
        "legend.fontsize": 8,
        "pdf.fonttype": 42,
    }
    with matplotlib.rc_context(settings):
        yield


def panels(columns: int, rows: int = 1, width: float = 4.0, height: float = 3.0, **options: Any) -> tuple[Figure, Any]:
    figure = NotebookFigure((width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def save(figure: Figure, stem: Path) -> None:
    for kind, options in (("png", {"dpi": DPI}), ("pdf", {"metadata": {"CreationDate": None}})):
        with replacing(stem.with_name(f"{stem.name}.{kind}")) as scratch:
            figure.savefig(scratch, format=kind, **options)  # type: ignore[arg-type]
        figure.set_layout_engine("none")  # the layout is done, and takes longer than the drawing
