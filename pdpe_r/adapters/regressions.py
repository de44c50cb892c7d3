"""Fitted statsmodels results, from a formula or from a matrix."""

import ast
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
    feed = (_formula_feed if hasattr(model, "formula") else _matrix_feed)(results, frame)
    classes = _classes(model)
    if classes is None:
        return value_predictor(results.predict, feed, name)
    return class_predictor(results.predict, feed, name, classes, positive)


def _classes(model: Any) -> list[Any] | None:
    """The classes in the order of the predicted columns; one column is the second's."""
    kinds = {base.__name__ for base in type(model).__mro__}
    outcome = model.data.orig_endog
    labels = [str(c).rpartition("[")[2].removesuffix("]") for c in getattr(outcome, "columns", ())]
    if kinds & {"MultinomialModel", "OrderedModel"}:
        return labels if len(labels) > 1 else list(getattr(model, "labels", np.unique(outcome)))
    if "BinaryModel" in kinds or type(getattr(model, "family", None)).__name__ == "Binomial":
        # A formula codes a text outcome as two columns, and the model predicts the first.
        coded = len(labels) == 2 and all("[" in str(column) for column in outcome.columns)
        return labels[::-1] if coded else [0, 1]
    return None


def _formula_feed(results: Any, frame: pd.DataFrame) -> Feed:
    data = results.model.data
    spec = getattr(data, "model_spec", None) or data.design_info
    if hasattr(spec, "factor_infos"):  # patsy's; the other is formulaic's
        kinds = {factor.code: info.type for factor, info in spec.factor_infos.items()}
    else:
        kinds = {code: kind.value for code, (kind, _) in spec.encoder_state.items()}
    known = getattr(data.frame, "columns", frame.columns)
    trees = {code: ast.parse(repr(code) if code in known else code) for code in kinds}
    nodes = {node for tree in trees.values() for node in ast.walk(tree)}
    nodes -= {node.func for node in nodes if isinstance(node, ast.Call)}
    named = {vars(node).get("id", vars(node).get("value")) for node in nodes}
    columns = tuple(column for column in known if column in named and isinstance(column, str))
    # C(age > 60) has levels, but age has none.
    heads = {c.partition(",")[0].rstrip(")") for c, kind in kinds.items() if kind == "categorical"}
    coded = tuple(c for c in columns if heads & {c, f"C({c}", f"C(Q({c!r}"})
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
