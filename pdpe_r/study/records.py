"""Every fit of a study as four tidy tables, and the summaries that all its outputs share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pdpe_r.effects.sums import relative_importance
from pdpe_r.study.protocol import ALPHA

METHODS = ["regression", "pdpe", "shap"]
CHANGES = ["regression_change", "network_change"]
SHAP_SUMMARIES = ["shap", "shap_fair", "shap_mean", "shap_cases", "shap_square", "shap_variance"]
RATES = ["accuracy", "sensitivity", "specificity", "auc"]
PARTS = ["training", "test"]
NETWORK_RATES = [f"{part}_{rate}" for part in PARTS for rate in RATES]
REGRESSION_RATES = [f"regression_{name}" for name in NETWORK_RATES]

FitName = tuple[str, int, int]
_KEYS = ["dataset", "stage", "replicate"]
_FIT_NUMBERS = [
    *("steps", "rows", "pdpe_seconds", "replay_seconds"),
    *("iml_rows", "iml_seconds", "iml_difference"),
    *("strict_steps", "strict_failed", "r_pdpe_seconds", "r_pdpe_alone_seconds", "r_iml_seconds"),
    *NETWORK_RATES,
    *REGRESSION_RATES,
]
_TERM_NUMBERS = [
    *("regression", "regression_change", "pdpe", "pdpe_row_error", "true_change"),
    *SHAP_SUMMARIES,
]


class Records:
    """`fits` has a row for each fit; `terms`, `pairs` and `screen` hold those that converged."""

    def __init__(self, fits: Iterable[dict[str, Any]]) -> None:
        fits = list(fits)
        self.fits = pd.DataFrame(fits, columns=[*_KEYS, "seed", "converged", *_FIT_NUMBERS]).astype(
            {"converged": bool} | dict.fromkeys(_FIT_NUMBERS, float)
        )
        self.terms = _stack(fits, "terms", "term", _TERM_NUMBERS)
        self.terms["network_change"] = self.terms["pdpe"]
        self.pairs = _stack(fits, "pairs", "pair", ["joint", "four_corner", "contrast", "t", "p"])
        self.pairs["flagged"] = self.pairs["p"] < ALPHA
        self.screen = _stack(fits, "screen", "term", ["coefficient", "std_error", "p", "kept"])
        self.screen["kept"] = self.screen["kept"].astype(bool)

        last_stage = self.fits.groupby("dataset")["stage"].max()
        is_last = self.terms["stage"] == self.terms["dataset"].map(last_stage)
        self._scores = self.terms[is_last & self.terms["shap_mean"].notna()]
        self._relative = _normalised(self._scores)

    def scores(self, dataset: str, *, relative: bool = False) -> pd.DataFrame:
        """Each replicate's terms in the last stage, raw or normalised within the replicate."""
        return of(self._relative if relative else self._scores, dataset)

    def relative_means(self, dataset: str, columns: Sequence[str]) -> pd.DataFrame:
        return summarise(self.scores(dataset, relative=True), "term", columns)

    def pair_summary(self, dataset: str) -> pd.DataFrame:
        pairs = of(self.pairs, dataset)
        grouped = pairs.groupby("pair", sort=False)
        return summarise(pairs, "pair", ["joint", "contrast"]).assign(
            mean_p=grouped["p"].mean(),
            share_flagged=grouped["flagged"].mean(),
            selected=grouped["p"].mean() < ALPHA,
        )

    def selected_pairs(self, dataset: str) -> list[str]:
        """The pairs that a scenario's stage two adds."""
        summary = self.pair_summary(dataset)
        return summary.index[summary["selected"]].tolist()


def fit_name(fit: dict[str, Any]) -> FitName:
    return fit["dataset"], fit["stage"], fit["replicate"]


def of(frame: pd.DataFrame, dataset: str) -> pd.DataFrame:
    return frame[frame["dataset"] == dataset]


def summarise(frame: pd.DataFrame, by: str, columns: Sequence[str]) -> pd.DataFrame:
    """The mean of each column over replicates, with `_low` and `_high`: its 95% t interval."""
    grouped = frame.groupby(by, sort=False)[list(columns)]
    means, half = grouped.mean(), grouped.sem() * t_quantile(grouped.count())
    ends = {"": means, "_low": means - half, "_high": means + half}
    return pd.DataFrame({name + end: ends[end][name] for name in columns for end in ends})


def with_interval(*columns: str) -> list[str]:
    return [name + end for name in columns for end in ("", "_low", "_high")]


def t_quantile(count: Any) -> Any:
    """The multiplier of a 95% interval for the mean of `count` values; NaN for fewer than two."""
    return stdtrit(count - 1.0, 0.975)


def _stack(fits: list[dict[str, Any]], part: str, label: str, numbers: list[str]) -> pd.DataFrame:
    columns: dict[str, list[Any]] = {name: [] for name in (*_KEYS, label, *numbers)}
    for fit in fits:
        count = len(fit[part][label]) if part in fit else 0
        for name, values in columns.items():
            values += (
                fit.get(part, {}).get(name) or [fit.get(name) if name in _KEYS else None] * count
            )
    return pd.DataFrame(columns).astype(dict.fromkeys(numbers, float))


def _normalised(terms: pd.DataFrame) -> pd.DataFrame:
    columns = ["regression", "pdpe", *SHAP_SUMMARIES]
    scores = terms[columns].to_numpy(copy=True)
    for rows in terms.groupby(_KEYS).indices.values():
        scores[rows] = np.apply_along_axis(relative_importance, 0, scores[rows])
    return terms.assign(**dict(zip(columns, scores.T, strict=True)))
