"""From corner means to tidy tables, for `explain` and `estimate` alike."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import eye_array, kron

from pdpe_r.arrays import Floats
from pdpe_r.data.features import Feature
from pdpe_r.data.sample import Subgroups
from pdpe_r.effects.estimands import Contrast, Kind, Questions
from pdpe_r.effects.sums import relative_importance
from pdpe_r.inference.estimates import Estimates

Columns = dict[str, Any]
Bounds = tuple[float, float]
EMPTY_TYPES = {"flagged": bool, "note": object, "withheld": object}
UNBOUNDED, NOT_NEGATIVE, PROBABILITY = (-np.inf, np.inf), (0.0, np.inf), (0.0, 1.0)
# A correction can take a value past its range by this share of it, as a small risk below 0.
OVERSHOOT = 0.05


@cache
def empty_table(columns: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame({name: np.empty(0, EMPTY_TYPES.get(name, float)) for name in columns})


def difference_bounds(bounds: Bounds) -> Bounds:
    low, high = bounds
    return low - high, high - low


def bounded(estimates: Estimates, alpha: float, bounds: Bounds) -> Floats:
    """Values and limits, which stop at the bounds. A withheld value far past them is void."""
    value, low, high = np.clip([estimates.values, *estimates.interval(alpha)], *bounds)
    is_far = np.abs(estimates.values - value) > OVERSHOOT * (bounds[1] - bounds[0])
    return np.array([np.where(is_far & np.isnan(low), np.nan, value), low, high])


def interval_columns(estimates: Estimates, alpha: float, bounds: Bounds) -> Columns:
    value, low, high = bounded(estimates, alpha, bounds)
    return {
        "estimate": value,
        "std_error": estimates.std_error,
        "conf_low": low,
        "conf_high": high,
        "p_value": estimates.p_value,
        "withheld": estimates.notes,
    }


def _with_limits(name: str, rows: Floats) -> Columns:
    return dict(zip((name, f"{name}_low", f"{name}_high"), rows, strict=True))


@dataclass(frozen=True, eq=False)
class Tabulator:
    """Each method takes the means of one subgroup, or of all rows, in the order of `questions`."""

    features: Sequence[Feature]
    questions: Questions
    alpha: float
    # The range that a mean can take. Only means that cannot be negative have ratios.
    bounds: Bounds

    @property
    def change_bounds(self) -> Bounds:
        return difference_bounds(self.bounds)

    def contrast(self, means: Estimates, kind: Kind, contrast: Contrast) -> Estimates:
        return means.combine(self.questions.signs(kind, contrast))

    def effects(self, means: Estimates) -> Columns:
        effects = self.contrast(means, "effect", "change")
        return {
            **self.effect_names(),
            **interval_columns(effects, self.alpha, self.change_bounds),
            "relative": relative_importance(effects.values),
            **self._mean(means, "before"),
            **self._mean(means, "after"),
            **self._ratio(means.log() if self.bounds[0] == 0 else None, "ratio"),
            **(self._ratio(means.logit(), "odds_ratio") if self.bounds == PROBABILITY else {}),
        }

    def interactions(self, means: Estimates) -> Columns:
        joint = self.contrast(means, "pair", "change")
        four_corner = self.contrast(means, "pair", "four_corner")
        return {
            **interval_columns(four_corner, self.alpha, difference_bounds(self.change_bounds)),
            **_with_limits("joint", bounded(joint, self.alpha, self.change_bounds)),
        }

    def tested_pairs(self, tests: pd.DataFrame) -> Columns:
        """`tests` has a row for each pair, which its contrasts share."""
        cells = self._cells("pair")
        counts = [len(pair.reported) for pair in self.questions.of("pair")]
        number = np.repeat(np.arange(len(tests)), counts)
        adjusted = tests["p_adjusted"].to_numpy(dtype=float)[number]
        return {
            "feature_1": [first[0] for first, _ in cells],
            "feature_2": [second[0] for _, second in cells],
            "p_value": tests["p_value"].to_numpy(dtype=float)[number],
            "p_adjusted": adjusted,
            "flagged": adjusted < self.alpha,
            "contrast_1": [first[1] for first, _ in cells],
            "contrast_2": [second[1] for _, second in cells],
            "note": tests["note"].to_numpy()[number],
        }

    def joint(self, means: Estimates) -> Columns:
        cells, changes = self._cells("joint"), self.contrast(means, "joint", "change")
        return {
            "features": [tuple(name for name, _ in cell) for cell in cells],
            "contrast": ["; ".join(f"{name} {to}" for name, to in cell) for cell in cells],
            **interval_columns(changes, self.alpha, self.change_bounds),
        }

    def curves(self, means: Estimates) -> Columns:
        points = [
            (self.features[move.feature].name, value)
            for (move,) in (curve.moves for curve in self.questions.of("curve"))
            for value in move.values or self.features[move.feature].levels
        ]
        columns = interval_columns(self.contrast(means, "curve", "after"), self.alpha, self.bounds)
        return {"feature": [p[0] for p in points], "value": [p[1] for p in points], **columns}

    def differences(self, means: Estimates, by: Subgroups) -> Columns:
        """Each subgroup's effects less the first's. `means` holds all rows, then each subgroup."""
        others = len(by.labels) - 1
        less_first = eye_array(others, others + 2, k=2).tolil()
        less_first[:, 1] = -1
        signs = self.questions.signs("effect", "change")
        gaps, count = means.combine(kron(less_first, signs, "csr")), signs.shape[0]
        across = [gaps.take(np.arange(at, count * others, count)) for at in range(count)]
        return {
            "group": [label for label in by.labels[1:] for _ in range(count)],
            "reference": [by.labels[0]] * count * others,
            **{name: values * others for name, values in self.effect_names().items()},
            **interval_columns(gaps, self.alpha, difference_bounds(self.change_bounds)),
            "p_any": [each.joint_p_value() for each in across] * others,
        }

    def effect_names(self) -> dict[str, list[Any]]:
        cells = [cell for (cell,) in self._cells("effect")]
        return {"feature": [name for name, _ in cells], "contrast": [to for _, to in cells]}

    def _mean(self, means: Estimates, side: Contrast) -> Columns:
        values = self.contrast(means, "effect", side)
        return _with_limits(f"mean_{side}", bounded(values, self.alpha, self.bounds))

    def _ratio(self, logs: Estimates | None, name: str) -> Columns:
        if logs is None:
            return _with_limits(name, np.full(3, np.nan))
        change = self.contrast(logs, "effect", "change")
        with np.errstate(over="ignore"):
            return _with_limits(name, np.exp([change.values, *change.interval(self.alpha)]))

    def _cells(self, kind: Kind) -> list[list[tuple[Hashable, str]]]:
        """For each row of a table, the name and the contrast of each feature that moves."""
        estimands = self.questions.of(kind)
        named = [[(f.name, to) for to in f.contrasts] for f in self.features] if estimands else []
        return [
            [named[j][setting - 1] for j, setting in zip(estimand.members, corner, strict=True)]
            for estimand in estimands
            for corner in estimand.reported
        ]
