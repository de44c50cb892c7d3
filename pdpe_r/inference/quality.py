"""How well a model predicts rows that it has not seen."""

import warnings

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from pdpe_r.adapters.learner import Learner
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.sample import Sample
from pdpe_r.inference.baseline import fit_baseline, regression_terms
from pdpe_r.networks.native_engine import NativeEngine

FOLDS = 5


def held_out_quality(sample: Sample, learner: Learner, seed: int) -> tuple[pd.DataFrame, list[str]]:
    """Cross-validated scores of the model and of a plain regression, and why any is absent."""
    family, terms = sample.family, regression_terms(sample.frame, sample.features)

    def refitted(train: Integers, test: Integers) -> Floats:
        return learner.fit(sample.take(train), seed)(sample.frame.iloc[test])

    def regression(train: Integers, test: Integers) -> Floats:
        if np.isnan(terms).any():
            raise ValueError("it cannot use missing values.")
        return family.mean(fit_baseline(terms[train], sample.y[train], family).index(terms[test]))

    folds = GroupKFold if sample.cluster_count else StratifiedKFold if family.binary else KFold
    splitter = folds(min(FOLDS, sample.cluster_count or FOLDS), shuffle=True, random_state=seed)
    rows, notes = [], []
    for name, predict in (("model", refitted), (family.regression, regression)):
        predicted = np.empty(len(terms))
        try:
            with warnings.catch_warnings(action="ignore"):
                for train, test in splitter.split(terms, sample.y, sample.clusters):
                    predicted[test] = predict(train, test)
        except (ValueError, RuntimeError) as error:
            notes.append(f"The {name} could not be cross-validated: {error}")
        else:
            rows.append({"model": name, **_scores(sample, predicted)})
    return pd.DataFrame(rows), notes


def _scores(sample: Sample, predicted: Floats) -> dict[str, float]:
    error = metrics.mean_squared_error(sample.y, predicted)
    if sample.family.binary:
        return {**vars(NativeEngine().accuracy(sample.y, predicted)), "brier": error}
    return {"r_squared": metrics.r2_score(sample.y, predicted), "rmse": error**0.5}
