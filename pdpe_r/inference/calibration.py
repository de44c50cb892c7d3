"""Whether held-out predictions are the right size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pdpe_r.arrays import Floats
from pdpe_r.data.sample import Sample
from pdpe_r.inference.estimates import Estimates
from pdpe_r.inference.observed import group_means, rates_and_weights
from pdpe_r.inference.regression import RegressionTerms, fit_regression, is_linear, standardised

MOST_GROUPS, ROWS_A_GROUP = 10, 30
# Keeps the link of a certain prediction finite.
EDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Calibration:
    # For groups of equal size by prediction: predicted, observed, conf_low, conf_high, rows.
    groups: pd.DataFrame
    # Of the outcome on the predictions, on the link's scale: 1 if they are neither bold nor timid.
    slope: float
    slope_low: float
    slope_high: float


def calibrate(sample: Sample, predicted: Floats, alpha: float) -> Calibration:
    slope = _slope(sample, predicted)
    low, high = slope.interval(alpha)
    return Calibration(_groups(sample, predicted, alpha), slope.values[0], low[0], high[0])


def _groups(sample: Sample, predicted: Floats, alpha: float) -> pd.DataFrame:
    family, (_, weights) = sample.family, rates_and_weights(sample)
    counted = predicted[weights > 0]
    count = np.clip(len(counted) // ROWS_A_GROUP, 2, MOST_GROUPS)
    codes = np.quantile(counted, np.arange(1, count) / count).searchsorted(predicted)
    observed = group_means(sample, codes, count)
    on_link = (
        observed if is_linear(family) else observed.logit() if family.binary else observed.log()
    )
    low, high = map(family.mean, on_link.interval(alpha))
    with np.errstate(invalid="ignore"):
        means = np.bincount(codes, weights * predicted, count) / np.bincount(codes, weights, count)
    table = pd.DataFrame({"predicted": means, "observed": observed.values, "conf_low": low})
    table = table.assign(conf_high=high, rows=np.bincount(codes[weights > 0], minlength=count))
    return table.dropna(subset="observed").reset_index(drop=True)


def _slope(sample: Sample, predicted: Floats) -> Estimates:
    family, (y, weights) = sample.family, rates_and_weights(sample)
    low, high = family.bounds
    margin = EDGE * (1 if family.binary else np.abs(predicted).mean())
    index, unit = standardised(family.link(predicted.clip(low + margin, high - margin)))
    fitted = fit_regression(RegressionTerms([index], [0], [unit]), y, family, weights)
    covariance, freedom = fitted.covariance(sample.clusters)
    slope = np.where(fitted.undetermined, np.nan, fitted.coefficients)[1:] * unit
    return Estimates(slope, (csr_array(covariance[1:, 1:] * unit**2),), freedom)
