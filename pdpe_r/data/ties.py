"""Columns that others determine, and that therefore cannot move alone."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.columns import Column
from pdpe_r.data.derived.search import CONFIRMING_ROWS, SCREENED_ROWS, Search
from pdpe_r.data.derived.variables import FEWEST_ROWS, FEWEST_UNUSUAL, is_varied
from pdpe_r.data.frames import some_rows

# The share of its variance that a computed column may keep: the more, the coarser its rounding.
LEFT_BY_ROUNDING = (2e-4, 1e-3)
# What a few slips may add to that, and how often the likeliest of them are taken out.
LEFT_BY_SLIPS, TRIMS = 0.3, 3
MOST_COMPARED = 500
# A column, followed by those that it is computed from.
Tied = tuple[Hashable, ...]


def find_ties(columns: Sequence[Column], grouped: Collection[Hashable]) -> dict[Tied, bool]:
    """Each tie, and whether it is a formula. A grouping of levels, such as wards' arms, is none."""
    if not 1 < len(columns) <= MOST_COMPARED:
        return {}
    named = {column.name: column for column in columns}
    rows = some_rows(len(columns[0].values), CONFIRMING_ROWS)
    # In the table's own order, which shows the search what is merely listed arm by arm.
    frame = pd.DataFrame({name: _plain(column, np.sort(rows)) for name, column in named.items()})
    search = Search(frame, list(named), free=grouped)
    search.run()
    distinct = {name: len(column.tally[0]) for name, column in named.items()}
    ties = {}
    for rule in search.rules:
        (name,), (source, *others) = rule.columns, rule.sources
        is_grouping = not others and named[source].has_levels and distinct[name] < distinct[source]
        ties[name, source, *others] = not is_grouping
        del distinct[name]
    for *sources, name in search.undecided:
        ties[name, *sources] = True
        distinct.pop(name, None)
    for name, source in _in_step([named[name] for name in distinct], rows):
        is_recoding = distinct[name] == distinct[source]
        ties[name, source] = is_recoding or not _holds_levels(named[name])
        del distinct[name]

    # Levels that agree in all but a few rows are no formula: those rows are what they tell.
    names = [name for name in distinct if not _holds_levels(named[name])]
    numbers = frame[names].iloc[:: max(1, len(rows) // (3 * (SCREENED_ROWS + len(names))))]
    # Until none is left, since one sum can hide another.
    while sums := _rough_sums(numbers):
        ties |= {(name, *sources): True for name, sources in sums.items()}
        numbers = numbers.drop(columns=list(sums))
    return ties


def _plain(column: Column, rows: Integers) -> Any:
    """Words as a Categorical, and numbers as floats even where they are levels."""
    values = column.values.array[rows]
    if not all(isinstance(level, Real) for level in column.levels):
        return values
    numbers = np.asarray(values.astype(float)) if column.has_levels else column.numbers(rows)
    return np.where(np.isnan(numbers), np.nan, numbers)  # R's NA warns in arithmetic.


def _holds_levels(column: Column) -> bool:
    return column.has_levels or len(column.tally[0]) == 2


def _in_step(columns: Sequence[Column], rows: Integers) -> Iterator[tuple[Hashable, Hashable]]:
    """Each column that follows another although no formula was found, with that other."""
    table = np.array([column.numbers(rows) for column in columns])
    are_levels = np.array([_holds_levels(column) for column in columns])
    taken: set[int] = set()
    for source, column in enumerate(columns):
        # Zeros that were set apart may be just the untreated rows.
        is_block = not column.has_levels and column.apart.mean() > 0.05
        given = np.where(column.apart[rows] & is_block, np.finfo(float).min, table[source])
        follow = partial(_follow, from_levels=are_levels[source])
        suspects = follow(given[:SCREENED_ROWS], table[:, :SCREENED_ROWS], are_levels)
        for at in np.flatnonzero(suspects).tolist():
            known = ~np.isnan(given) & ~np.isnan(table[at])
            if at == source or {at, source} & taken or known.sum() < FEWEST_ROWS:
                continue
            values = table[[at]][:, known]
            if is_varied(values[0]) and follow(given[known], values, are_levels[[at]])[0]:
                taken.add(at)
                yield columns[at].name, column.name


def _follow(source: Floats, table: Floats, are_levels: np.ndarray, from_levels: bool) -> np.ndarray:
    """Sorted by the source, each is the same within its values, and never turns back."""
    order = np.argsort(source)[: np.count_nonzero(~np.isnan(source))]
    steps = np.diff(table[:, order])
    ups, downs = steps > 0, steps < 0
    follows = ~(ups.any(axis=1) & downs.any(axis=1)) | (are_levels & from_levels)
    new_levels = (np.diff(np.sort(table[are_levels])) > 0).sum(axis=1)
    follows[are_levels] |= (ups | downs)[are_levels].sum(axis=1) <= new_levels
    return follows & ~(ups | downs)[:, np.diff(source[order]) == 0].any(axis=1)


def _rough_sums(numbers: pd.DataFrame) -> dict[Hashable, list[Hashable]]:
    """Sums and products of earlier columns, which hold but for rounding and a few slips."""
    table = numbers.to_numpy(dtype=float)
    steps = np.diff(np.sort(table, axis=0), axis=0)
    units = np.broadcast_to(steps.min(axis=0, where=steps > 0, initial=1), table.shape)
    with np.errstate(divide="ignore"):
        found = _linear(np.log(np.abs(table)), units / np.abs(table)) | _linear(table, units)
    return {numbers.columns[at]: list(numbers.columns[sources]) for at, sources in found.items()}


def _linear(table: Floats, units: Floats) -> dict[int, Integers]:
    finite = np.isfinite(table)
    used = np.flatnonzero(finite.mean(axis=0) > 0.7)
    rows = np.flatnonzero(finite[:, used].all(axis=1))
    if len(used) < 2 or len(rows) < 2 * len(used) + 10:
        return {}
    for _ in range(TRIMS + 1):
        kept = table[np.ix_(rows, used)]
        varied = (kept != np.median(kept, axis=0)).sum(axis=0) >= FEWEST_UNUSUAL
        used, kept = used[varied], kept[:, varied] - kept[:, varied].mean(axis=0)
        size = np.linalg.norm(kept, axis=0)
        products = kept.T @ kept / np.outer(size, size) + 1e-10 * np.eye(len(used))
        root = np.linalg.cholesky(products)
        if np.diag(root).min(initial=1) ** 2 > LEFT_BY_SLIPS:
            return {}
        # A row that breaks a relation which the others keep has the greatest leverage.
        leverage = np.square(np.linalg.solve(root, (kept / size).T)).sum(axis=0)
        rows = rows[np.argsort(leverage)[: len(rows) - len(rows) // 70]]
    rounding = np.square(units[np.ix_(rows, used)]).sum(axis=0) / 12
    is_computed = np.diag(root) ** 2 < np.clip(2 * rounding / size**2, *LEFT_BY_ROUNDING)
    found: dict[int, Integers] = {}
    for at in np.flatnonzero(is_computed):
        earlier = np.flatnonzero(~is_computed[:at])
        weights = np.linalg.solve(products[np.ix_(earlier, earlier)], products[earlier, at])
        found[int(used[at])] = used[earlier[np.abs(weights) > 0.02]]
    return found
