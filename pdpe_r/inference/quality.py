"""How well a model predicts rows that it has not seen, and how much its starts disagree."""

import warnings
from collections.abc import Hashable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.dispatch import as_predictor, read_inputs
from pdpe_r.adapters.learner import Refit
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.outcome import Outcome
from pdpe_r.data.sample import Design
from pdpe_r.effects.perturbation import Table
from pdpe_r.networks.encoding import Encoding
from pdpe_r.networks.engines import choose_engine
from pdpe_r.networks.ensemble import NetworkEnsemble
from pdpe_r.networks.logistic import LogisticModel
from pdpe_r.results.tables import contrast_columns, sum_by_subgroup

FOLDS = 5


def held_out_quality(
    model: Any,
    refit: Refit,
    frame: pd.DataFrame,
    y: pd.Series,
    positive: Hashable | None,
    output: str | None,
    clusters: Integers | None,
    seed: int,
) -> tuple[pd.DataFrame, list[str]]:
    """Cross-validated scores of the model and of a plain regression, and why any is absent."""
    outcome = read_inputs(model, frame, y, positive=positive, output=output)[2]
    assert outcome is not None
    folds = _folds(outcome, clusters, seed)

    def refitted(train: Integers, test: Integers) -> Floats:
        fitted = refit(frame.iloc[train], y.iloc[train], seed)
        return as_predictor(fitted, frame, positive=positive, output=output, y=y)(frame.iloc[test])

    # Not encoded up front: a table that only the model can take must end in a note, below.
    @cache
    def encoded() -> Floats:
        return Encoding.fit(frame, keep=frame.columns)[1]

    def regression(train: Integers, test: Integers) -> Floats:
        x = encoded()
        if outcome.binary:
            return LogisticModel().fit(x[train], outcome.values[train]).predict_proba(x[test])[:, 1]
        x = np.column_stack([np.ones(len(x)), x])
        return x[test] @ np.linalg.lstsq(x[train], outcome.values[train])[0]

    baseline = "logistic regression" if outcome.binary else "linear regression"
    rows, notes = [], []
    for name, predict in (("model", refitted), (baseline, regression)):
        predicted = np.empty(len(frame))
        try:
            with warnings.catch_warnings(action="ignore"):
                for fold in np.unique(folds):
                    test = np.flatnonzero(folds == fold)
                    predicted[test] = predict(np.flatnonzero(folds != fold), test)
        except (ValueError, RuntimeError) as error:
            notes.append(f"The {name} could not be cross-validated: {error}")
        else:
            rows.append({"model": name, **_scores(outcome, predicted)})
    return pd.DataFrame(rows), notes


def _folds(outcome: Outcome, clusters: Integers | None, seed: int) -> Integers:
    """Whole clusters stay together. Otherwise each fold gets its share of each class."""
    random = np.random.default_rng(seed)
    if clusters is not None:
        return random.permutation(clusters.max() + 1)[clusters] % FOLDS
    order = np.lexsort((random.random(len(outcome.values)), outcome.values * outcome.binary))
    return np.argsort(order) % FOLDS


def _scores(outcome: Outcome, predicted: Floats) -> dict[str, float]:
    squared_error = float(np.mean((outcome.values - predicted) ** 2))
    if not outcome.binary:
        return {"r_squared": 1 - squared_error / outcome.values.var(), "rmse": squared_error**0.5}
    rates = choose_engine("native").accuracy(outcome.values, predicted)
    return {**vars(rates), "brier": squared_error}


def start_spread(
    ensemble: NetworkEnsemble, design: Design, positive: Hashable | None
) -> pd.DataFrame:
    """The SD of each effect between starts, and what is left of it in their mean."""
    table = Table(design.frame, design.features)
    predictors = (member.as_predictor(design.frame, positive) for member in ensemble.members_)
    effects = [
        sum_by_subgroup(predictor, table, design)[0].mean("main.effect")[design.scale]
        for predictor in predictors
    ]
    spread = pd.DataFrame(effects).std().to_numpy()
    return pd.DataFrame(
        {
            **contrast_columns(design),
            "sd_between_starts": spread,
            "seed_error": spread / np.sqrt(len(effects)),
        }
    )
