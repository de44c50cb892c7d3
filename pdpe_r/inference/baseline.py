"""The plain regression that models and explanations are set beside."""

import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.family import Family
from pdpe_r.data.features import Feature
from pdpe_r.networks.native_engine import NativeEngine

_WARNING_FILTERS = threading.Lock()


@dataclass(frozen=True)
class Baseline:
    intercept: float
    # NaN for a term that the others determine.
    slopes: Floats
    # Separated classes, weights and counts get a weak ridge: C = 1 on standardised columns.
    penalised: bool = False

    def index(self, terms: Floats) -> Floats:
        return self.intercept + terms @ np.nan_to_num(self.slopes)


def regression_terms(frame: pd.DataFrame, features: Sequence[Feature]) -> Floats:
    """A column for each contrast, scaled so that its coefficient is for PDPE's move."""
    return np.vstack([f.inputs(frame) / (1 if f.levels else f.step) for f in features]).T


def with_gaps_as_levels(terms: Floats) -> Floats:
    """0 in place of NaN, and a further column for each pattern of them."""
    gaps = np.isnan(terms)
    if not gaps.any():
        return terms
    return np.hstack([np.nan_to_num(terms), np.unique(gaps[:, gaps.any(axis=0)], axis=1)])


def fit_baseline(
    terms: Floats, y: Floats, family: Family, weights: Floats | None = None
) -> Baseline:
    """For a count, `y` is the rate and `weights` include the exposure."""
    centre = np.average(terms, axis=0, weights=weights)
    x, penalised = terms - centre, False
    if type(family) is Family:
        root = np.ones(len(y)) if weights is None else np.sqrt(weights)
        intercept = np.average(y, weights=weights)
        slopes = np.linalg.lstsq(x * root[:, None], (y - intercept) * root)[0]
    elif family.binary and weights is None and (fitted := _unpenalised(x, y)) is not None:
        intercept, slopes = fitted[0], fitted[1:]
    else:
        from sklearn.linear_model import LogisticRegression, PoissonRegressor

        spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
        ridge = LogisticRegression() if family.binary else PoissonRegressor(alpha=1 / len(y))
        ridge.set_params(max_iter=1000).fit(x / spread, y, sample_weight=weights)
        intercept, slopes = np.ravel(ridge.intercept_)[0], np.ravel(ridge.coef_) / spread
        penalised = True
    return Baseline(float(intercept - centre @ np.nan_to_num(slopes)), slopes, penalised)


def _unpenalised(x: Floats, y: Floats) -> Floats | None:
    """None where `glm` would warn that the fit runs off to infinity."""
    with _WARNING_FILTERS, warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            return NativeEngine().logistic(x, y).coefficients
        except RuntimeWarning:
            return None
