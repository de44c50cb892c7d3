"""A forest plot of effects by subgroup, with the test of their difference."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdpe_r.errors import InputError
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.names import names_of
from pdpe_r.results.plots.parts import WIDTH, change_label, stripe
from pdpe_r.results.style import BLUE, GREY, INK, as_text, new_figure
from pdpe_r.results.subgroup_lines import counts_heading, subgroup_lines
from pdpe_r.results.text import format_p
from pdpe_r.results.units import interval_name, units_of
from pdpe_r.runtime.dialect import option

MOST_LINES = 32
FONT_SIZE = 8.5
# In points.
LETTER, GAP = 0.58 * FONT_SIZE, 10
Text = dict[int, str]


def subgroup_forest(result: EffectTables) -> Figure:
    """The largest effects that fit on a page, each over all rows and then in each subgroup."""
    if "group" not in result.effects:
        raise InputError(f"There are no subgroups to plot: name their column in {option('by')}.")
    if (every := subgroup_lines(result)).empty:
        raise InputError("There is nothing to plot: the only reported feature defines the groups.")
    lines, cuts = _fitting(every)
    units, names = units_of(result), names_of(result)
    # Each effect has a line for its name, above those of its estimates.
    lines["y"] = np.arange(len(lines)) + lines["overall"].cumsum()
    heads, count = lines[lines["overall"]], int(lines["y"].max()) + 1
    figure, axes = new_figure(WIDTH + 0.6, 1.2 + 0.225 * count)
    stripe(axes, count, list(heads["y"] - 1))
    axes.set_yticks([])
    axes.set_xlabel(change_label(units))
    for is_overall, part in lines[lines["withheld"] == ""].groupby("overall"):
        value, low, high = (units.factor * part[c] for c in ("estimate", "conf_low", "conf_high"))
        colour = INK if is_overall else BLUE
        axes.hlines(part["y"], low, high, color=colour, linewidth=1.4)
        axes.plot(value, part["y"], "D" if is_overall else "s", color=colour, markersize=5)

    groups = {y: as_text(name, 24) for y, name in zip(lines["y"], lines["label"], strict=True)}
    counts = {-1: counts_heading(result)} | dict(zip(lines["y"], lines["counts"], strict=True))
    groups[-1] = as_text(names(result.record["by"]), 24)
    edge = -_width(counts) - _width(groups)
    _write(axes, groups, 0, edge, "left")
    _write(axes, counts, 0, -GAP, "right")
    titles = {h.y - 1: as_text(names.moved(h.feature, h.contrast), 70) for h in heads.itertuples()}
    _write(axes, titles, 0, edge, "left", bold=True)

    has_limits = lines["conf_low"].notna().any()
    estimates = {-1: f"Effect ({interval_name(result)})" if has_limits else "Effect"} | {
        line.y: units.estimate(line.estimate, line.conf_low, line.conf_high)
        + " (no interval)" * bool(line.withheld)
        for line in lines.itertuples()
    }
    _write(axes, estimates, 1, GAP, "left")
    if tests := {h.y - 1: format_p(h.p_any) for h in heads.dropna(subset="p_any").itertuples()}:
        _write(axes, {-1: "p for\ndifference"} | tests, 1, _width(estimates) + 5 * GAP, "right")
    if cuts:
        figure.supxlabel("; ".join(cuts), fontsize=FONT_SIZE, color=GREY)
    return figure


def _fitting(lines: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The lines to show, and what was cut."""
    heads = lines[lines["overall"]]
    each = len(lines) // len(heads)
    most = max(1, MOST_LINES // (each + 1))
    chosen = heads["estimate"].abs().where(heads["withheld"] == "").fillna(0).nlargest(most)
    shown = lines[lines["number"].isin(heads["number"][chosen.index])].head(MOST_LINES).copy()
    cuts = [f"The {most} largest of {len(heads):,} effects"] * (most < len(heads))
    return shown, cuts + [f"{MOST_LINES - 1} of {each - 1} subgroups"] * (each > MOST_LINES)


def _width(column: Text) -> float:
    return LETTER * max(map(len, column.values())) + GAP


def _write(
    axes: Axes, column: Text, side: int, offset: float, align: str, *, bold: bool = False
) -> None:
    """A column of text, `offset` points from the axes' left or right side. Line -1 heads it."""
    for y, text in column.items():
        axes.annotate(
            text,
            (side, max(y, -0.7)),
            (offset, 0),
            axes.get_yaxis_transform(),
            "offset points",
            annotation_clip=False,
            ha=align,
            va="bottom" if y < 0 else "center",
            fontsize=FONT_SIZE,
            fontweight="bold" if bold else "normal",
            color=GREY if y < 0 else INK,
        )
