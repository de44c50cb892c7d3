"""What a fitted model predicts: one of two classes, or a number."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from pandas.api import types

from pdpe_r.arrays import Floats
from pdpe_r.data.frames import as_column, quoted
from pdpe_r.data.outcome import conventional_positive, in_order, read_outcome
from pdpe_r.errors import InputError


@dataclass(frozen=True)
class Target:
    name: str
    # The order of `predict_proba`'s columns, sorted as in scikit-learn. Empty if continuous.
    classes: tuple[Hashable, ...] = ()
    # The class whose probability the output unit gives.
    modelled: Hashable | None = None

    @classmethod
    def fit(
        cls,
        y: Any,
        frame: pd.DataFrame,
        positive: Hashable | None = None,
        continuous: bool | None = None,
    ) -> tuple[Self, Floats]:
        """The target, and its values as numbers. `continuous=None` decides from the values."""
        column = as_column(y, frame, "y")
        distinct = column.dropna().unique()
        if positive is None and len(distinct) == 2:
            # Either class will do for a fit. Explaining it asks which one is meant.
            labels = in_order(distinct)
            conventional = conventional_positive(labels)
            positive = labels[1] if conventional is None else conventional
        outcome = read_outcome(column, frame, positive)
        if continuous or (continuous is None and not outcome.binary):
            if not types.is_numeric_dtype(column.dtype):
                raise InputError(f"A linear output needs numbers, not {quoted(distinct)}.")
            return cls(outcome.name), column.to_numpy(dtype=float)
        if not outcome.binary:
            raise InputError(
                f"The outcome {outcome.name!r} has {len(distinct)} values, but this model needs "
                "two classes. Pass `positive` to set one class against the rest."
            )
        one_against_rest = (f"not {outcome.positive}", outcome.positive)
        classes = outcome.classes if len(outcome.classes) == 2 else one_against_rest
        return cls(outcome.name, classes, outcome.positive), outcome.values
