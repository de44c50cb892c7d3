"""An explanation's three plots. With many features or subgroups they show the largest."""

from collections.abc import Callable, Hashable
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from pdpe_r.data.labels import label_text
from pdpe_r.errors import InputError
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.style import (
    BLUE,
    DIVERGING,
    GREY,
    GRID,
    INK,
    MARKERS,
    PALETTE,
    WASH,
    as_text,
    new_figure,
)
from pdpe_r.results.units import Units, interval_name, units_of
from pdpe_r.results.wording import cancels

MOST_GROUPS = 6
MOST_POINTS = 1500


def forest(result: EffectTables, most: int = 30) -> Figure:
    """Each feature's mean effect and its interval; a marker for each subgroup."""
    units, groups = units_of(result), _subgroups(result)
    shown = _largest(result, min(most, 90 // max(len(groups), 1)))
    figure, axes = _effect_axes(result, shown, max(0.3, 0.13 * (len(groups) + 1)))
    parts = {None: result.effects} if not groups else {g: _of(result.effects, g) for g in groups}
    handles: list[Any] = []
    labels = []
    for number, (group, table) in enumerate(parts.items()):
        rows = table.iloc[shown.index]
        y = np.arange(len(rows)) + 0.75 * (number - (len(parts) - 1) / 2) / len(parts)
        estimate, low, high = (
            units.factor * rows[c] for c in ("estimate", "conf_low", "conf_high")
        )
        axes.hlines(y, low, high, color=PALETTE[number], linewidth=1.6)
        dots = axes.plot(estimate, y, MARKERS[number], color=PALETTE[number], markersize=5)
        if groups:
            handles += dots
            labels.append(_group_label(result, group))

    cancelled = cancels(shown).to_numpy()
    if cancelled.any():
        size = units.factor * shown["mean_absolute"][cancelled]
        handles.append(axes.barh(np.flatnonzero(cancelled), 2 * size, 0.6, -size, color="#CDD5DD"))
        labels.append("± mean size of row effects that cancel")
    if handles:
        _legend(figure, handles, labels)
    if not groups:
        _write_estimates(axes, shown, units, interval_name(result))
    return figure


def row_plot(result: EffectTables, most: int = 20) -> Figure:
    """A dot for each row's own effect, spread by density, with the mean of all or of each group."""
    units, groups = units_of(result), _subgroups(result)
    shown = _largest(result, most)
    figure, axes = _effect_axes(result, shown, 0.42)
    random = np.random.default_rng(0)
    count = len(result.row_effects)
    rows = np.sort(random.choice(count, min(count, MOST_POINTS), replace=False))
    for y, column in enumerate(shown.index):
        values = units.factor * result.row_effects.iloc[rows, column].dropna().to_numpy()
        if len(values):
            bins = ((values - values.min()) / (np.ptp(values) or 1) * 30).astype(int)
            density = np.bincount(bins)[bins]
            spread = 0.36 * random.uniform(-1, 1, len(values)) * np.sqrt(density / density.max())
            colour = GREY if groups else BLUE
            axes.scatter(values, y + spread, 6, colour, alpha=0.35, linewidths=0, rasterized=True)

    means = {_group_label(result, g): _of(result.effects, g) for g in groups}
    handles = [
        axes.plot(
            units.factor * table["estimate"].iloc[shown.index],
            np.arange(len(shown)),
            MARKERS[number],
            color=PALETTE[number] if groups else INK,
            markeredgecolor="white",
            markersize=7,
        )[0]
        for number, table in enumerate(means.values() or [result.effects])
    ]
    sampled = f"; the dots are {len(rows):,} rows drawn at random" * (len(rows) < count)
    _legend(figure, handles, list(means) or [f"Mean of all rows{sampled}"])
    return figure


def heat_map(result: EffectTables, most: int = 20) -> Figure:
    """Each pair's four-corner contrast. Only the adjusted p-value marks a pair."""
    if result.interactions.empty:
        raise InputError("There are no pairs to plot: explain two or more features, with pairs.")
    units, groups = units_of(result), _subgroups(result)[: MOST_GROUPS - 1]
    tables = {"All rows" if groups else "": result.overall.interactions}
    tables |= {_group_label(result, g): _of(result.interactions, g) for g in groups}
    cells = {title: _one_cell_a_pair(table) for title, table in tables.items()}
    names, total = _paired_names(result, cells, min(most, 10) if groups else most)

    columns = min(len(cells), 2)
    rows = -(-len(cells) // columns)
    margin = 0.065 * max(len(as_text(name, 26)) for name in names)
    side = min(0.55 * (len(names) - 1) + 0.7, 5.6 / columns + 0.5)
    width = max(columns * side + margin + 1.6, 5.5)
    figure, grid = new_figure(
        width, rows * (side + 0.8 * margin + 0.3) + 0.7, rows, columns, squeeze=False, sharey=True
    )
    # Contrasts that are slight beside the main effects must look slight.
    sizes = [table["estimate"] for table in cells.values()] + [result.effects["estimate"] / 3]
    limit = units.factor * np.nan_to_num(pd.concat(sizes).abs().max()) or 1
    some_tested = any(table["p_adjusted"].notna().any() for table in cells.values())
    for axes, (title, table) in zip(grid.flat, cells.items(), strict=False):
        image = _draw_pairs(axes, table, names, units, limit, side / len(names) > 0.36, some_tested)
        axes.set_title(title, fontsize=10, color=INK)
    for axes in grid.flat[len(cells) :]:
        axes.set_visible(False)

    bar = figure.colorbar(image, ax=grid, shrink=0.8 / rows, aspect=25)
    bar.set_label(fill(f"Four-corner contrast, {as_text(units.suffix)}", 28), fontsize=9)
    bar.ax.tick_params(labelsize=8)
    bar.outline.set_visible(False)
    figure.supxlabel(_pair_key(result, len(names), total, len(groups)), fontsize=8.5, color=GREY)
    return figure


def _subgroups(result: EffectTables) -> list[Hashable]:
    if "group" not in result.effects:
        return []
    sizes = result.effects.groupby("group", sort=False)["rows"].max()
    return [group for group in sizes.index if group in sizes.nlargest(MOST_GROUPS).index]


def _of(table: pd.DataFrame, group: Hashable) -> pd.DataFrame:
    return table[table["group"] == group]


def _group_label(result: EffectTables, group: Hashable) -> str:
    return f"{as_text(result.record['by'], 20)}: {as_text(label_text(group), 24)}"


def _largest(result: EffectTables, most: int) -> pd.DataFrame:
    """The contrasts that move rows most, a feature's levels together; the index is the position."""
    effects = result.overall.effects.reset_index(drop=True)
    if "model_estimate" in effects:
        effects["mean_absolute"] = effects["estimate"].abs()
    shown = effects[
        effects["mean_absolute"].fillna(0).rank(method="first", ascending=False) <= most
    ]
    size = shown.groupby("feature", sort=False)["mean_absolute"].transform("max")
    return shown.loc[size.sort_values(ascending=False, kind="stable").index]


def _effect_axes(result: EffectTables, shown: pd.DataFrame, pitch: float) -> tuple[Figure, Axes]:
    figure, axes = new_figure(8.4, 1.25 + pitch * len(shown))
    labels = [
        f"{as_text(feature, 30)}:  {as_text(contrast, 30)}"
        for feature, contrast in zip(shown["feature"], shown["contrast"], strict=True)
    ]
    axes.set_yticks(range(len(shown)), labels)
    axes.use_sticky_edges = False
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=GRID)
    for y in range(0, len(shown), 2):
        axes.axhspan(y - 0.5, y + 0.5, color=WASH, linewidth=0, zorder=0)
    axes.axvline(0, color=GREY, linewidth=1)
    axes.set_xlabel(fill(as_text(units_of(result).heading, 120), 70))

    total = len(result.overall.effects)
    cuts = [f"The {len(shown)} largest of {total:,} effects"] * (len(shown) < total)
    cuts += _groups_left_out(result, len(_subgroups(result)))
    axes.set_title("; ".join(cuts), loc="left", fontsize=9, color=GREY)
    return figure, axes


def _groups_left_out(result: EffectTables, shown: int) -> list[str]:
    total = result.effects["group"].nunique() if shown else 0
    return [f"{shown} of {total} subgroups"] * (shown < total)


def _legend(figure: Figure, handles: list[Any], labels: list[str]) -> None:
    columns = max(1, min(len(labels), 100 // (max(map(len, labels)) + 6)))
    figure.legend(
        handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=9
    )


def _write_estimates(axes: Axes, shown: pd.DataFrame, units: Units, interval: str) -> None:
    lines: dict[float, str] = (
        {-0.95: f"Estimate ({interval})"} if shown["conf_low"].notna().any() else {}
    )
    for y, row in enumerate(shown.itertuples()):
        limits = units.interval(row.conf_low, row.conf_high)
        lines[y] = units.number(row.estimate) + (f"  ({limits})" if limits else "")
    for height, line in lines.items():
        axes.text(
            1.02,
            height,
            line,
            transform=axes.get_yaxis_transform(),
            va="center",
            fontsize=8.5,
            color=GREY if height < 0 else INK,
        )


def _one_cell_a_pair(table: pd.DataFrame) -> pd.DataFrame:
    """Of a many-level pair's contrasts, the largest."""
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
        values[y - 1, x] = value = units.factor * pair.estimate
        if pair.flagged:
            corner = (x - 0.46, y - 1.46)
            axes.add_patch(Rectangle(corner, 0.92, 0.92, fill=False, color="black", linewidth=2))
        mark = "*" if pair.flagged else "†" if some_tested and pd.isna(pair.p_adjusted) else ""
        if text := (units.number(pair.estimate) if numbers else "") + mark:
            colour = "white" if abs(value) > 0.7 * limit else INK
            axes.text(x, y - 1, text, ha="center", va="center", fontsize=8, color=colour)
    labels = [as_text(name, 26) for name in names]
    axes.set_xticks(
        range(len(values)), labels[:-1], rotation=45, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(range(len(values)), labels[1:])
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
    cuts = [f"{shown} of {total:,} features"] * (shown < total) + _groups_left_out(result, groups)
    lines += [f"Shown: {' and '.join(cuts)}."] * bool(cuts)
    if any(feature.kind == "categorical" for feature in result.features):
        lines.append("A feature with several levels shows its largest contrast.")
    return "\n".join(lines)


PLOTS: dict[str, Callable[[Any], Figure]] = {
    "effects": forest,
    "interactions": heat_map,
    "rows": row_plot,
}
