"""How well a model predicts rows that it has not seen, beside a plain regression."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn import metrics

from pdpe_r.adapters.learner import Learner
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.sample import Sample
from pdpe_r.inference.baseline import fit_baseline, regression_terms, with_gaps_as_levels
from pdpe_r.inference.correction.folds import assign_folds, working_order


def held_out_predictions(sample: Sample, learner: Learner, seed: int) -> tuple[Floats, Integers]:
    """Each row's prediction by a fit that has not seen it, and its fold."""
    features = sorted(sample.features, key=lambda feature: str(feature.name))
    order, units = working_order(sample, features, [f.numbers(sample.frame) for f in features])
    events = sample.y[order] if sample.family.binary else None
    folds = assign_folds(units, events, seed)[np.argsort(order)]

    def predict(train: Integers, test: Integers) -> Floats:
        return learner.fit(sample.take(train), seed)(sample.frame.iloc[test])

    return _by_fold(predict, folds), folds


def quality_table(sample: Sample, held_out: Floats, folds: Integers) -> pd.DataFrame:
    family, exposure = sample.family, 1 if sample.exposure is None else sample.exposure
    terms = with_gaps_as_levels(regression_terms(sample.frame, sample.features))
    rates, weights = sample.y / exposure, sample.fitting_weights * exposure

    def regression(train: Integers, test: Integers) -> Floats:
        unequal = weights[train] if np.ptp(weights) else None
        return family.mean(
            fit_baseline(terms[train], rates[train], family, unequal).index(terms[test])
        )

    predictions = {"model": held_out, family.regression: _by_fold(regression, folds)}
    return pd.DataFrame(
        {"model": name, **_scores(sample, each * exposure)} for name, each in predictions.items()
    )


def _by_fold(predict: Callable[[Integers, Integers], Floats], folds: Integers) -> Floats:
    predicted = np.empty(len(folds))
    with warnings.catch_warnings(action="ignore"):
        for fold in np.unique(folds):
            test = np.flatnonzero(folds == fold)
            predicted[test] = predict(np.flatnonzero(folds != fold), test)
    return predicted


def _scores(sample: Sample, predicted: Floats) -> dict[str, float]:
    y, weights = sample.y, sample.fitting_weights
    error = metrics.mean_squared_error(y, predicted, sample_weight=weights)
    if not sample.family.binary:
        return {
            "r_squared": metrics.r2_score(y, predicted, sample_weight=weights),
            "rmse": error**0.5,
        }
    right = (predicted > 0.5) == y
    return {
        "accuracy": np.average(right, weights=weights),
        "sensitivity": np.average(right, weights=weights * y),
        "specificity": np.average(right, weights=weights * (1 - y)),
        "auc": metrics.roc_auc_score(y, predicted, sample_weight=weights),
        "brier": error,
    }
