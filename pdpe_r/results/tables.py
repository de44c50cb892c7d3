"""From sums over rows to the tidy tables of effects, interactions and joint effects."""

import operator
from collections.abc import Callable, Hashable, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.sample import Design
from pdpe_r.effects.perturbation import Table
from pdpe_r.effects.predictor import Predictor
from pdpe_r.effects.sums import LOG_ODDS, Totals, high_settings, relative_importance, sum_effects
from pdpe_r.effects.ttest import paired_t_test

# The estimates that get intervals, in the order of `estimate_vector`.
WITH_INTERVALS = ("main.effect", "set.joint")


def sum_by_subgroup(
    predictor: Predictor,
    table: Table,
    design: Design,
    counts: Integers | None = None,
    on_block: Callable[[Integers, Floats], object] | None = None,
) -> list[Totals]:
    """Totals over all rows, then for each subgroup. `counts` repeats rows, as a resample does."""
    weights = design.weights if counts is None else design.weights * counts
    parts = []
    for rows in design.subgroups.values():
        if counts is not None and counts[rows].any():
            rows = rows[counts[rows] > 0]
        parts.append(sum_effects(predictor, table, design.questions, rows, weights, on_block))
    return parts if None in design.subgroups else [reduce(operator.add, parts), *parts]


def estimate_vector(totals: Sequence[Totals], scale: int) -> Floats:
    return np.concatenate([part.mean(name)[scale] for part in totals for name in WITH_INTERVALS])


def tidy_tables(
    totals: Totals, design: Design, intervals: Floats, tests: pd.DataFrame, alpha: float
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """`intervals` holds this part's standard errors and limits, and `tests` a row a pair."""
    main, joint = np.hsplit(intervals, [totals.mean("main.effect").shape[-1]])
    return (
        _effects(totals, design, main),
        _interactions(totals, design, tests, alpha),
        _joint(totals, design, joint),
    )


def contrast_columns(design: Design) -> dict[str, list[Hashable]]:
    """The two columns that name each main effect."""
    return {
        "feature": [f.name for f in design.features for _ in f.contrasts],
        "contrast": [contrast for f in design.features for contrast in f.contrasts],
    }


def _log_odds(totals: Totals, name: str) -> Floats:
    return totals.mean(name)[LOG_ODDS] * (1.0 if totals.all_probabilities else np.nan)


def _effects(totals: Totals, design: Design, intervals: Floats) -> pd.DataFrame:
    estimate = totals.mean("main.effect")[design.scale]
    return pd.DataFrame(
        {
            **contrast_columns(design),
            "estimate": estimate,
            "relative": relative_importance(estimate),
            "conf_low": intervals[1],
            "conf_high": intervals[2],
            "extrapolated": totals.mean("main.outside"),
            "std_error": intervals[0],
            "mean_absolute": totals.mean("main.absolute")[design.scale],
            "estimate_logit": _log_odds(totals, "main.effect"),
            "rows": totals.sums["main.rows"].astype(int),
        }
    )


def _interactions(
    totals: Totals, design: Design, tests: pd.DataFrame, alpha: float
) -> pd.DataFrame:
    names = [feature.name for feature in design.features]
    labels = [feature.contrasts for feature in design.features]
    cells = [
        (number, names[j], names[k], first, second)
        for number, (j, k) in enumerate(design.questions.pairs)
        for first in labels[j]
        for second in labels[k]
    ]
    number, name_1, name_2, first, second = (
        map(list, zip(*cells, strict=True)) if cells else [[]] * 5
    )
    t, p = paired_t_test(totals.paper, totals.rounding)
    adjusted = tests["p_adjusted"].to_numpy(dtype=float)[number]
    return pd.DataFrame(
        {
            "feature_1": name_1,
            "feature_2": name_2,
            "joint": totals.mean("pair.joint")[design.scale],
            "estimate": totals.mean("pair.corners")[design.scale],
            "estimate_logit": _log_odds(totals, "pair.corners"),
            "paper_contrast": np.where(totals.paper.weight > 0, totals.paper.mean, np.nan),
            "paper_t": t,
            "paper_p": p,
            "p_value": tests["p_value"].to_numpy(dtype=float)[number],
            "p_adjusted": adjusted,
            "flagged": adjusted < alpha,
            "contrast_1": first,
            "contrast_2": second,
            "note": tests["note"].to_numpy()[number],
        }
    )


def _joint(totals: Totals, design: Design, intervals: Floats) -> pd.DataFrame:
    features = design.features
    cells = [
        [
            (features[i].name, features[i].contrasts[s - 1])
            for i, s in zip(members, settings, strict=True)
        ]
        for members in design.questions.sets
        for settings in high_settings(features, members)
    ]
    return pd.DataFrame(
        {
            "features": [tuple(name for name, _ in cell) for cell in cells],
            "contrast": ["; ".join(f"{name} {label}" for name, label in cell) for cell in cells],
            "estimate": totals.mean("set.joint")[design.scale],
            "conf_low": intervals[1],
            "conf_high": intervals[2],
        }
    )
