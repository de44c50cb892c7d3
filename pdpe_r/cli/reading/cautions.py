"""Signs in the data that only its owner can judge, each with the option that acts on it."""

import re
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.cli.reading import disguises
from pdpe_r.cli.reading.choices import Choices
from pdpe_r.cli.reading.disguises import FEW_ROWS
from pdpe_r.data.frames import quoted
from pdpe_r.data.labels import in_order, label_text
from pdpe_r.data.screening import are_whole, numbers_of
from pdpe_r.files.table import FileTable
from pdpe_r.report.explain_account import as_option

CODE_NAME = re.compile(
    r"(?i)(^|[\W_])(inst|institution|site|cent(er|re)|hospital|clinic|ward|region|zip|code)$"
)
ROWS_FOR_EACH_FEATURE = 10


def cautions_about(
    X: pd.DataFrame,
    y: pd.Series,
    all_y: pd.Series,
    table: FileTable,
    choices: Choices,
    treatment: dict[str, Any],
) -> Iterator[str]:
    """`X` holds the columns that are moved, and `all_y` the outcome before rows were dropped."""
    positive = treatment["positive"]
    if positive is None and y.nunique() == 2:
        positive = in_order(y.unique())[1]
    if positive is not None:
        if len(rest := [label for label in in_order(y.unique()) if label != positive]) > 1:
            yield (
                f"{y.name} = {label_text(positive)} was set against {quoted(rest)} together. If "
                f"one means unknown, add {as_option('--missing', [str(y.name)], '=VALUE')}."
            )
        y, all_y = y == positive, all_y == positive
    measured = X if positive is not None else pd.concat([y, X], axis=1)
    yield from _doubtful_values(measured.drop(columns=list(choices.kinds), errors="ignore"))
    if positive is not None:
        yield from _leaks(X, y)
    yield from _lost_rows(y, all_y, positive)
    yield from _levels(X, treatment, choices)
    if choices.cluster is None:
        yield from _repeated_identifiers(table.frame.drop(columns=[*X.columns, y.name]))
    rows, what = len(y), "rows"
    if positive is not None:
        rows, what = y.value_counts().min(), "rows in the rarer class"
    if rows < ROWS_FOR_EACH_FEATURE * X.shape[1]:
        yield (
            f"There are {rows:,} {what} for {X.shape[1]:,} features, under "
            f"{ROWS_FOR_EACH_FEATURE} for each. Expect wide intervals and weak tests."
        )


def _doubtful_values(X: pd.DataFrame) -> Iterator[str]:
    found = {name: disguises.doubtful_value(numbers_of(values)) for name, values in X.items()}
    for code in sorted({code for code in found.values() if code is not None}):
        names = [name for name in found if found[name] == code]
        counts = ", ".join(f"{name} ({(X[name] == code).sum():,} rows)" for name in names)
        value = label_text(code)
        yield (
            f"{value} lies far from the other values of {counts}, and was used as a real value. "
            f"If it means missing, add {as_option('--missing', names, f'={value}')}."
        )


def _decides(values: pd.Series, y: pd.Series) -> bool:
    if types.is_any_real_numeric_dtype(values):
        return values[y].min() > values[~y].max() or values[y].max() < values[~y].min()
    return not values[y].isin(values[~y].unique()).any()


def _leaks(X: pd.DataFrame, y: pd.Series) -> Iterator[str]:
    # A few rows of each class clear nearly every column.
    few = np.concatenate([np.flatnonzero(y)[:100], np.flatnonzero(~y)[:100]])
    for name, values in X.items():
        if _decides(values.iloc[few], y.iloc[few]) and _decides(values, y):
            yield (
                f"{name} alone decides {y.name} in every row. If one was derived from the other, "
                f"add {as_option('--exclude', [name])}."
            )


def _lost_rows(y: pd.Series, all_y: pd.Series, positive: Hashable | None) -> Iterator[str]:
    if len(y) > 0.9 * len(all_y):
        return
    lost = all_y.drop(y.index)
    if positive is None:
        outcome = f"Their mean {y.name} is {lost.mean():.4g}, against {y.mean():.4g} in the rest"
    else:
        outcome = (
            f"{y.name} is {label_text(positive)} in {lost.mean():.0%} of them, against "
            f"{y.mean():.0%} of the rest"
        )
    yield (
        f"{len(lost):,} of {len(all_y):,} rows were left out for missing values. {outcome}. "
        "To keep more rows, `--exclude` the emptiest columns or add `--impute`."
    )


def _levels(X: pd.DataFrame, treatment: dict[str, Any], choices: Choices) -> Iterator[str]:
    slopes = []
    for name, values in X.items():
        numbers, kind = numbers_of(values), treatment["kinds"].get(name)
        if not len(numbers) or kind == "categorical" or values.head(1000).nunique() <= 2:
            counts = values.value_counts()
            rare = counts.index[counts < FEW_ROWS]
            if len(rare) and (not len(numbers) or kind or len(counts) == 2):
                yield (
                    f"{name} has under {FEW_ROWS} rows at {quoted(rare, 5)}, too few to estimate "
                    "well. Look for a misspelling, or merge levels."
                )
        elif not choices.kind(name) and (
            disguises.code_counts(numbers) is not None
            or (CODE_NAME.search(name) and are_whole(numbers))
        ):
            slopes.append(name)
    if slopes:
        yield (
            f"The whole numbers in {', '.join(slopes)} were read as quantities. If they are "
            f"codes for categories, add {as_option('--kind', slopes, '=categorical')}."
        )


def _repeated_identifiers(unused: pd.DataFrame) -> Iterator[str]:
    for name, values in unused.items():
        if disguises.is_named_identifier(values) and values.nunique() < values.count():
            yield (
                f"Values of {name} repeat. If rows that share one are not independent, the "
                f"intervals and p-values need {as_option('--cluster', [name])}."
            )
