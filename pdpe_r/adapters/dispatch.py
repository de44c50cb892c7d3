"""Any model as a `Predictor`. Libraries are recognised without importing them."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.sparse import issparse
from scipy.special import expit

from pdpe_r.adapters.boosters import booster_predictor, is_booster
from pdpe_r.adapters.checks.moves import check_known_levels
from pdpe_r.adapters.checks.probe import ROWS_WITH_Y, ROWS_WITHOUT_Y, Probe
from pdpe_r.adapters.checks.rows import check_own_rows, check_same_model
from pdpe_r.adapters.columns import trained_names
from pdpe_r.adapters.estimators import estimator_predictor, function_predictor
from pdpe_r.adapters.libraries import libraries_of
from pdpe_r.adapters.regressions import StatsmodelsFit
from pdpe_r.adapters.survival import is_survival_model, survival_predictor
from pdpe_r.adapters.torch_modules import flatten_sequences, torch_predictor
from pdpe_r.data.frames import as_column, as_frame, describe_missing, select_columns
from pdpe_r.data.limits import check_limit
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

OUTPUTS = (None, "probability", "logit", "value")
MAX_SPARSE_CELLS = 250_000_000


def read_inputs(
    model: Any,
    X: Any,
    *,
    positive: Hashable | None = None,
    output: str | None = None,
    horizon: float | None = None,
) -> tuple[pd.DataFrame, Predictor]:
    """The table and the checked model, where there is no outcome to check it against."""
    frame, predictor = open_model(model, X, None, chosen_positive(model, positive), output, horizon)
    return frame, checked(model, predictor, frame, has_outcome=False)[0]


def open_model(
    model: Any, X: Any, y: Any, positive: Any, output: str | None, horizon: float | None
) -> tuple[pd.DataFrame, Predictor]:
    frame = named_frame(model, X)
    predictor = as_predictor(model, frame, positive=positive, output=output, y=y, horizon=horizon)
    if predictor.columns == ():
        raise InputError("The model reads no column of its data by name, so none can be moved.")
    select_columns(frame, predictor.columns or frame.columns)
    return frame, predictor


def checked(
    model: Any, predictor: Predictor, frame: pd.DataFrame, has_outcome: bool
) -> tuple[Predictor, Probe | None]:
    """The checks that need no outcome, and the probe for those that remain, if any do."""
    used = select_columns(frame, predictor.columns or frame.columns)
    predictor = replace(predictor, missing=describe_missing(used))
    # A predictor has been through here, and what runs as our networks is our own arithmetic.
    if isinstance(model, Predictor) or (predictor.networks and not has_outcome):
        return predictor, None
    check_known_levels(predictor, frame)
    probe = Probe(predictor, frame, ROWS_WITH_Y if has_outcome else ROWS_WITHOUT_Y)
    if not predictor.networks:
        check_own_rows(probe)
    if predictor.training and (training := predictor.training()):
        check_same_model(predictor, training)
    return predictor, probe


def chosen_positive(model: Any, positive: Hashable | None) -> Hashable | None:
    """The class that the user named, here or on one of our models. None leaves it to convention."""
    # Not any attribute of that name: scikit-learn's linear models use it for a constraint.
    is_ours = hasattr(model, "as_predictor")
    return getattr(model, "positive", None) if positive is None and is_ours else positive


def named_frame(model: Any, X: Any) -> pd.DataFrame:
    """X as a DataFrame. An array's columns take the names that the model remembers."""
    if hasattr(X, "columns"):
        frame = as_frame(X)
        if any(isinstance(dtype, pd.SparseDtype) for dtype in frame.dtypes):
            return frame.apply(lambda v: v.sparse.to_dense() if hasattr(v, "sparse") else v)
        return frame
    if "torch" in libraries_of(X):
        X = X.detach().cpu()
        X = (X.float() if X.is_floating_point() and X.dtype.itemsize == 2 else X).numpy()
    if issparse(X):
        way_out = "A random sample of the rows gives the same averages."
        check_limit(X.shape[0] * X.shape[1], MAX_SPARSE_CELLS, "cells of a sparse X", way_out)
        frame = as_frame(X.toarray())
        frame.attrs["sparse"] = True
    else:
        frame = flatten_sequences(np.asarray(X)) if np.ndim(X) == 3 else as_frame(X)
    names = trained_names(model)
    return frame.set_axis(names, axis=1) if len(names) == frame.shape[1] else frame


def as_predictor(
    model: Any,
    frame: pd.DataFrame,
    *,
    positive: Hashable | None = None,
    output: str | None = None,
    y: Any = None,
    horizon: float | None = None,
) -> Predictor:
    """`output` says what a model returns where its library does not: a function or a module."""
    if output not in OUTPUTS:
        raise InputError(f"output must be 'probability', 'logit' or 'value', not {output!r}.")
    if isinstance(model, Predictor):
        return model
    model = wrap_r_object(model)
    if "torch" in libraries_of(model) and not hasattr(model, "predict_proba"):
        return torch_predictor(model, frame, positive, output, _holds_classes(y, frame, positive))

    if getattr(model, "is_r_model", False):
        predictor = model.as_predictor(frame, positive, y=y, horizon=horizon)
    else:
        predictor = _by_library(model, frame, positive, horizon)
    if output is None or output == predictor.output:
        return predictor
    if predictor.output == "probability":
        raise InputError(
            f"{predictor.description} returns probabilities, so {option('output', output)} does "
            f"not apply. For effects on log-odds, pass {option('scale', 'log-odds')}."
        )
    if output == "logit":
        return replace(
            predictor,
            function=lambda rows: expit(predictor(rows)),
            training=None,
            output="probability",
            networks=(),
        )
    return replace(predictor, output="value" if output == "value" else "probability")


def wrap_r_object(model: Any) -> Any:
    """A live rpy2 object as an `RModel`; anything else unchanged."""
    if "rpy2" not in libraries_of(model):
        return model
    from pdpe_r.r.models import RModel

    return RModel(model)


def _by_library(
    model: Any, frame: pd.DataFrame, positive: Hashable | None, horizon: float | None
) -> Predictor:
    if isinstance(model, type):
        raise InputError(f"Pass a fitted model, not the class {model.__name__}.")
    if hasattr(model, "as_predictor"):
        return model.as_predictor(frame, positive)
    if "statsmodels" in libraries_of(model):
        model = StatsmodelsFit.of(model, frame)
    if isinstance(model, StatsmodelsFit):
        return model.predictor(positive, horizon)
    if is_survival_model(model):
        return survival_predictor(model, frame, horizon)
    if is_booster(model):
        return booster_predictor(model, frame, positive)
    if any(hasattr(model, method) for method in ("predict_proba", "predict", "fit")):
        return estimator_predictor(model, frame, positive)
    if callable(model):
        return function_predictor(model, positive)
    raise InputError(
        f"A {type(model).__name__} is not a model that can predict. Pass a fitted model, or a "
        "function from a DataFrame to one number a row."
    )


def _holds_classes(y: Any, frame: pd.DataFrame, positive: Hashable | None) -> bool | None:
    if y is None:
        return None if positive is None else True
    column = as_column(y, frame, "y")
    return positive is not None or column.nunique() <= 2 or not types.is_numeric_dtype(column)
