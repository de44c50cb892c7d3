"""From corner means to tidy tables, for `explain` and `estimate` alike."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import eye_array, kron

from pdpe_r.data.features import Feature
from pdpe_r.data.sample import Subgroups
from pdpe_r.effects.estimands import Contrast, Kind, Questions
from pdpe_r.effects.sums import relative_importance
from pdpe_r.inference.estimates import Estimates

Columns = dict[str, Any]
EMPTY_TYPES = {"flagged": bool, "note": object, "withheld": object}
UNBOUNDED, NOT_NEGATIVE, PROBABILITY = (-np.inf, np.inf), (0.0, np.inf), (0.0, 1.0)


@cache
def empty_table(columns: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame({name: np.empty(0, EMPTY_TYPES.get(name, float)) for name in columns})


def interval_columns(estimates: Estimates, alpha: float) -> Columns:
    low, high = estimates.interval(alpha)
    return {
        "estimate": estimates.values,
        "std_error": estimates.std_error,
        "conf_low": low,
        "conf_high": high,
        "p_value": estimates.p_value,
        "withheld": estimates.notes,
    }


@dataclass(frozen=True, eq=False)
class Tabulator:
    """Each method takes the means of one subgroup, or of all rows, in the order of `questions`."""

    features: Sequence[Feature]
    questions: Questions
    alpha: float
    # The range that a mean can take. Only means that cannot be negative have ratios.
    bounds: tuple[float, float]

    def contrast(self, means: Estimates, kind: Kind, contrast: Contrast) -> Estimates:
        return means.combine(self.questions.signs(kind, contrast))

    def effects(self, means: Estimates) -> Columns:
        effects = self.contrast(means, "effect", "change")
        return {
            **self.effect_names(),
            **self._change(effects),
            "relative": relative_importance(effects.values),
            **self._mean(self.contrast(means, "effect", "before"), "mean_before"),
            **self._mean(self.contrast(means, "effect", "after"), "mean_after"),
            **self._ratio(means.log() if self.bounds[0] == 0 else None, "ratio"),
            **(self._ratio(means.logit(), "odds_ratio") if self.bounds == PROBABILITY else {}),
        }

    def interactions(self, means: Estimates) -> Columns:
        joint = self.contrast(means, "pair", "change")
        low, high = joint.interval(self.alpha)
        four_corner = self._with_interval(self.contrast(means, "pair", "four_corner"))
        return {**four_corner, "joint": joint.values, "joint_low": low, "joint_high": high}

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
        cells = self._cells("joint")
        return {
            "features": [tuple(name for name, _ in cell) for cell in cells],
            "contrast": ["; ".join(f"{name} {to}" for name, to in cell) for cell in cells],
            **self._change(self.contrast(means, "joint", "change")),
        }

    def curves(self, means: Estimates) -> Columns:
        points = [
            (self.features[move.feature].name, value)
            for (move,) in (curve.moves for curve in self.questions.of("curve"))
            for value in move.values or self.features[move.feature].levels
        ]
        columns = self._with_interval(self.contrast(means, "curve", "after"))
        for name in ("estimate", "conf_low", "conf_high"):
            columns[name] = columns[name].clip(*self.bounds)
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
            **self._with_interval(gaps),
            "p_any": [each.joint_p_value() for each in across] * others,
        }

    def effect_names(self) -> dict[str, list[Any]]:
        cells = [cell for (cell,) in self._cells("effect")]
        return {"feature": [name for name, _ in cells], "contrast": [to for _, to in cells]}

    def _with_interval(self, estimates: Estimates) -> Columns:
        return interval_columns(estimates, self.alpha)

    def _change(self, changes: Estimates) -> Columns:
        """No risk changes by more than 1: limits stop there, and a larger estimate is void."""
        columns, most = self._with_interval(changes), self.bounds[1] - self.bounds[0]
        if changes.covariances:
            columns["estimate"] = np.where(np.abs(changes.values) > most, np.nan, changes.values)
            columns |= {name: columns[name].clip(-most, most) for name in ("conf_low", "conf_high")}
        return columns

    def _mean(self, means: Estimates, name: str) -> Columns:
        # A correction can take a small risk a little below 0.
        value, low, high = np.clip([means.values, *means.interval(self.alpha)], *self.bounds)
        return {name: value, f"{name}_low": low, f"{name}_high": high}

    def _ratio(self, logs: Estimates | None, name: str) -> Columns:
        names = (name, f"{name}_low", f"{name}_high")
        if logs is None:
            return dict.fromkeys(names, np.nan)
        change = self.contrast(logs, "effect", "change")
        with np.errstate(over="ignore"):
            return dict(
                zip(names, np.exp([change.values, *change.interval(self.alpha)]), strict=True)
            )

    def _cells(self, kind: Kind) -> list[list[tuple[Hashable, str]]]:
        """For each row of a table, the name and the contrast of each feature that moves."""
        estimands = self.questions.of(kind)
        named = [[(f.name, to) for to in f.contrasts] for f in self.features] if estimands else []
        return [
            [named[j][setting - 1] for j, setting in zip(estimand.members, corner, strict=True)]
            for estimand in estimands
            for corner in estimand.reported
        ]
