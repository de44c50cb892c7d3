"""Columns that the outcome or other columns determine. Each is a matrix's column, NaN for gaps."""

import numpy as np

from pdpe_r.arrays import Floats
from pdpe_r.data.cells import FEW_VALUES

# A column computed from others keeps this share of its variance at most, from rounding.
LEFT_BY_ROUNDING = 1e-4
SCREENING_ROWS = 120


def gives_away(values: Floats, events: np.ndarray, is_few: bool) -> bool:
    """Whether a cut, the levels or the gaps tell the rarer class with next to no error."""
    events = events if 2 * events.sum() <= len(events) else ~events
    total, known = events.sum(), ~np.isnan(values)
    groups = np.unique(values, return_inverse=True)[1] if is_few else known
    hits, rows = np.bincount(groups.astype(int), events), np.bincount(groups.astype(int))
    only_events = hits[hits == rows].max(initial=0) >= max(30, total / 2)
    if total < 5 or only_events or np.minimum(hits, rows - hits).sum() <= total / 100:
        return bool(total >= 5)
    order = np.argsort(values)[: known.sum()]
    below = np.cumsum(np.where(events[order], 1, -1))
    cuts = below[:-1][np.diff(values[order]) > 0]
    return len(cuts) > 0 and total - max(cuts.max(), below[-1] - cuts.min()) <= total / 100


def shorter_with_event(values: Floats, events: np.ndarray) -> tuple[float, float]:
    """The chance that an event's value is below another row's, and its z against a half."""
    known = ~np.isnan(values)
    ours, theirs = values[known & events], np.sort(values[known & ~events])
    if min(len(ours), len(theirs)) < 5:
        return 0.5, 0.0
    above = theirs.searchsorted(ours, "left") + theirs.searchsorted(ours, "right")
    chance = 1 - above.mean() / (2 * len(theirs))
    return chance, (chance - 0.5) / np.sqrt((1 / len(ours) + 1 / len(theirs)) / 12)


def functions_of_one(table: Floats, distinct: np.ndarray) -> dict[int, list[int]]:
    """The columns that are another's bands, recoding or transform, each with that other."""
    few = table[:: len(table) // SCREENING_ROWS + 1]
    found = {}
    for source in range(table.shape[1]):
        for at in np.flatnonzero(_follow(few[:, source], few, distinct)).tolist():
            is_coarser = (distinct[at], source) < (distinct[source], at)
            both = table[:, [source, at]]
            both = both[~np.isnan(both).any(axis=1)] if is_coarser else both[:0]
            if len(both) >= 20 and _follow(both[:, 0], both[:, 1:], distinct[[at]], 5)[0]:
                found[at] = [source]
        # A product with a 0/1 column is either its other factor or 0.
        same = (few == few[:, [source]]) & (few != 0)
        for at in np.flatnonzero(
            (same.sum(axis=0) > 10) & (same | (few == 0)).all(axis=0)
        ).tolist():
            if (
                distinct[at] > FEW_VALUES
                and (table[:, at] == 0).sum() > (table[:, source] == 0).sum()
            ):
                found[at] = [source]
    return found


def _follow(source: Floats, table: Floats, distinct: np.ndarray, least: int = 1) -> np.ndarray:
    order = np.argsort(source)[: np.count_nonzero(~np.isnan(source))]
    steps = np.diff(table[order], axis=0)
    ups, downs = steps > 0, steps < 0
    changes = ups | downs
    one_way = ~(ups.any(axis=0) & downs.any(axis=0))
    in_blocks = (distinct <= FEW_VALUES) & (changes.sum(axis=0) < distinct)
    changes_inside = changes[least - 1 : len(changes) + 1 - least].any(axis=0)
    return (
        (one_way | in_blocks) & changes_inside & ~changes[np.diff(source[order]) == 0].any(axis=0)
    )


def sums_and_products(table: Floats) -> dict[int, list[int]]:
    """The columns that are a sum, product, ratio or power of earlier ones, each with those."""
    with np.errstate(divide="ignore"):
        return _linear(np.log(np.abs(table))) | _linear(table)


def _linear(table: Floats) -> dict[int, list[int]]:
    finite = np.isfinite(table)
    used = np.flatnonzero(finite.mean(axis=0) > 0.7)
    table = table[finite[:, used].all(axis=1)][:, used]
    if len(table) < 2 * len(used) + 10:
        return {}
    table = table - table.mean(axis=0)
    size = np.sqrt((table**2).sum(axis=0))
    used, table = used[size > 1e-9], table[:, size > 1e-9] / size[size > 1e-9]
    products = table.T @ table + 1e-10 * np.eye(len(used))
    is_computed = np.diag(np.linalg.cholesky(products)) ** 2 < LEFT_BY_ROUNDING
    found = {}
    for at in np.flatnonzero(is_computed):
        earlier = np.flatnonzero(~is_computed[:at])
        weights = np.linalg.solve(products[np.ix_(earlier, earlier)], products[earlier, at])
        found[int(used[at])] = used[earlier[np.abs(weights) > 0.02]].tolist()
    return found
