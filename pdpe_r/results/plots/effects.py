"""Each feature's effect, on average and row by row. With many, the largest are shown."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.names import names_of
from pdpe_r.results.plots.parts import (
    WIDTH,
    add_legend,
    change_label,
    group_label,
    groups_left_out,
    of_group,
    stripe,
)
from pdpe_r.results.style import BLUE, GREY, INK, MARKERS, PALETTE, as_text, new_figure
from pdpe_r.results.subgroup_lines import largest_subgroups
from pdpe_r.results.units import Units, interval_name, units_of
from pdpe_r.results.wording import cancels

MOST_POINTS = 1500


def forest(result: EffectTables, most: int = 30) -> Figure:
    """Each feature's mean effect and its interval; a marker for each subgroup."""
    units, groups = units_of(result), largest_subgroups(result)
    shown = _largest(result, min(most, 90 // max(len(groups), 1)))
    figure, axes = _effect_axes(result, shown, max(0.26, 0.13 * (len(groups) + 1)))
    parts = {g: of_group(result.effects, g) for g in groups} or {None: result.effects}
    handles: list[Any] = []
    labels = []
    for number, (group, table) in enumerate(parts.items()):
        rows = table.iloc[shown.index]
        y = np.arange(len(rows)) + 0.75 * (number - (len(parts) - 1) / 2) / len(parts)
        estimate, low, high = (
            units.factor * rows[c] for c in ("estimate", "conf_low", "conf_high")
        )
        # A value that the data cannot support may lie anywhere, and would set the axis.
        estimate = estimate.where(rows.get("withheld", pd.Series("", rows.index)) == "")
        axes.hlines(y, low, high, color=PALETTE[number], linewidth=1.6)
        dots = axes.plot(estimate, y, MARKERS[number], color=PALETTE[number], markersize=5)
        if groups:
            handles += dots
            labels.append(group_label(result, group))

    cancelled = cancels(_sized(result)).to_numpy()[shown.index]
    if cancelled.any():
        size = units.factor * shown["mean_absolute"][cancelled]
        handles.append(axes.barh(np.flatnonzero(cancelled), 2 * size, 0.6, -size, color="#CDD5DD"))
        labels.append("± mean size of row effects that cancel")
    if handles:
        add_legend(figure, handles, labels)
    if not groups:
        _write_estimates(axes, shown, units, interval_name(result))
    return figure


def row_plot(result: EffectTables, most: int = 20) -> Figure:
    """A dot for each row's own effect, spread by density, with the mean of all or of each group."""
    units, groups = units_of(result), largest_subgroups(result)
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

    means = {group_label(result, g): of_group(result.effects, g) for g in groups}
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
    add_legend(figure, handles, list(means) or [f"Mean of all rows{sampled}"])
    return figure


def _sized(result: EffectTables) -> pd.DataFrame:
    """The overall effects by position. A corrected one's size owes nothing to a model's rows."""
    effects = result.overall.effects.reset_index(drop=True)
    if "withheld" in effects:
        effects["mean_absolute"] = effects["estimate"].abs().where(effects["withheld"] == "", 0)
    return effects


def _largest(result: EffectTables, most: int) -> pd.DataFrame:
    """The contrasts that move rows most, a feature's levels together."""
    effects = _sized(result)
    shown = effects[
        effects["mean_absolute"].fillna(0).rank(method="first", ascending=False) <= most
    ]
    size = shown.groupby("feature", sort=False)["mean_absolute"].transform("max")
    return shown.loc[size.sort_values(ascending=False, kind="stable").index]


def _effect_axes(result: EffectTables, shown: pd.DataFrame, pitch: float) -> tuple[Figure, Axes]:
    figure, axes = new_figure(WIDTH + 0.6, 1.25 + pitch * len(shown))
    names = names_of(result)
    labels = [
        f"{as_text(names(feature), 32)}, {as_text(names.move(feature, contrast), 28)}"
        for feature, contrast in zip(shown["feature"], shown["contrast"], strict=True)
    ]
    axes.set_yticks(range(len(shown)), labels)
    stripe(axes, len(shown), range(0, len(shown), 2))
    axes.set_xlabel(change_label(units_of(result)))

    total = len(result.overall.effects)
    cuts = [f"The {len(shown)} largest of {total:,} effects"] * (len(shown) < total)
    cuts += groups_left_out(result, len(largest_subgroups(result)))
    axes.set_title("; ".join(cuts), loc="left", fontsize=9, color=GREY)
    return figure, axes


def _write_estimates(axes: Axes, shown: pd.DataFrame, units: Units, interval: str) -> None:
    lines: dict[float, str] = (
        {-0.95: f"Estimate ({interval})"} if shown["conf_low"].notna().any() else {}
    )
    for y, row in enumerate(shown.itertuples()):
        lines[y] = units.estimate(row.estimate, row.conf_low, row.conf_high)
        lines[y] += " (no interval)" * bool(getattr(row, "withheld", ""))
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
