"""Who is in the sample, and what happened to them. Counts are of rows; the rest is weighted."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.family import Censored, Count
from pdpe_r.data.features import Feature
from pdpe_r.data.follow_up import CENSORED, COMPETING, EVENT
from pdpe_r.data.sample import MISSING_GROUP, Sample
from pdpe_r.inference.observed import MIN_ROWS, group_means

# By feature, the rows whose value was imputed.
Imputed = Mapping[Hashable, np.ndarray]
CHARACTERISTICS = (
    *("outcome", "variable", "kind", "level", "rows", "share"),
    *("mean", "sd", "q1", "median", "q3", "skewed"),
)
# Past this skewness, a mean and an SD give a false picture.
MOST_SKEW = 1


def characteristics(sample: Sample, imputed: Imputed) -> pd.DataFrame:
    """`outcome` is "all" or a key of `outcome_groups`. `kind` says what a line describes: the
    rows, the outcome, the time, a feature's values, a level, or values missing or set apart."""
    counted = sample.weights > 0
    masks = {"all": counted} | {key: at & counted for key, at in outcome_groups(sample).items()}
    groups = {key: np.flatnonzero(at) for key, at in masks.items() if at.any()}
    weights, total = sample.weights, sample.weights.sum()
    lines: list[dict[str, Any]] = [
        {"outcome": key, "kind": "rows", "rows": len(rows), "share": weights[rows].sum() / total}
        for key, rows in groups.items()
    ]
    if not sample.family.binary:
        lines += _measured(sample.y, weights, groups, variable=sample.family.name, kind="outcome")
    if (time := sample.exposure if sample.times is None else sample.times) is not None:
        lines += _measured(time, weights, groups, kind="time", skewed=True)
    for feature in sample.features:
        lines += _feature_lines(sample, feature, imputed, groups)
    return _table(lines, CHARACTERISTICS, ("variable", "level"))


def outcome_groups(sample: Sample) -> dict[str, np.ndarray]:
    y = sample.y
    if isinstance(sample.family, Censored):
        event, other, lost = map(sample.follow_up.ended_by, (EVENT, COMPETING, CENSORED))
        free = ~(event | other | lost)
        return {"event": event, "competing": other, "event_free": free, "censored": lost}
    if sample.family.binary:
        return {"positive": y == 1, "negative": y == 0}
    if isinstance(sample.family, Count) and not np.median(y):
        return {"some": y > 0, "none": y == 0}
    low = y <= _quartiles(y, sample.weights)[1]
    return {"lower": low, "upper": ~low} if not low.all() else {}


def level_counts(sample: Sample, features: Sequence[Feature], imputed: Imputed) -> pd.DataFrame:
    """`group` is None over all rows, `feature` for a whole group, and `level` for unknown ones."""
    splits: list[tuple[Sequence[Hashable], Integers]] = [([None], np.zeros(len(sample.y), int))]
    if by := sample.by:
        # A row whose subgroup was imputed goes to a further one, which is not reported.
        splits.append(
            (by.labels, np.where(imputed_groups(sample, imputed), len(by.labels), by.codes))
        )
    lines = []
    for groups, codes in splits:
        lines += _counts(sample, codes, [{"group": group} for group in groups])
        for feature in filter(lambda each: each.levels, features):
            levels = (*feature.levels, None)
            at = np.nan_to_num(_observed(sample, feature, imputed), nan=len(levels) - 1)
            cells = [
                {"group": group, "feature": feature.name, "level": level}
                for group in groups
                for level in levels
            ]
            found = _counts(sample, codes * len(levels) + at.astype(int), cells)
            lines += [line for line in found if line["rows"] or line["level"] is not None]
    names = ("group", "feature", "level")
    return _table(lines, (*names, "rows", "events", "time", "mean"), names)


def imputed_groups(sample: Sample, imputed: Imputed) -> np.ndarray:
    """The rows whose subgroup is not known, but imputed."""
    by = sample.by
    if by is None or MISSING_GROUP in by.labels:
        return np.zeros(len(sample.y), bool)
    return {str(name): rows for name, rows in imputed.items()}.get(by.name, by.codes < 0)


def _table(
    lines: list[dict[str, Any]], columns: Sequence[str], names: Sequence[str]
) -> pd.DataFrame:
    """The columns of `names` keep their labels' types, with None where a line has none."""
    kept = {name: pd.Series([line.get(name) for line in lines], dtype=object) for name in names}
    return pd.DataFrame(lines, columns=columns).assign(**kept)


def _counts(sample: Sample, codes: Integers, cells: list[dict[str, Any]]) -> list[dict[str, Any]]:
    count = max(len(cells), codes.max() + 1)

    def total(values: Any) -> Floats:
        return np.bincount(codes, values * (sample.weights > 0), count)

    columns = {"rows": total(1).astype(int), "mean": group_means(sample, codes, count).values}
    # The count or the time of a few rows is nearly one row's own.
    shown = np.where((columns["rows"] < MIN_ROWS) & (columns["rows"] > 0), np.nan, 1)
    if sample.family.binary or isinstance(sample.family, Count):
        columns["events"] = total(sample.y) * shown
    if sample.exposure is not None:
        columns["time"] = total(sample.exposure) * shown
    return [cell | {name: v[at] for name, v in columns.items()} for at, cell in enumerate(cells)]


def _observed(sample: Sample, feature: Feature, imputed: Imputed) -> Floats:
    return np.where(imputed.get(feature.name, False), np.nan, feature.numbers(sample.frame))


def _feature_lines(
    sample: Sample, feature: Feature, imputed: Imputed, groups: Mapping[str, Integers]
) -> Iterator[dict[str, Any]]:
    """A level's share is of the known values, and that of gaps is of all rows."""
    values, weights = _observed(sample, feature, imputed), sample.weights
    if not feature.levels:
        yield from _measured(values, weights, groups, variable=feature.name, kind="values")
    apart = sample.set_apart.get(feature.name, np.zeros(len(values), bool))
    gaps = {"missing": np.isnan(values) & ~apart, "set_apart": apart}
    for key, rows in groups.items():
        line = {"outcome": key, "variable": feature.name}
        if feature.levels:
            known = rows[~np.isnan(values[rows])]
            at, size = values[known].astype(int), len(feature.levels)
            shares = np.bincount(at, weights[known], size) / (weights[known].sum() or np.nan)
            counts = np.bincount(at, minlength=size)
            for level, count, share in zip(feature.levels, counts, shares, strict=True):
                yield line | {"kind": "level", "level": level, "rows": count, "share": share}
        for kind, lacking in gaps.items():
            if lacking.any():
                share = np.average(lacking[rows], weights=weights[rows])
                yield line | {"kind": kind, "rows": lacking[rows].sum(), "share": share}


def _measured(
    values: Floats, weights: Floats, groups: Mapping[str, Integers], **line: Any
) -> Iterator[dict[str, Any]]:
    for key, rows in groups.items():
        known = rows[~np.isnan(values[rows])]
        numbers: dict[str, Any] = {}
        if len(known) >= MIN_ROWS:
            x, w = values[known], weights[known] / weights[known].sum()
            centred = x - (mean := w @ x)
            variance = w @ centred**2
            numbers = dict(zip(("q1", "median", "q3"), _quartiles(x, w), strict=True))
            numbers |= {"mean": mean, "sd": np.sqrt(variance * len(x) / (len(x) - 1))}
            # All rows come first, and decide for every group.
            line.setdefault("skewed", abs(w @ (centred**2 * centred)) > MOST_SKEW * variance**1.5)
        yield {"outcome": key, "rows": len(known), **line, **numbers}


def _quartiles(values: Floats, weights: Floats) -> Floats:
    if np.ptp(weights):
        return np.quantile(values, [0.25, 0.5, 0.75], weights=weights, method="inverted_cdf")
    return np.quantile(values, [0.25, 0.5, 0.75])
