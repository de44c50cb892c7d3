"""Numbers that may be codes or slips. They are set apart, which is sound even if they are true."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.screening import are_rounded

# What questionnaires use for no answer: 8, 77, 90, 98, 999.9, -9 and their like.
CODE = re.compile(r"-?(([789])\2*(\.9+)?|9+[5-8])|-1|[89]0")
NO_ANSWER = re.compile(
    r"(?i)\b(not (asked|appl|avail|ans|asc|done|known|meas|rec|stated|sure)|no (answer|response)"
    r"|(dk|na|n/a|nk|iap)\b|do?n.?t know|unknown|refus|declin|missing|inapplicable|skip)"
)
# Below this many rows, chance alone leaves such gaps.
ENOUGH_ROWS = 20
# How many distinct values at each end are looked at, and measure the tail's own spacing.
TAIL = 10


def is_code(number: float) -> bool:
    return CODE.fullmatch(f"{number:.12g}") is not None


def doubtful_values(values: Floats, counts: Integers) -> list[float]:
    """Those of the distinct `values` that stand apart. A long tail thins out, and is left alone."""
    if counts.sum() < ENOUGH_ROWS or len(values) < 4:
        return []
    low, middle, high = values[[len(values) // 4, len(values) // 2, (3 * len(values) - 1) // 4]]
    found = _spikes(values, counts)
    for end in (slice(None, -2 * TAIL - 2, -1), slice(2 * TAIL + 1)):
        distance = np.log1p(np.abs(values[end] - middle) / (high - low))
        within = min(TAIL, (len(values) - 1) // 2)
        found += _beyond_a_gap(values[end], counts[end], distance, within, int(counts.sum()))
    real = ~np.isin(values, found)
    return sorted({*found, *_isolated_floor(values[real], counts[real])})


def _beyond_a_gap(
    values: Floats, counts: Integers, distance: Floats, within: int, rows: int
) -> list[float]:
    """`values` run inwards from one end. `distance` is from the middle, on a log scale."""
    start = 0
    for cut in range(1, within + 1):
        gap, inner = distance[cut - 1] - distance[cut], min(cut + TAIL, len(values) // 2 + TAIL) - 1
        count, tail = counts[start:cut].sum(), distance[cut] - distance[min(inner, len(values) - 1)]
        # Positive codes lie above the true values, and negative ones below.
        if values[cut - 1] * np.sign(values[0] - values[1]) >= 7 and all(
            map(is_code, values[start:cut])
        ):
            spacing = abs(values[cut] - values[min(cut + 3, len(values) - 1)])
            is_clear = (
                count > 1
                and gap > max(0.09, 0.45 / count)
                and abs(values[cut - 1] - values[cut]) >= spacing
            )
            start = cut if is_clear or gap > max(0.7, 1.5 * tail) else start
        elif count <= max(2, rows / 50) and gap > 1.2:
            start = cut if gap > 5 * tail else start
    return values[:start].tolist()


def _isolated_floor(values: Floats, counts: Integers) -> list[float]:
    """A negative code below what cannot be negative, and a 0 that no measurement comes near."""
    if len(values) < 7 or counts[0] < 2:
        return []
    if values[0] < 0 <= values[1] and is_code(values[0]):
        is_next_step = values[1] - values[0] <= values[2] - values[1]
        return [] if is_next_step else [values[0], *_isolated_floor(values[1:], counts[1:])]
    if values[0] != 0:
        return []
    shares = np.cumsum(counts[1:]) / counts[1:].sum()
    low, high = values[1:][np.searchsorted(shares, [0.25, 0.75])]
    # Many zeros below values of full precision are a floor, as in costs, unless they lie far off.
    is_floor = counts[0] > counts.sum() / 10 and not are_rounded(values)
    # A few zeros are also what is left of a tail that was cut off there.
    is_few = counts[0] < max(10, counts.sum() / 50)
    least_gap = max(values[5] - values[1], (high - low) * (1 if is_floor or is_few else 0.1))
    return [0.0] if values[1] > least_gap else []


def _spikes(values: Floats, counts: Integers) -> list[float]:
    """A run of nines inside a long tail, held by far more rows than the values around it."""
    nines = np.isin(values, (99, 999, 999.9, 9999, 99999)) & (counts >= 5)
    return [
        float(values[at])
        for at in np.flatnonzero(nines).tolist()
        if counts[at] > 4 * np.delete(counts[max(at - 5, 0) : at + 6], min(at, 5)).max() + 2
    ]


def labelled_codes(values: Floats, labels: Mapping[Any, str]) -> list[Any]:
    """The labelled values that are no quantities: "97 Not asked" is one, "10 Worst pain" is not."""
    plain = [value for value in values if not (value in labels and is_code(value))] or [np.nan]
    beyond = {code for code in labels if not plain[0] - 1 <= code <= plain[-1] + 1}
    return [code for code, label in labels.items() if code in beyond or NO_ANSWER.search(label)]
