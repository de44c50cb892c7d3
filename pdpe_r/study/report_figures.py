"""Draw a study's charts."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdpe_r.attribution.comparison_plots import feature_axis
from pdpe_r.results.style import BLUE, GREY, INK, MARKERS, ORANGE, PALETTE, as_text, new_figure
from pdpe_r.study.findings import Chart
from pdpe_r.study.report_text import caption

WIDTH = 7.5
# Ranks past this are mostly noise, and are drawn faintly.
LEADING_RANKS = 5


def draw(chart: Chart) -> Figure:
    frame = chart.frame.reindex(columns=["term", "series", "estimate", "low", "high"])
    terms, series = frame["term"].nunique(), frame["series"].nunique()
    row_height = 0.3 if chart.kind == "ranks" else max(0.3, 0.095 * series + 0.08)
    figure, axes = new_figure(WIDTH, 1.3 + terms * row_height)
    if chart.kind == "ranks":
        _ranks(axes, frame)
        axes.set_ylabel(as_text(chart.axis, 100))
    else:
        _dots(axes, frame)
        axes.set_xlabel(as_text(chart.axis, 100))
        columns = series if series <= 3 else (series + 1) // 2
        figure.legend(loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    title = textwrap.fill(as_text(caption(chart), 200), 90)
    figure.suptitle(title, x=0.01, ha="left", fontsize=10, fontweight="bold", color=INK)
    return figure


def _dots(axes: Axes, frame: pd.DataFrame) -> None:
    terms, count = pd.Index(frame["term"].unique()), frame["series"].nunique()
    feature_axis(axes, [as_text(term) for term in terms])
    for row in range(0, len(terms), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#F4F7F9", linewidth=0, zorder=0)
    for position, (name, part) in enumerate(frame.groupby("series", sort=False)):
        y = terms.get_indexer(part["term"]) + 0.8 * ((position + 0.5) / count - 0.5)
        colour, marker = PALETTE[position % len(PALETTE)], MARKERS[position % len(MARKERS)]
        axes.hlines(y, 0, part["estimate"], color=colour, linewidth=5, alpha=0.3)
        axes.hlines(y, part["low"], part["high"], color=colour, linewidth=1.3)
        axes.plot(part["estimate"], y, marker, color=colour, markersize=4, label=as_text(name))


def _ranks(axes: Axes, frame: pd.DataFrame) -> None:
    series = frame["series"].unique()
    ranks = frame.pivot(index="term", columns="series", values="estimate")[series]
    for term, row in ranks.iterrows():
        moves = row.nunique() > 1
        colour = GREY if row.iloc[0] > LEADING_RANKS else ORANGE if moves else BLUE
        width = 0.7 if colour == GREY else 1.8
        axes.plot(range(len(series)), row, "--" if moves else "-", color=colour, linewidth=width)
        box = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": colour}
        for x, rank in enumerate(row):
            if np.isfinite(rank):
                axes.text(x, rank, as_text(term), ha="center", va="center", fontsize=8.5, bbox=box)
    axes.set_xticks(range(len(series)), [as_text(name) for name in series])
    axes.set_yticks(range(1, len(ranks) + 1))
    axes.set(xlim=(-0.25, len(series) - 0.75), ylim=(len(ranks) + 0.6, 0.4))
    axes.set_xlabel(
        f"The first method's top {LEADING_RANKS} are in colour. A dashed line changes rank."
    )
