"""The outcome as numbers, and which class counts as positive."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pandas.api import types

from pdpe_r.arrays import Floats
from pdpe_r.data.frames import as_column, plain, quoted
from pdpe_r.errors import InputError

# Negative, then positive. 1/2 is absent because both directions are in common use.
CONVENTIONS = (
    ("0", "1"),
    ("0.0", "1.0"),
    ("-1", "1"),
    ("-1.0", "1.0"),
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("neg", "pos"),
    ("negative", "positive"),
)


@dataclass(frozen=True, eq=False)
class Outcome:
    # 1 for the positive class and 0 for every other, or the continuous values.
    values: Floats
    binary: bool
    positive: Hashable | None
    classes: tuple[Hashable, ...]
    name: str


def read_outcome(y: Any, frame: pd.DataFrame, positive: Hashable | None = None) -> Outcome:
    """Numbers with more than two values are continuous, unless `positive` names one of them."""
    column = as_column(y, frame, "y")
    name = "y" if column.name is None else str(column.name)
    if missing := column.isna().sum():
        raise InputError(f"The outcome {name!r} has {missing} missing value(s). Drop those rows.")
    distinct = column.unique()
    if len(distinct) < 2:
        raise InputError(
            f"The outcome {name!r} has only one class, {quoted(distinct)}: "
            "there is nothing to predict."
        )
    if len(distinct) > 2 and positive is None and types.is_numeric_dtype(column.dtype):
        if column.abs().max() == float("inf"):
            raise InputError(f"The outcome {name!r} has infinite values.")
        return Outcome(column.to_numpy(dtype=float), False, None, (), name)
    classes = tuple(in_order(distinct))
    chosen = choose_positive(classes, positive)
    return Outcome((column == chosen).to_numpy(dtype=float), True, chosen, classes, name)


def holds_outcome(frame: pd.DataFrame, y: pd.Series) -> bool:
    """Whether `frame` has a column of y's name and values, in whichever dtype."""
    return y.name in frame.columns and frame[y.name].tolist() == y.tolist()


def choose_positive(classes: Sequence[Hashable], positive: Hashable | None) -> Hashable:
    """The class that `positive` names or, without it, the one that convention makes positive."""
    labels = [plain(label) for label in classes]
    if positive is not None:
        return find_label(labels, positive, "The positive class")
    if (conventional := conventional_positive(labels)) is not None:
        return conventional
    raise InputError(
        f"Say which class is positive: pass `positive`, as one of {quoted(in_order(labels))}."
    )


def conventional_positive(labels: Sequence[Hashable]) -> Hashable | None:
    by_word = {str(label).strip().lower(): label for label in labels}
    for negative, positive in CONVENTIONS:
        if len(labels) == 2 and by_word.keys() == {negative, positive}:
            return by_word[positive]
    return None


def find_label(labels: Sequence[Hashable], wanted: Hashable, what: str) -> Hashable:
    """The label equal to `wanted`, or spelled as it: a command line and R give only text."""
    for label in labels:
        if label == wanted:
            return label
    for label in labels:
        if str(wanted) in (str(label), label_text(label)) or str(label) == label_text(wanted):
            return label
    raise InputError(f"{what} {wanted!r} is not among {quoted(labels)}.")


def label_text(label: Hashable) -> str:
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)


def in_order(labels: Any) -> list[Hashable]:
    """Numbers ascending, then the rest alphabetically: an order that no row order can change."""
    values = [plain(label) for label in labels]
    numbers = sorted(value for value in values if isinstance(value, int | float))
    return numbers + sorted((v for v in values if not isinstance(v, int | float)), key=str)
