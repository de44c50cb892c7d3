"""How well a model predicts rows that it has not seen, beside a plain regression."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from pdpe_r.adapters.learner import Learner
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.sample import Sample
from pdpe_r.inference.baseline import finite_regression
from pdpe_r.inference.correction.folds import deal_folds
from pdpe_r.inference.estimates import Estimates
from pdpe_r.inference.observed import from_scores, rates_and_weights
from pdpe_r.inference.regression import RegressionTerms


def held_out_predictions(sample: Sample, learner: Learner, seed: int) -> tuple[Floats, Integers]:
    """Each row's prediction by a fit that has not seen it, and its fold."""
    folds = deal_folds(sample, seed)[1]

    def predict(test: np.ndarray) -> Floats:
        fitted = learner.fit(sample.take(np.flatnonzero(~test)), seed)
        return fitted(sample.frame.iloc[np.flatnonzero(test)])

    return _by_fold(predict, folds), folds


def quality_table(
    sample: Sample, held_out: Floats, folds: Integers, alpha: float = 0.05
) -> pd.DataFrame:
    family, exposure = sample.family, 1 if sample.exposure is None else sample.exposure
    terms = RegressionTerms.read(sample.frame, sample.features)
    y, weights = rates_and_weights(sample)

    def regression(test: np.ndarray) -> Floats:
        return finite_regression(terms, y, family, weights * ~test)[0].predict()[test]

    predictions = {"model": held_out, family.regression: _by_fold(regression, folds)}
    return pd.DataFrame(
        {"model": name, **_scores(sample, each * exposure, alpha)}
        for name, each in predictions.items()
    )


def area_under_curve(sample: Sample, predicted: Floats) -> Estimates:
    """With DeLong's variance, extended to weights and clusters. Censored rows count through the
    others' weights."""
    ranks = np.unique(predicted, return_inverse=True)[1]
    weights = sample.fitting_weights
    cases, controls = (each / each.sum() for each in (weights * sample.y, weights * (1 - sample.y)))

    def share_below(shares: Floats) -> Floats:
        tied = np.bincount(ranks, shares)
        return (tied.cumsum() - tied / 2)[ranks]

    beats, beaten_by = share_below(controls), 1 - share_below(cases)
    area = cases @ beats
    scores = cases * (beats - area) + controls * (beaten_by - area)
    return from_scores(sample, np.array([area]), scores, np.zeros(len(scores), int))


def _by_fold(predict: Callable[[np.ndarray], Floats], folds: Integers) -> Floats:
    predicted = np.empty(len(folds))
    with warnings.catch_warnings(action="ignore"):
        for fold in np.unique(folds):
            predicted[folds == fold] = predict(folds == fold)
    return predicted


def _scores(sample: Sample, predicted: Floats, alpha: float) -> dict[str, float]:
    y, weights = sample.y, sample.fitting_weights
    error = np.average((y - predicted) ** 2, weights=weights)
    if not sample.family.binary:
        spread = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        return {"r_squared": 1 - error / spread, "rmse": error**0.5}
    right, area = (predicted > 0.5) == y, area_under_curve(sample, predicted)
    low, high = expit(area.logit().interval(alpha))
    return {
        "accuracy": np.average(right, weights=weights),
        "sensitivity": np.average(right, weights=weights * y),
        "specificity": np.average(right, weights=weights * (1 - y)),
        "auc": area.values[0],
        "brier": error,
        "auc_low": low[0],
        "auc_high": high[0],
    }
