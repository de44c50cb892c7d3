"""One look for every figure, set on the figure itself so that pyplot's state is left alone."""

import io
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from pdpe_r.data.labels import printable

# Okabe and Ito's colours, which stay distinct under the common colour-vision deficiencies.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
BLUE, ORANGE = PALETTE[:2]
MARKERS = ("o", "s", "D", "^", "v", "P", "X")
INK, GREY, GRID, WASH = "#1F2933", "#6B7785", "#E4E8EC", "#F4F7F9"
DIVERGING = LinearSegmentedColormap.from_list("diverging", [BLUE, "#F7F7F7", ORANGE])


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png", dpi=110)


def new_figure(
    width: float = 7.5, height: float = 4.0, rows: int = 1, columns: int = 1, **layout: Any
) -> tuple[Figure, Any]:
    """A figure, in inches, and its axes as `Figure.subplots` gives them."""
    margins = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.06)
    figure = Plot(figsize=(width, height), layout=margins, facecolor="white")
    axes = figure.subplots(rows, columns, **layout)
    for each in figure.axes:
        _dress(each)
    return figure, axes


def _dress(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelcolor=INK, labelsize=9, length=3)
    axes.set_prop_cycle(color=PALETTE)
    axes.set_axisbelow(True)
    for label in (axes.xaxis.label, axes.yaxis.label):
        label.set(color=INK, fontsize=9.5)


def as_text(label: Any, most: int = 60) -> str:
    """A user's name as a label: never mathematics, and shortened in the middle if it is long."""
    text = printable(label)
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"
    return text.replace("$", r"\$")


def figure_bytes(figure: Figure, kind: str, dpi: int = 160) -> bytes:
    """A figure as "png", "pdf" or "svg". The same figure always gives the same bytes."""
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(kind)
    buffer = io.BytesIO()
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "pdf.fonttype": 42}),
        warnings.catch_warnings(),
    ):
        if kind == "svg":  # The viewer draws the text, with fonts of its own.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=undated)
    return buffer.getvalue()


def save_figure(figure: Figure, stem: Path, kinds: Iterable[str] = ("png", "pdf")) -> None:
    for kind in kinds:
        stem.parent.mkdir(parents=True, exist_ok=True)
        stem.with_name(f"{stem.name}.{kind}").write_bytes(figure_bytes(figure, kind, dpi=300))
