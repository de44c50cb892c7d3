"""Any model as a `Predictor`. Libraries are recognised without importing them."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.special import expit

from pdpe_r.adapters.boosters import booster_predictor
from pdpe_r.adapters.columns import trained_names
from pdpe_r.adapters.estimators import estimator_predictor, function_predictor
from pdpe_r.adapters.libraries import libraries_of
from pdpe_r.adapters.regressions import statsmodels_predictor
from pdpe_r.adapters.torch_modules import flatten_sequences, torch_predictor
from pdpe_r.data.family import Family, read_family
from pdpe_r.data.frames import as_column, as_frame, describe_missing, quoted, select_columns
from pdpe_r.data.labels import conventional_positive, in_order
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError

OUTPUTS = (None, "probability", "logit", "value")


def read_inputs(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    positive: Hashable | None = None,
    output: str | None = None,
) -> tuple[pd.DataFrame, Predictor, Family | None]:
    """The table, the model and the outcome, agreed on column names and on the positive class."""
    frame = named_frame(model, X)
    positive = chosen_positive(model, positive)
    predictor = as_predictor(model, frame, positive=positive, output=output, y=y)
    used = select_columns(frame, predictor.columns or frame.columns)
    predictor = replace(predictor, missing=describe_missing(used))
    if y is None:
        return frame, predictor, None
    family = read_model_family(as_column(y, frame, "y"), predictor, positive)
    if family.binary and predictor.output != "value":
        predictor = replace(predictor, positive=family.positive)
    elif not family.binary and predictor.output == "unknown":
        predictor = replace(predictor, output="value")
    return frame, predictor, family


def chosen_positive(model: Any, positive: Hashable | None) -> Hashable | None:
    """The class that the user named, here or on one of our models. None leaves it to convention."""
    # Not any attribute of that name: scikit-learn's linear models use it for a constraint.
    is_ours = hasattr(model, "as_predictor")
    return getattr(model, "positive", None) if positive is None and is_ours else positive


def read_model_family(
    column: pd.Series, predictor: Predictor | None, positive: Hashable | None
) -> Family:
    """Where convention chose a classifier's class, y may be in any conventional pair of labels."""
    if positive is None and predictor and predictor.positive is not None:
        labels = in_order(column.dropna().unique())
        are_shares = types.is_float_dtype(column.dtype) and column.between(0, 1).all()
        if len(labels) > 1 and conventional_positive(labels) is None and not are_shares:
            raise InputError(
                f"The model tells class {predictor.positive!r} from one other, but y holds "
                f"{quoted(labels)}. Pass y as it was coded for training."
            )
    return read_family(column, positive)


def named_frame(model: Any, X: Any) -> pd.DataFrame:
    """X as a DataFrame. An array's columns take the names that the model remembers."""
    if hasattr(X, "columns"):
        return as_frame(X)
    if "torch" in libraries_of(X):
        X = X.detach().cpu().numpy()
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
        predictor = _by_library(model, frame, positive)
    if output is None or output == predictor.output:
        return predictor
    if predictor.output == "probability":
        raise InputError(
            f"{predictor.description} returns probabilities, so output={output!r} does not apply. "
            "For effects on log-odds, pass scale='log-odds'."
        )
    if output == "logit":
        return replace(
            predictor,
            function=lambda rows: expit(predictor(rows)),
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


def _by_library(model: Any, frame: pd.DataFrame, positive: Hashable | None) -> Predictor:
    if isinstance(model, type):
        raise InputError(f"Pass a fitted model, not the class {model.__name__}.")
    if hasattr(model, "as_predictor"):
        return model.as_predictor(frame, positive)
    if "statsmodels" in libraries_of(model):
        return statsmodels_predictor(model, frame, positive)
    if type(model).__name__ == "Booster":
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
