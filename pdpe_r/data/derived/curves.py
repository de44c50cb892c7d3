"""A column that is a function of one other: a power, a logarithm, a spline or bands."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from pdpe_r.arrays import Floats
from pdpe_r.data.derived.variables import (
    BANDS,
    COMMON,
    FEWEST_ROWS,
    FEWEST_UNUSUAL,
    INVERSE,
    LINEAR,
    SPLINE,
    USUAL,
    Finding,
    Variable,
    complete,
    exact_fit,
)

# The words, the rank and the terms of each form. Those with fewer terms are tried first.
FORMS: tuple[tuple[str, int, Callable[[Floats], Sequence[Floats]]], ...] = (
    ("a linear function of", LINEAR, lambda x: [x]),
    ("the square of", USUAL, lambda x: [x**2]),
    ("the logarithm of", USUAL, lambda x: [np.log(x)]),
    ("the logarithm of 1 plus", USUAL, lambda x: [np.log1p(x)]),
    ("the square root of", INVERSE, lambda x: [np.sqrt(x)]),
    ("the reciprocal of", INVERSE, lambda x: [1 / x]),
    ("the exponential of", INVERSE, lambda x: [np.exp(x)]),
    ("the absolute value of", COMMON, lambda x: [np.abs(x)]),
    ("a quadratic in", USUAL, lambda x: [x, x**2]),
    ("a cubic in", COMMON, lambda x: [x, x**2, x**3]),
    ("a quartic in", COMMON, lambda x: [x, x**2, x**3, x**4]),
)
MOST_BANDS = 12
# Sorted by its source, a function wanders less than this share of what it does in random order.
CALM = 0.2
# A curve needs this many points to be seen as smooth, and is drawn through at most this many.
FEWEST_POINTS, MOST_POINTS = 12, 1000


def calm_pairs(variables: Sequence[Variable], sample: Floats) -> Iterator[tuple[int, int]]:
    """The targets and sources that are worth an exact trial. `sample` is variables x rows."""
    by_row = np.ascontiguousarray(sample.T)
    limit = max(CALM, 10 / len(by_row)) * np.abs(np.diff(by_row, axis=0)).mean(axis=0)
    for source, order in enumerate(np.argsort(sample, axis=1)):
        x = sample[source, order]
        # A spline's basis is 0 over much of its range, and says nothing of the others there.
        first = np.searchsorted(x, x[0], "right") - 1
        if len(x) - first < FEWEST_POINTS or x[first + 1] == x[-1]:
            continue
        steps = np.diff(by_row[order[first:]], axis=0)
        is_calm = np.abs(steps).mean(axis=0) < limit
        is_calm[source] = False
        if len(targets := np.flatnonzero(is_calm)):
            tolerances = np.array([variables[j].tolerance for j in targets.tolist()])
            is_near = _lie_between_neighbours(np.diff(x[first:]), steps[:, targets], tolerances)
            yield from ((j, source) for j in targets[is_near].tolist())


def _lie_between_neighbours(gaps: Floats, steps: Floats, tolerances: Floats) -> np.ndarray:
    """For each column of `steps`. A close correlation with any noise in it does not."""
    share = np.nan_to_num(gaps[:-1] / (gaps[:-1] + gaps[1:]))[:, None]
    rises = steps[:-1] + steps[1:]
    misses = np.median(np.abs(steps[:-1] - share * rises), axis=0)
    return misses <= tolerances + 2 / len(gaps) * np.median(np.abs(rises), axis=0)


def find_curve(target: Variable, source: Variable) -> Finding | None:
    y, x = complete([target, source])
    points, first, position = np.unique(x, return_index=True, return_inverse=True)
    heights = y[first]
    if (
        len(x) < FEWEST_ROWS
        or (np.abs(heights[position] - y) > target.tolerance)[position > 0].any()
    ):
        return None
    for form, rank, terms in FORMS:
        if len(points) > len(terms(np.ones(1))) + 1 and (fit := exact_fit(target, [source], terms)):
            return Finding(target, (source,), fit, form, rank)
    if hinge := _hinge(target, source, points, heights):
        return Finding(target, (source,), hinge, "a hinge in", COMMON)
    # Points that nearly coincide would turn rounding into curvature.
    cells = np.round((points - points[0]) / np.ptp(points) * MOST_POINTS)
    apart = np.r_[True, np.diff(cells) > 0] & (cells < MOST_POINTS)
    apart[-1] = True
    if not _is_smooth(points[apart][1:], heights[apart][1:]):
        return None
    spline = _natural_spline(points[apart], heights[apart])
    if spline and np.abs(spline(x) - y).max() <= max(target.tolerance, 1e-4 * y.std()):
        return Finding(target, (source,), spline, "a natural spline in", SPLINE)
    return Finding(target, (source,), None, "a smooth function of", SPLINE)


def _hinge(target: Variable, source: Variable, x: Floats, y: Floats) -> Callable[..., Any] | None:
    """Flat up to a knot, and from there a power of the distance to it."""
    for side, power in product((1, -1), (1, 2, 3)):
        rise = np.abs(y - y[0 if side == 1 else -1])
        rising = rise > target.tolerance
        if rising.sum() < len(x) - 1 and len(np.unique(rise[rising])) >= 3:
            root = rise[rising] ** (1 / power)
            # A root magnifies the rounding of the least values.
            weights = root ** (power - 1)
            line = np.column_stack([weights, root * weights])
            knot = np.linalg.lstsq(line, x[rising] * weights)[0][0]

            def terms(x: Floats, side: int = side, power: int = power, knot: float = knot) -> Any:
                return [np.maximum(side * (x - knot), 0) ** power]

            if fit := exact_fit(target, [source], terms):
                return fit
    return None


def _is_smooth(x: Floats, y: Floats) -> bool:
    """Whether most points lie on the cubic through their four neighbours, as noise never does."""
    if len(x) < FEWEST_POINTS + 4:
        return False
    xs, ys = sliding_window_view(x, 5), sliding_window_view(y, 5)
    gaps = xs[:, :, None] - xs[:, None, :] + np.eye(5)
    weights = 1 / gaps.prod(axis=2)
    miss = np.abs((weights * ys).sum(axis=1)) / np.abs(weights).sum(axis=1)
    moving = (np.diff(ys) != 0).all(axis=1)
    if moving.sum() < FEWEST_POINTS:
        return False
    return bool(np.median(miss[moving] / np.ptp(ys[moving], axis=1)) < 1e-4)


def _natural_spline(x: Floats, y: Floats) -> Callable[[Floats], Floats] | None:
    """Only a curve that ends straight shows how it goes on past the observed range."""
    from scipy.interpolate import CubicSpline

    curve = CubicSpline(x, y)
    bend = np.abs(curve(x, 2))
    if bend[[0, -1]].max() > 1e-3 * np.quantile(bend, 0.9):
        return None

    def spline(values: Floats) -> Floats:
        inside = values.clip(x[0], x[-1])
        return curve(inside) + curve(inside, 1) * (values - inside)

    return spline


def find_bands(target: Variable, labels: pd.Series, source: Variable) -> Finding | None:
    """`target` numbers the values of `labels`, each of which may hold one stretch of `source`."""
    codes, x = complete([target, source])
    order = np.lexsort([codes, x])
    codes, x = codes[order], x[order]
    starts = np.flatnonzero(np.diff(codes)) + 1
    if not 0 < len(starts) < MOST_BANDS or len(starts) + 1 != len(np.unique(codes)):
        return None
    points = np.unique(x)
    sizes = np.diff([0, *starts, len(x)])
    if sizes.min() < FEWEST_UNUSUAL or len(points) < 1.5 * len(sizes) or len(x) < 2 * FEWEST_ROWS:
        return None
    gaps = np.diff(points)
    for start in starts:
        at = np.searchsorted(points, x[start]) - 1
        # A tie across the cut is no function, and a wide gap parts kinds that nobody derived.
        if x[start - 1] == x[start] or gaps[at] > 20 * np.median(gaps[max(0, at - 10) : at + 11]):
            return None
    cuts = [_roundest(x[start - 1], x[start]) for start in starts]
    examples = labels.array.take([np.argmax(target.values == codes[at]) for at in (0, *starts)])

    def band(values: Floats) -> pd.Series:
        chosen = examples.take(np.searchsorted(cuts, values, "right"))
        return pd.Series(chosen).mask(np.isnan(values))

    form = f"bands, cut at {', '.join(f'{cut:z.6g}' for cut in np.round(cuts, 12))}, of"
    return Finding(target, (source,), band, form, BANDS)


def _roundest(below: float, above: float) -> float:
    """The least value of the upper band, taking the cut to be the roundest number between two."""
    for exponent, multiple in product(range(12, -13, -1), (10, 5)):
        unit = multiple * 10.0**exponent
        cut = round(np.floor(above / unit + 1e-9) * unit, 13)
        if below <= cut <= above:
            return float(np.nextafter(cut, np.inf)) if cut == below else cut
    return above
