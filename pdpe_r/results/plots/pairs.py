"""The heat map of pairs."""

from collections.abc import Hashable
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from pdpe_r.errors import InputError
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.names import names_of
from pdpe_r.results.plots.parts import group_label, groups_left_out, of_group
from pdpe_r.results.style import (
    DIVERGING,
    GREY,
    INK,
    as_text,
    new_figure,
)
from pdpe_r.results.subgroup_lines import MOST_GROUPS, largest_subgroups
from pdpe_r.results.units import Units, units_of


def heat_map(result: EffectTables, most: int = 20) -> Figure:
    """Each pair's four-corner contrast. Only the adjusted p-value marks a pair."""
    if result.interactions.empty:
        raise InputError("There are no pairs to plot: explain two or more features, with pairs.")
    units, groups = units_of(result), largest_subgroups(result)[: MOST_GROUPS - 1]
    tables = {"All rows" if groups else "": result.overall.interactions}
    tables |= {group_label(result, g): of_group(result.interactions, g) for g in groups}
    cells = {title: _one_cell_a_pair(table) for title, table in tables.items()}
    names, total = _paired_names(result, cells, min(most, 10) if groups else most)

    columns = min(len(cells), 2)
    rows = -(-len(cells) // columns)
    labels = [as_text(names_of(result)(name), 26) for name in names]
    margin = 0.065 * max(map(len, labels))
    side = min(0.55 * (len(names) - 1) + 0.7, 5.6 / columns + 0.5)
    width = max(columns * side + margin + 1.6, 5.5)
    figure, grid = new_figure(
        width, rows * (side + 0.8 * margin + 0.3) + 0.7, rows, columns, squeeze=False, sharey=True
    )
    # Contrasts that are slight beside the main effects must look slight.
    sizes = [table["colour"] for table in cells.values()] + [result.effects["estimate"] / 3]
    limit = units.factor * np.nan_to_num(pd.concat(sizes).abs().max()) or 1
    some_tested = any(table["p_adjusted"].notna().any() for table in cells.values())
    for axes, (title, table) in zip(grid.flat, cells.items(), strict=False):
        image = _draw_pairs(axes, table, names, units, limit, side / len(names) > 0.36, some_tested)
        ticks = range(len(names) - 1)
        axes.set_xticks(ticks, labels[:-1], rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(ticks, labels[1:])
        axes.set_title(title, fontsize=10, color=INK)
    for axes in grid.flat[len(cells) :]:
        axes.set_visible(False)

    bar = figure.colorbar(image, ax=grid, shrink=0.8 / rows, aspect=25)
    bar.set_label(fill(f"Four-corner contrast, {as_text(units.suffix)}", 28), fontsize=9)
    bar.ax.tick_params(labelsize=8)
    bar.outline.set_visible(False)
    figure.supxlabel(_pair_key(result, len(names), total, len(groups)), fontsize=8.5, color=GREY)
    return figure


def _one_cell_a_pair(table: pd.DataFrame) -> pd.DataFrame:
    """Of a many-level pair's contrasts, the largest."""
    if "withheld" in table:
        estimate = table["estimate"].where(table["withheld"] == "")
        # A corrected contrast is noisy, and colour would lend chance the look of a finding.
        table = table.assign(estimate=estimate, colour=estimate * table["flagged"])
    else:
        table = table.assign(colour=table["estimate"])
    by_size = table.sort_values("estimate", key=abs, ascending=False, kind="stable")
    return by_size.drop_duplicates(["feature_1", "feature_2"])


def _paired_names(
    result: EffectTables, cells: dict[str, pd.DataFrame], most: int
) -> tuple[list[Hashable], int]:
    """The features of the marked pairs, then of the largest, in the table's order."""
    table = pd.concat(cells.values()).sort_values("flagged", ascending=False, kind="stable")
    ranked = list(dict.fromkeys(table[["feature_1", "feature_2"]].to_numpy().ravel()))
    return [f.name for f in result.features if f.name in ranked[:most]], len(ranked)


def _draw_pairs(
    axes: Axes,
    table: pd.DataFrame,
    names: list[Hashable],
    units: Units,
    limit: float,
    numbers: bool,
    some_tested: bool,
) -> AxesImage:
    position = {name: at for at, name in enumerate(names)}
    values = np.full((len(names) - 1,) * 2, np.nan)
    for pair in table[table["feature_1"].isin(names) & table["feature_2"].isin(names)].itertuples():
        x, y = sorted((position[pair.feature_1], position[pair.feature_2]))
        values[y - 1, x] = value = units.factor * pair.colour
        if pair.flagged:
            corner = (x - 0.46, y - 1.46)
            axes.add_patch(Rectangle(corner, 0.92, 0.92, fill=False, color="black", linewidth=2))
        mark = "*" if pair.flagged else "†" if some_tested and pd.isna(pair.p_adjusted) else ""
        if text := (units.number(pair.estimate) if numbers else "") + mark:
            colour = "white" if abs(value) > 0.7 * limit else INK
            axes.text(x, y - 1, text, ha="center", va="center", fontsize=8, color=colour)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    edges = np.arange(len(names)) - 0.5
    for draw in (axes.hlines, axes.vlines):
        draw(edges, edges[0], edges[-1], color="white", linewidth=1.5, zorder=0.9)
    return axes.imshow(values, DIVERGING, Normalize(-limit, limit), interpolation="none")


def _pair_key(result: EffectTables, shown: int, total: int, groups: int) -> str:
    table = pd.concat([result.overall.interactions, result.interactions])
    alpha = result.record["alpha"]
    if table["p_adjusted"].isna().all():
        lines = ["No pair was tested, so none is marked as an interaction."]
    else:
        lines = [f"* Interaction in the data (adjusted p < {alpha:g})."]
        lines[0] += "" if table["flagged"].any() else " None was found."
        lines[0] += "  † Not tested." * bool(table["p_adjusted"].isna().any())
    cuts = [f"{shown} of {total:,} features"] * (shown < total) + groups_left_out(result, groups)
    lines += [f"Shown: {' and '.join(cuts)}."] * bool(cuts)
    if "withheld" in table:
        lines.append("Only interactions are coloured. A white cell has no estimate.")
    if any(feature.kind == "categorical" for feature in result.features):
        lines.append("A feature with several levels shows its largest contrast.")
    return "\n".join(lines)
