"""The outcome beside a fitted model: as the model saw it, and checked against its predictions."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import pandas as pd
from pandas.api import types

from pdpe_r.adapters.checks.outcome import check_column_order, check_direction, wrong_scale
from pdpe_r.adapters.checks.probe import Probe
from pdpe_r.data.family import Family, read_family
from pdpe_r.data.frames import as_column, quoted
from pdpe_r.data.labels import conventional_positive, in_order
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError


def as_modelled(y: Any, frame: pd.DataFrame, predictor: Predictor) -> pd.Series:
    """y through the left side of the model's formula, and named for it."""
    column = as_column(y, frame, "y")
    if (left_side := predictor.left_side) is None:
        return column
    return left_side.transform(column, frame).rename(left_side.label)


def read_model_family(
    column: pd.Series, predictor: Predictor | None, positive: Hashable | None, **settled: Any
) -> Family:
    """Where convention chose a classifier's class, y may be in any conventional pair of labels."""
    if positive is None and predictor and predictor.positive is not None:
        labels = in_order(column.dropna().unique())
        are_shares = types.is_float_dtype(column.dtype) and column.between(0, 1).all()
        if len(labels) > 1 and conventional_positive(labels) is None and not are_shares:
            if predictor.training and predictor.positive in labels:
                # The model's formula named the class.
                return read_family(column, predictor.positive, **settled)
            raise InputError(
                f"The model tells class {predictor.positive!r} from one other, but y holds "
                f"{quoted(labels)}. Pass y as it was coded for training."
            )
    return read_family(column, positive, **settled)


def agreed(predictor: Predictor, family: Family) -> Predictor:
    """What y settles of a model that does not say it."""
    if predictor.horizon is not None:
        return predictor
    if family.binary and predictor.output != "value":
        return replace(predictor, positive=family.positive)
    if not family.binary and predictor.output == "unknown":
        return replace(predictor, output="value")
    return predictor


def check_outcome(
    probe: Probe, labels: pd.Series, family: Family, stated: bool, clusters: int | None = None
) -> bool:
    """Whether predictions are on y's scale, as they must be unless `stated` to be mere values."""
    predictor = probe.predictor
    if not predictor.comparable or predictor.horizon is not None:
        return True
    labels, predicted = labels.iloc[probe.positions], probe.observed.astype(float)
    as_numbers = predictor.output == "value" and types.is_numeric_dtype(labels.dtype)
    y = labels.to_numpy(dtype=float) if as_numbers else family.numbers(labels)
    if predictor.columns is None:
        check_column_order(probe, y)
    check_direction(predicted, y, family, min(len(y), clusters or len(y)))
    refusal = wrong_scale(predicted, y, family, predictor.output)
    if refusal and not stated:
        raise InputError(refusal)
    return refusal is None
