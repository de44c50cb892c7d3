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
    # Separated classes need a ridge penalty: C = 1 on standardised columns.
    penalised: bool = False

    def index(self, terms: Floats) -> Floats:
        return self.intercept + terms @ np.nan_to_num(self.slopes)


def regression_terms(frame: pd.DataFrame, features: Sequence[Feature]) -> Floats:
    """A column for each contrast, scaled so that its coefficient is for PDPE's move."""
    return np.vstack([f.inputs(frame) / (1 if f.levels else f.step) for f in features]).T


def fit_baseline(terms: Floats, y: Floats, family: Family) -> Baseline:
    centre = terms.mean(axis=0)
    x, penalised = terms - centre, False
    if not family.binary:
        intercept, slopes = y.mean(), np.linalg.lstsq(x, y - y.mean())[0]
    elif (fitted := _unpenalised(x, y)) is not None:
        intercept, slopes = fitted[0], fitted[1:]
    else:
        from sklearn.linear_model import LogisticRegression

        spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
        ridge = LogisticRegression(max_iter=1000).fit(x / spread, y)
        intercept, slopes, penalised = ridge.intercept_[0], ridge.coef_[0] / spread, True
    return Baseline(float(intercept - centre @ np.nan_to_num(slopes)), slopes, penalised)


def _unpenalised(x: Floats, y: Floats) -> Floats | None:
    """None where `glm` would warn that the fit runs off to infinity."""
    with _WARNING_FILTERS, warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            return NativeEngine().logistic(x, y).coefficients
        except RuntimeWarning:
            return None
