"""Fitted statsmodels results, from a formula or from a matrix."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.columns import Feed, feed_for
from pdpe_r.adapters.estimators import class_predictor, value_predictor
from pdpe_r.data.frames import select_columns
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError


def statsmodels_predictor(
    results: Any, frame: pd.DataFrame, positive: Hashable | None
) -> Predictor:
    if not hasattr(results, "params") or not hasattr(results, "model"):
        raise InputError("Pass the results of a statsmodels model's fit(), not the model.")
    model = results.model
    name = f"statsmodels {type(model).__name__}"
    if any(getattr(model, term, None) is not None for term in ("offset", "exposure")):
        # Neither is a column of X, so statsmodels predicts without them.
        name += " (at an offset of 0 and an exposure of 1)"
    feed = (
        _formula_feed(model, frame)
        if getattr(model, "formula", None)
        else _matrix_feed(results, frame)
    )
    classes = _classes(model)
    if classes is None:
        return value_predictor(results.predict, feed, name)
    return class_predictor(results.predict, feed, name, classes, positive)


def _classes(model: Any) -> list[Hashable] | None:
    """The classes in the order of the predicted columns; one column is the second's."""
    kinds = {base.__name__ for base in type(model).__mro__}
    outcome = model.data.orig_endog
    labels = [_level(column) for column in getattr(outcome, "columns", ())]
    if kinds & {"MultinomialModel", "OrderedModel"}:
        if len(labels) > 1:
            return labels
        return list(getattr(model, "labels", np.unique(outcome)))
    if "BinaryModel" in kinds or type(getattr(model, "family", None)).__name__ == "Binomial":
        # A formula codes a text outcome as two columns, and the model predicts the first.
        coded = len(labels) == 2 and all("[" in str(column) for column in outcome.columns)
        return labels[::-1] if coded else [0, 1]
    return None


def _level(column: Hashable) -> Hashable:
    bracketed = re.search(r"\[(.*)\]$", str(column))
    return bracketed[1] if bracketed else column


def _formula_feed(model: Any, frame: pd.DataFrame) -> Feed:
    terms = str(model.formula).partition("~")[2]

    def in_terms(label: Hashable) -> bool:
        return bool(re.search(rf"(?<![\w.]){re.escape(str(label))}(?![\w.(])", terms))

    trained_on = model.data.frame if hasattr(model.data.frame, "columns") else frame
    columns = tuple(filter(in_terms, trained_on.columns))
    coded = tuple(
        column
        for column in columns
        if str(trained_on[column].dtype) == "category"
        or re.search(rf"""\bC\(\s*(Q\(['"])?{re.escape(str(column))}['"]?\s*[,)]""", terms)
    )
    return Feed(columns, lambda rows: select_columns(rows, columns), coded)


def _matrix_feed(results: Any, frame: pd.DataFrame) -> Feed:
    """Put back the constant that `add_constant` gave the model, if X comes without it."""
    names = list(results.model.data.xnames)
    width = results.model.exog.shape[1]
    by_name = isinstance(results.model.data.orig_exog, pd.DataFrame)
    add_constant = "const" in names and (by_name or frame.shape[1] == width - 1)
    feed = feed_for(results, frame, width - add_constant)

    def matrix(rows: pd.DataFrame) -> np.ndarray:
        values = np.asarray(feed.select(rows), dtype=float)
        return np.insert(values, names.index("const"), 1.0, axis=1) if add_constant else values

    return Feed(feed.columns, matrix)
