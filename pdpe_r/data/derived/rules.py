"""How a derived column is computed again, and the rules that a user declares."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.data.features import check_names
from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

TRIAL_ROWS = 200
# A declared rule may miss a column by this share of its SD, as rounding in a file does.
ROUNDING = 0.03


@dataclass(frozen=True, eq=False)
class Rule:
    columns: tuple[Hashable, ...]
    sources: tuple[Hashable, ...]
    # From a table to the values of `columns`.
    compute: Callable[[pd.DataFrame], Any]
    # Such as "a polynomial in".
    form: str
    # A value within this of the stored one stays as stored, lest rounding cross a tree's split.
    tolerance: float = 0.0

    @property
    def reason(self) -> str:
        verb = "which it follows" if len(self.sources) == 1 else "and follows them"
        return f"{self.form} {quoted(self.sources)}, {verb}"

    def values(self, rows: pd.DataFrame) -> list[pd.Series]:
        with np.errstate(all="ignore"):
            table = pd.DataFrame(self.compute(rows))
        if table.shape != (len(rows), len(self.columns)):
            raise InputError(
                f"The rule for {quoted(self.columns)} must give {len(self.columns)} column(s) of "
                f"one value a row, but gave shape {table.shape} for {len(rows)} rows."
            )
        return [values for _, values in table.set_axis(rows.index).items()]


def recompute(rows: pd.DataFrame, rules: Sequence[Rule]) -> pd.DataFrame:
    rows = rows.copy(deep=False)
    for rule in rules:
        for column, new in zip(rule.columns, rule.values(rows), strict=True):
            old = rows[column]
            if types.is_any_real_numeric_dtype(old.dtype) and types.is_numeric_dtype(new.dtype):
                fresh, stored = as_floats(new), as_floats(old)
                # A gap stays, as it does in a feature that is moved.
                kept = (np.abs(fresh - stored) <= rule.tolerance) | np.isnan(stored)
                if np.isnan(fresh).any():
                    kept |= rows[list(rule.sources)].isna().any(axis=1).to_numpy()
                rows[column] = np.where(kept, stored, fresh)
            else:
                rows[column] = new.astype(old.dtype)
    return rows


def in_order_of_need(rules: Sequence[Rule]) -> list[Rule]:
    """Each rule after those that make its sources. Raises CycleError."""
    maker = {column: rule for rule in rules for column in rule.columns}
    needs = {rule: [maker[s] for s in rule.sources if s in maker] for rule in rules}
    return list(TopologicalSorter(needs).static_order())


def roots(columns: Iterable[Hashable], rules: Sequence[Rule]) -> set[Hashable]:
    """The columns from which `columns` are made in the end."""
    sources = {column: rule.sources for rule in rules for column in rule.columns}
    return set().union(*(roots(sources[c], rules) if c in sources else {c} for c in columns))


def as_floats(values: pd.Series) -> np.ndarray:
    if isinstance(values.dtype, np.dtype):
        return np.asarray(values.values, dtype=float)
    return values.to_numpy(dtype=float, na_value=np.nan)


def declared_rules(given: Any, frame: pd.DataFrame) -> tuple[list[Rule], list[Hashable]]:
    """The rules of the option `derived`, and the columns that it sets free."""
    random = np.random.default_rng(0)
    rows = frame.iloc[random.permutation(len(frame))[:TRIAL_ROWS]].reset_index(drop=True)
    if callable(given):
        written = _written_by(given, rows)
        given = {written: partial(_pick, given, written)}
    if not isinstance(given, Mapping):
        raise InputError(
            f"{option('derived')} gives each derived column a function of the table or an "
            f"expression, such as {option('derived', {'age2': 'age ** 2'})}, but is {given!r}."
        )
    rules = []
    free: list[Hashable] = []
    for key, how in given.items():
        columns = key if isinstance(key, tuple) and key not in frame.columns else (key,)
        check_names(columns, frame.columns, "derived")
        if how is None:
            free += columns
        else:
            compute = partial(pd.DataFrame.eval, expr=how) if isinstance(how, str) else how
            rules.append(_tried(Rule(columns, (), compute, "derived from"), rows))
    try:
        return in_order_of_need(rules), free
    except CycleError as error:
        circle = quoted(rule.columns[0] for rule in error.args[1][1:])
        raise InputError(f"{option('derived')} derives {circle} in a circle.") from error


def _pick(function: Callable[..., Any], columns: Sequence[Hashable], rows: pd.DataFrame) -> Any:
    return function(rows.copy())[list(columns)]


def _written_by(function: Callable[..., Any], rows: pd.DataFrame) -> tuple[Hashable, ...]:
    """The columns that a function from table to table computes, and does not just pass on."""
    random = np.random.default_rng(0)
    mixed = pd.DataFrame({c: v.array.take(random.permutation(len(v))) for c, v in rows.items()})
    made = function(mixed.copy())
    if not isinstance(made, pd.DataFrame):
        raise InputError(f"A function as {option('derived')} must return a table.")
    return tuple(c for c in made.columns if c in mixed.columns and not made[c].equals(mixed[c]))


def _tried(rule: Rule, rows: pd.DataFrame) -> Rule:
    """The rule with its sources, once it is seen to give the columns as they stand."""
    try:
        made = rule.values(rows)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The rule for {quoted(rule.columns)} failed: {error}") from error
    worst = 0.0
    for column, new in zip(rule.columns, made, strict=True):
        old = rows[column].dropna()
        new = new[old.index]
        if types.is_numeric_dtype(old.dtype) and types.is_numeric_dtype(new.dtype):
            gap = np.abs(as_floats(new) - as_floats(old))
            agrees = (gap <= ROUNDING * as_floats(old).std()).all()
            worst = max(worst, gap.max(initial=0))
        else:
            agrees = (new.astype(str) == old.astype(str)).all()
        if not agrees:
            raise InputError(
                f"The rule for {column!r} does not give the values that it holds. It must compute "
                "each row on its own: write any mean, SD or knot as a number."
            )

    def is_read(column: Hashable) -> bool:
        changed = rows.copy(deep=False)
        changed[column] = rows[column].array[::-1]
        return not all(map(pd.Series.equals, made, rule.values(changed)))

    sources = tuple(filter(is_read, rows.columns))
    return Rule(rule.columns, sources, rule.compute, rule.form, 2 * worst)
