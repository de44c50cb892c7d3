"""Figures of a comparison: all methods at once, and one patient under PDPE, SHAP and LIME."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from pdpe_r.attribution.comparison_result import LABELS, ComparisonTables
from pdpe_r.results.style import (
    BLUE,
    GREY,
    GRID,
    INK,
    MARKERS,
    ORANGE,
    PALETTE,
    as_text,
    new_figure,
)
from pdpe_r.results.text import format_cell, format_number

QUESTIONS = {
    "pdpe": "If this feature moved",
    "shap": "Its share of the prediction",
    "lime": "Being in its quartile or level",
}
COLOURS = dict(zip(LABELS, PALETTE, strict=False))
SHAPES = dict(zip(LABELS, MARKERS, strict=False))


def comparison_plot(result: ComparisonTables, most: int = 15) -> Figure:
    """Relative importance by feature; beside it, each method's agreement with PDPE and time."""
    shown, labels = result.largest(most), result.labels
    figure, grid = new_figure(
        10, max(4.6, 1.3 + 0.42 * len(shown)), rows=2, columns=2, width_ratios=(2.5, 1)
    )
    grid[1, 0].remove()
    axes = grid[0, 0]
    axes.set_subplotspec(axes.get_gridspec()[:, 0])
    feature_axis(axes, [as_text(name, 30) for name in shown["feature"]])
    for number, (method, label) in enumerate(labels.items()):
        y = np.arange(len(shown)) + 0.75 * (number - (len(labels) - 1) / 2) / len(labels)
        axes.hlines(y, 0, shown[method], color=COLOURS[method], linewidth=0.8, alpha=0.5)
        label += " (no sign)" * (method == "permutation")
        axes.plot(
            shown[method], y, SHAPES[method], color=COLOURS[method], markersize=4.5, label=label
        )
    axes.set_xlabel("Relative importance")
    total = len(result.scores)
    _title(axes, f"The {len(shown)} largest of {total:,} features" if len(shown) < total else "")
    figure.legend(loc="outside lower center", ncols=len(labels), frameon=False, fontsize=9)

    with_pdpe = result.agreement.query("method_1 == 'pdpe'").set_index("method_2")
    texts = [
        f"{ranks:.2f}" + ("" if np.isnan(signs) else f"; {signs:.0%}")
        for ranks, signs in zip(with_pdpe["rank_correlation"], with_pdpe["same_sign"], strict=True)
    ]
    _method_dots(grid[0, 1], with_pdpe["rank_correlation"], labels, texts)
    grid[0, 1].set_xlim(min([0, *with_pdpe["rank_correlation"].dropna()]) - 0.05, 1.05)
    grid[0, 1].set_xlabel("Rank correlation")
    _title(grid[0, 1], "With PDPE: ranks; same sign")

    cost = 1000 * result.seconds / result.rows
    _method_dots(grid[1, 1], cost, labels, [format_number(value, 2) for value in cost])
    grid[1, 1].set(xscale="log", xlabel="Milliseconds a row", xlim=(cost.min() / 3, cost.max() * 3))
    grid[1, 1].xaxis.set(
        major_formatter=FuncFormatter(lambda x, _: f"{x:g}"), minor_locator=NullLocator()
    )
    grid[1, 1].locator_params(axis="x", numticks=4)
    _title(grid[1, 1], "Time")
    return figure


def patient_plot(result: ComparisonTables, label: Hashable, most: int = 12) -> Figure:
    """One row's largest features, with a panel for each method and one scale for all."""
    table, methods = result.row(label), ["pdpe", *result.local]
    shown = table.loc[table[methods].abs().mean(axis=1).fillna(0).nlargest(most).index]
    figure, grid = new_figure(
        2.6 + 2.7 * len(methods),
        1.7 + 0.34 * len(shown),
        1,
        len(methods),
        sharex=True,
        sharey=True,
        squeeze=False,
    )
    names = [
        f"{as_text(name, 28)} = {as_text(format_cell(value) or 'missing', 16)}"
        for name, value in zip(shown["feature"], shown["value"], strict=True)
    ]
    unit = "probability" if result.explanation.output == "probability" else "prediction"
    for axes, method in zip(grid.flat, methods, strict=True):
        values = shown[method].to_numpy()
        axes.barh(range(len(shown)), values, 0.62, color=np.where(values > 0, ORANGE, BLUE))
        feature_axis(axes, names)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.set_xlabel(f"Change in {unit}")
        _title(axes, f"{LABELS[method]}\n{QUESTIONS[method]}")
    for y, (value, contrast) in enumerate(zip(shown["pdpe"], shown["contrast"], strict=True)):
        _note(grid[0, 0], as_text(contrast, 20), 0, y, to_left=value > 0, color=GREY, fontsize=7.5)
    # The contrasts are written across the axis from their bars.
    limit = 1.08 * np.nan_to_num(shown[methods].abs().max(axis=None)) or 1
    grid[0, 0].set_xlim(-limit, limit)

    positive = result.explanation.positive
    heading = f"Row {as_text(label, 30)}"
    heading += "" if positive is None else f": the probability of {as_text(positive, 30)}"
    heading += f"; the {len(shown)} largest of {len(table):,} features" * (len(shown) < len(table))
    figure.suptitle(heading, fontsize=10.5, color=INK)
    return figure


def feature_axis(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=GRID)
    axes.axvline(0, color=GREY, linewidth=1)


def _method_dots(axes: Axes, values: pd.Series, labels: dict[str, str], texts: list[str]) -> None:
    feature_axis(axes, [labels[method].replace(" ", "\n") for method in values.index])
    for y, (method, text) in enumerate(zip(values.index, texts, strict=True)):
        axes.plot(values[method], y, SHAPES[method], color=COLOURS[method], markersize=6)
        axes.text(1.03, y, text, transform=axes.get_yaxis_transform(), va="center", fontsize=8.5)


def _note(axes: Axes, text: str, x: float, y: float, to_left: bool, **style: Any) -> None:
    offset, side = ((-4, 0), "right") if to_left else ((4, 0), "left")
    axes.annotate(text, (x, y), offset, textcoords="offset points", ha=side, va="center", **style)


def _title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontsize=9.5, color=INK)
