"""Fitting the model for a user."""

import inspect
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pdpe_r.adapters.learner import Learner
from pdpe_r.adapters.stand_ins import StandIns, taking_text
from pdpe_r.analysis.options import Options
from pdpe_r.data.sample import Sample
from pdpe_r.errors import InputError
from pdpe_r.inference.smooth_regression import SmoothRegression
from pdpe_r.networks.table_estimator import TableEstimator


def _refuse_shifted_positions(model: Any, dropped: Mapping[Hashable, str]) -> None:
    """Dropping a column renumbers the later ones, under a model that picks them by number."""
    if not dropped or not hasattr(model, "get_params"):
        return
    picks: list[Any] = []
    for name, value in model.get_params().items():
        setting = name.rpartition("__")[2]
        if setting == "transformers":
            picks += [columns for *_, columns in value]
        elif setting == "categorical_features":
            picks.append(value)
    ends = [[pick.start, pick.stop] if isinstance(pick, slice) else pick for pick in picks]
    if any(isinstance(end, int | np.integer | np.bool_) for pick in ends for end in np.ravel(pick)):
        name, reason = next(iter(dropped.items()))
        raise InputError(
            f"The model picks columns by position, but {name!r} is left out ({reason}), which "
            "would shift them. Pick columns by name, or drop that column from X yourself."
        )


def _is_function(model: Any) -> bool:
    return inspect.isfunction(model) or inspect.ismethod(model) or isinstance(model, partial)


def is_fit_function(model: Any) -> bool:
    """It needs X and y, where a prediction function needs X alone."""
    if not _is_function(model):
        return False
    parameters = inspect.signature(model).parameters.values()
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) > 1


def first_learner(model: Any, sample: Sample, options: Options) -> Learner:
    """What fits `model`, which is an estimator, a function of X and y, or None for the default."""
    fit = options.fit
    if _is_function(model):
        model, fit = None, model
    if model is None and fit is None:
        model = SmoothRegression()
    if isinstance(model, type | str):
        raise InputError(
            f"The learner must be an estimator, such as LogisticRegression(), or a function that "
            f"fits a model to a table and its outcome, not {model!r}."
        )
    _refuse_shifted_positions(model, sample.excluded)
    if isinstance(model, TableEstimator) and fit is None:
        # The columns are screened already, with the user's overrides.
        settled: dict[str, Any] = {"positive": sample.family.positive, "keep": tuple(sample.frame)}
        if options.engine != "auto" and hasattr(model, "engine"):
            settled["engine"] = options.engine
        model = replace(model, **settled)
    codes = [
        name
        for name, dtype in sample.frame.dtypes.items()
        if dtype == "category" and dtype.categories.dtype.kind in "fi"
    ]
    as_levels = codes if isinstance(model, TableEstimator) else options.kinds or ()
    stand_ins = StandIns(tuple(name for name in codes if name not in as_levels))
    positive = sample.family.positive
    model = taking_text(model, sample.frame.drop(columns=list(stand_ins.numbers)))
    learner = Learner.for_population(model, fit, positive, options.output)
    return learner if learner.fit_sample else replace(learner, stand_ins=stand_ins)
