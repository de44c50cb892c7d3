"""What several plots share."""

from collections.abc import Hashable
from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdpe_r.data.labels import label_text
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.names import names_of
from pdpe_r.results.style import (
    GREY,
    GRID,
    WASH,
    as_text,
)
from pdpe_r.results.units import Units

# In inches: the width of a page's text, so that a figure prints at its own size.
WIDTH = 7.2


def of_group(table: pd.DataFrame, group: Hashable) -> pd.DataFrame:
    return table[table["group"] == group]


def group_label(result: EffectTables, group: Hashable) -> str:
    return f"{as_text(names_of(result)(result.record['by']), 20)}: {as_text(label_text(group), 24)}"


def groups_left_out(result: EffectTables, shown: int) -> list[str]:
    total = result.effects["group"].nunique() if shown else 0
    return [f"{shown} of {total} subgroups"] * (shown < total)


def add_legend(figure: Figure, handles: list[Any], labels: list[str]) -> None:
    columns = max(1, min(len(labels), 100 // (max(map(len, labels)) + 6)))
    figure.legend(
        handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=9
    )


def change_label(units: Units) -> str:
    label = fill(as_text(f"Change in {units.quantity}", 140), 50)
    return f"{label}\n(percentage points)" if units.in_percent else label


def stripe(axes: Axes, count: int, shaded: range | list[int]) -> None:
    """Make the axes of a forest plot with `count` lines, the first at the top."""
    axes.use_sticky_edges = False
    axes.set_ylim(count - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=GRID)
    for y in shaded:
        axes.axhspan(y - 0.5, y + 0.5, color=WASH, linewidth=0, zorder=0)
    axes.axvline(0, color=GREY, linewidth=1)
