"""Signs in the data that only its owner can judge, each with the option that acts on it."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

import pandas as pd

from pdpe_r.cli.reading import disguises
from pdpe_r.cli.reading.choices import Choices
from pdpe_r.cli.reading.disguises import FEW_ROWS, numbers_of
from pdpe_r.cli.reading.table import Table
from pdpe_r.core.frames import quoted
from pdpe_r.core.outcome import label_text
from pdpe_r.core.screening import IDENTIFIER_NAME

FOLLOW_UP_NAME = re.compile(
    r"(?i)(\w{0,2}time|\w*follow.?up\w*|surv(ival)?.?(time|days|months|years)|(os|[pdr]fs).(days|months))"
)
ROWS_FOR_EACH_FEATURE = 10


def cautions_about(
    X: pd.DataFrame,
    y: pd.Series,
    all_y: pd.Series,
    table: Table,
    choices: Choices,
    treatment: dict[str, Any],
) -> Iterator[str]:
    """`all_y` is the outcome before incomplete rows were dropped."""
    is_class = choices.positive is not None or y.nunique() <= 2
    yield from _doubtful_values(X[[name for name in X if name not in choices.kinds]])
    if is_class:
        yield from _leaks(X, y)
    yield from _lost_rows(y, all_y, is_class)
    yield from _levels(X, treatment, choices)
    if choices.cluster is None:
        yield from _repeated_identifiers(table.frame.drop(columns=[*X.columns, y.name]))
    rows, what = (
        (y.value_counts().min(), "rows in the rarest class") if is_class else (len(y), "rows")
    )
    if rows < ROWS_FOR_EACH_FEATURE * X.shape[1]:
        yield (
            f"There are {rows:,} {what} for {X.shape[1]:,} features, under "
            f"{ROWS_FOR_EACH_FEATURE} for each. Expect wide intervals and weak tests."
        )


def _option(option: str, names: list[str], value: str = "") -> str:
    if any("," in name for name in names):
        return " ".join(f"{option} {shlex.quote(name + value)}" for name in names)
    return f"{option} {shlex.quote(','.join(names) + value)}"


def _doubtful_values(X: pd.DataFrame) -> Iterator[str]:
    found = {name: disguises.doubtful_value(numbers_of(values)) for name, values in X.items()}
    for code in sorted(set(found.values()) - {None}):
        names = [name for name in found if found[name] == code]
        counts = ", ".join(f"{name} ({(X[name] == code).sum():,} rows)" for name in names)
        value = label_text(code)
        yield (
            f"{value} lies far from the other values of {counts}, and was used as a real value. "
            f"If it means missing, add {_option('--missing', names, f'={value}')}."
        )


def _leaks(X: pd.DataFrame, y: pd.Series) -> Iterator[str]:
    for name, values in X.items():
        if len(numbers_of(values)):
            spans = values.groupby(y, observed=True).agg(["min", "max"]).sort_values("min")
            decides = (spans["min"].to_numpy()[1:] > spans["max"].to_numpy()[:-1]).all()
        else:
            decides = (y.groupby(values, observed=True).nunique() == 1).all()
        if decides:
            problem = f"alone decides {y.name} in every row, so it may be derived from it"
        elif FOLLOW_UP_NAME.fullmatch(name):
            problem = "may be follow-up time, which is known only once the outcome is"
        else:
            continue
        yield f"{name} {problem}. If so, add {_option('--exclude', [name])}."


def _lost_rows(y: pd.Series, all_y: pd.Series, is_class: bool) -> Iterator[str]:
    if len(y) > 0.9 * len(all_y):
        return
    lost = all_y.drop(y.index)
    if is_class:
        rarest = y.value_counts().idxmin()
        outcome = (
            f"{y.name} is {label_text(rarest)} in {(lost == rarest).mean():.0%} of them, against "
            f"{(y == rarest).mean():.0%} of the rows used"
        )
    else:
        outcome = (
            f"Their mean {y.name} is {lost.mean():.4g}, against {y.mean():.4g} in the rows used"
        )
    yield (
        f"{len(lost):,} of {len(all_y):,} rows were left out for missing values. {outcome}. "
        "To keep more rows, --exclude the emptiest columns or add --impute."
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
        elif not choices.kind(name) and disguises.code_counts(numbers) is not None:
            slopes.append(name)
    if slopes:
        yield (
            f"The few whole numbers in {', '.join(slopes)} were read as quantities. If they are "
            f"codes for categories, add {_option('--kind', slopes, '=categorical')}."
        )


def _repeated_identifiers(unused: pd.DataFrame) -> Iterator[str]:
    for name, values in unused.items():
        if IDENTIFIER_NAME.search(name) and FEW_ROWS < values.nunique() < values.count():
            yield (
                f"Values of {name} repeat. If rows that share one are not independent, the "
                f"intervals and p-values need {_option('--cluster', [name])}."
            )
