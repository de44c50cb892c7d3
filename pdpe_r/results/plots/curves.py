"""The adjusted mean over a feature's values, a panel for each feature."""

from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdpe_r.data.features import Feature
from pdpe_r.data.labels import label_text
from pdpe_r.errors import InputError
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.estimation_tables import EstimationTables
from pdpe_r.results.names import names_of
from pdpe_r.results.plots import parts
from pdpe_r.results.style import GRID, INK, MARKERS, PALETTE, as_text, new_figure
from pdpe_r.results.subgroup_lines import largest_subgroups
from pdpe_r.results.units import capital, units_of
from pdpe_r.runtime.dialect import option

# More bands than this hide each other.
MOST_BANDS = 3


def curve_plot(result: EffectTables, most: int = 12) -> Figure:
    """With subgroups, a curve for each. Points that the data cannot support are left out."""
    if result.curves.empty:
        raise InputError(f"There are no curves to plot: name their features in {option('curves')}.")
    units, names, groups = units_of(result), names_of(result), largest_subgroups(result)
    asked = list(dict.fromkeys(result.curves["feature"]))
    shown = asked[:most]
    columns = 2 if len(shown) == 4 else min(len(shown), 3)
    rows = -(-len(shown) // columns)
    size = (5.2, 3.4) if len(shown) == 1 else (parts.WIDTH, 2.2 * rows + 0.8)
    figure, grid = new_figure(*size, rows, columns, squeeze=False, sharey=True)
    handles: dict[str, Any] = {}
    for axes, name in zip(grid.flat, shown, strict=False):
        by_group = groups and not (names.features[name].levels and str(name) == result.record["by"])
        tables = [parts.of_group(result.curves, group) for group in groups] if by_group else []
        for number, table in enumerate(tables or [result.overall.curves]):
            colour = INK if groups and not by_group else PALETTE[number]
            points = _supported(table[table["feature"] == name], units.factor)
            line = _draw(axes, names.features[name], points, number, len(tables) or 1, colour)
            handles |= {parts.group_label(result, groups[number]): line} if by_group else {}
        axes.set_xlabel(fill(as_text(names.with_unit(name), 70), 36))
        axes.grid(axis="y", color=GRID)
    for axes in grid.flat[len(shown) :]:
        axes.set_visible(False)
    whose = "Adjusted" if isinstance(result, EstimationTables) else "Predicted"
    for axes in grid[:, 0]:
        axes.set_ylabel(units.in_heading(f"{whose} {units.noun}"))
    cuts = [f"{len(shown)} of {len(asked):,} curves"] * (len(shown) < len(asked))
    cuts += parts.groups_left_out(result, len(groups))
    title = "; ".join([as_text(capital(units.quantity), 120), *cuts])
    figure.suptitle(fill(title, 65), fontsize=9.5, color=INK)
    if handles:
        parts.add_legend(figure, list(handles.values()), list(handles))
    return figure


def _supported(points: pd.DataFrame, factor: float) -> pd.DataFrame:
    values = factor * points[["estimate", "conf_low", "conf_high"]]
    if "withheld" in points:
        values.loc[points["withheld"] != ""] = np.nan
    return values.assign(value=points["value"])


def _draw(
    axes: Axes, feature: Feature, points: pd.DataFrame, number: int, count: int, colour: str
) -> Any:
    style: dict[str, Any] = {"marker": MARKERS[number], "color": colour, "markersize": 4}
    if feature.levels:
        x = np.arange(len(points)) + 0.5 * (number - (count - 1) / 2) / count
        labels = [as_text(label_text(level), 18) for level in points["value"]]
        tilt: dict[str, Any] = {"rotation": 35, "ha": "right"} if len("".join(labels)) > 22 else {}
        axes.set_xticks(range(len(points)), labels, **tilt)
        axes.set_xlim(-0.5, len(points) - 0.5)
        axes.vlines(x, points["conf_low"], points["conf_high"], colour, linewidth=1.3)
        return axes.plot(x, points["estimate"], linestyle="", **style)[0]
    points = points.astype(float).sort_values("value")
    if count <= MOST_BANDS:
        band = points["value"], points["conf_low"], points["conf_high"]
        axes.fill_between(*band, color=colour, alpha=0.16, linewidth=0)
    return axes.plot(points["value"], points["estimate"], linewidth=1.5, **style)[0]
