"""The plain regression that models and explanations are set beside."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.family import Family
from pdpe_r.data.features import Feature
from pdpe_r.inference.regression import RegressionFit, RegressionTerms, fit_regression, standardised


@dataclass(frozen=True)
class Baseline:
    # NaN for a term that the others determine.
    slopes: Floats
    penalised: bool


def regression_terms(frame: pd.DataFrame, features: Sequence[Feature]) -> Floats:
    """A column for each contrast, scaled so that its coefficient is for PDPE's move."""
    return np.vstack([f.inputs(frame) / (1 if f.levels else f.step) for f in features]).T


def fit_baseline(terms: Floats, y: Floats, family: Family) -> Baseline:
    numbers, steps = zip(*map(standardised, terms.T), strict=True)
    scaled = RegressionTerms(numbers, [0] * len(steps), steps)
    fitted, penalised = finite_regression(scaled, y, family, np.ones(len(y)))
    return Baseline(np.where(fitted.aliased, np.nan, fitted.coefficients)[1:] * steps, penalised)


def finite_regression(
    terms: RegressionTerms, y: Floats, family: Family, weights: Floats
) -> tuple[RegressionFit, bool]:
    """The fit, and whether it needed a weak ridge (C = 1) to keep it from running off."""
    fitted = fit_regression(terms, y, family, weights)
    if (fitted.undetermined & ~fitted.aliased).any():
        return fit_regression(terms, y, family, weights, ridge=1), True
    return fitted, False
