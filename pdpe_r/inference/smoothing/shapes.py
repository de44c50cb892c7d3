"""Each feature as a few columns: lines, curves from gentle to sharp, jumps, and an indicator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr

from pdpe_r.arrays import Floats, Integers

# Shapes and penalties are chosen from at most this many rows, holding at most this many values.
TUNING_ROWS, TUNING_VALUES = 20_000, 2**23
# The most values in a block of columns.
BLOCK_VALUES = 2**20
# From this many rows: the number of steps, and the normal score of their outer edges.
RESOLUTIONS = ((5000, 14, 3.0), (600, 8, 2.4), (0, 6, 2.1))
# In gaps between edges.
STEP_WIDTH = 1.5
LEAST_VARIANCE = 1e-8
# Past the ends of the data, only the gentlest curves go on. The rest fade at this rate.
GENTLE_CURVES, FADING = 2, 4.0


def evenly_spaced(rows: int, most: int = TUNING_ROWS) -> Integers:
    count = min(rows, most)
    return np.arange(count) * rows // max(count, 1)


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    size = max(512, BLOCK_VALUES // width)
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


@dataclass(frozen=True, eq=False)
class LevelShape:
    """Three or more levels. Each has a column, so that the reference level does not matter."""

    shares: Floats
    apart: bool
    curved = 0
    jumps = ()

    @property
    def straight(self) -> int:
        return len(self.shares)

    def columns(self, codes: Floats, curves: bool = True) -> Floats:
        return 2 * ((codes == np.arange(self.straight)[:, None]) - self.shares[:, None])


@dataclass(frozen=True)
class Jump:
    """A step at a cut-off of a number. With a width it is blurred."""

    cut: float
    width: float
    # The share of rows below the cut, which centres its column.
    share: float
    # If the outcome jumps, the values between which it may. They are rows' own, so are not saved.
    doubt: tuple[float, float] = (0.0, 0.0)

    def column(self, values: Floats) -> Floats:
        beyond = values - self.cut
        step = np.tanh(beyond / self.width) if self.width else np.sign(beyond)
        return step + 2 * self.share - 1


@dataclass(frozen=True, eq=False)
class NumberShape:
    """A line, and orthonormal mixtures of its square and of smooth steps at its quantiles."""

    # Beyond these bounds the line grows as a logarithm, so that no outlier rules a fit.
    bounds: Floats
    centre: float
    scale: float
    # The rest is in units of the line. `span` is its least value, outer deciles and greatest value.
    edges: Floats
    span: Floats
    # Curves x (constant, line, square, steps).
    mixtures: Floats
    apart: bool
    jumps: tuple[Jump, ...] = ()
    straight = 1

    @classmethod
    def fit(cls, values: Floats, apart: bool) -> Self:
        count, score = next(rest for least, *rest in RESOLUTIONS if len(values) >= least)
        shares = ndtr(np.linspace(-score, score, int(count) + 1))
        ordered = np.sort(values)
        quantiles = _quantiles(ordered, np.r_[0, 0.1, 0.9, 1, shares])
        span, edges = quantiles[:4], np.unique(quantiles[4:])
        if not ((ordered > span[0]) & (ordered < span[-1])).any():
            half = (span[-1] - span[0]) / 2 or 1.0
            bounds, none = span[[0, -1]] + [-half, half], np.empty(0)
            return cls(bounds, ordered.mean(), half, none, none, np.empty((0, 2)), apart)
        edges = edges if len(edges) > 1 else span[[0, -1]]
        bounds = edges[[0, -1]] + np.array([-0.5, 0.5]) * (edges[-1] - edges[0])
        softened = _soften(ordered, bounds)
        centre, scale = softened.mean(), softened.std()
        edges, span = ((_soften(part, bounds) - centre) / scale for part in (edges, span))
        steps = _steps((softened - centre) / scale, edges)
        products = steps @ steps.T / len(values)
        on_line = products[2:, :2]
        variances, vectors = np.linalg.eigh(products[2:, 2:] - on_line @ on_line.T)
        kept = np.flatnonzero(variances > LEAST_VARIANCE)[::-1]
        mixtures = (vectors[:, kept] / np.sqrt(variances[kept])).T
        mixtures = np.hstack([-mixtures @ on_line, mixtures])
        return cls(bounds, centre, scale, edges, span, mixtures, apart)

    @property
    def curved(self) -> int:
        return len(self.mixtures)

    def columns(self, values: Floats, curves: bool = True) -> Floats:
        line = (_soften(values, self.bounds) - self.centre) / self.scale
        if not (curves and self.curved):
            return line[None]
        inside = np.clip(line, self.span[0], self.span[-1])
        bent = self.mixtures @ _steps(inside, self.edges)
        if (beyond := np.flatnonzero(np.abs(line - inside) > 0)).size:
            excess = line[beyond] - inside[beyond]
            slopes = self._outer_slopes[:GENTLE_CURVES, (excess > 0).astype(int)]
            bent[:GENTLE_CURVES, beyond] += slopes * excess
            bent[GENTLE_CURVES:, beyond] *= np.exp(-FADING * np.abs(excess))
        return np.vstack([line, bent, *(jump.column(values) for jump in self.jumps)])

    @cached_property
    def _outer_slopes(self) -> Floats:
        """Past each end of the data, a curve keeps its mean slope over the outer tenth."""
        rises = np.diff(self.mixtures @ _steps(self.span, self.edges))[:, ::2]
        runs = np.diff(self.span)[::2]
        return rises / np.where(runs > 0, runs, np.inf)


Shape = LevelShape | NumberShape


def _quantiles(ordered: Floats, shares: Floats) -> Floats:
    return np.interp(shares * (len(ordered) - 1), np.arange(len(ordered)), ordered)


def _soften(values: Floats, bounds: Floats) -> Floats:
    inside = np.clip(values, bounds[0], bounds[1])
    if (excess := values - inside).any():
        reach = (bounds[1] - bounds[0]) / 4
        inside += reach * np.arcsinh(excess / reach)
    return inside


def _steps(line: Floats, edges: Floats) -> Floats:
    """A constant, the line, its square, and a smooth step in each gap between edges."""
    steps = np.empty((len(edges) + 2, len(line)))
    steps[0], steps[1], steps[2] = 1, line, line * line
    np.subtract(line, (edges[1:, None] + edges[:-1, None]) / 2, out=steps[3:])
    steps[3:] /= STEP_WIDTH * (edges[1:, None] - edges[:-1, None])
    np.tanh(steps[3:], out=steps[3:])
    return steps


def _fit_shape(values: Floats, levels: int) -> Shape:
    present = values[~np.isnan(values)]
    apart = len(present) < len(values)
    if levels > 2:
        counts = np.bincount(present.astype(int), minlength=levels)
        return LevelShape(counts / max(len(present), 1), apart)
    return NumberShape.fit(
        present[evenly_spaced(len(present))] if len(present) else np.zeros(1), apart
    )


@dataclass(frozen=True, eq=False)
class Factors:
    """A constant, then every feature's columns. A regression's terms are products of these.

    A row in which a feature is NaN has 0 in its columns, and 1 in its indicator.
    """

    shapes: Sequence[Shape]

    @classmethod
    def fit(cls, numbers: Sequence[Floats], levels: Sequence[int]) -> Self:
        return cls([_fit_shape(*feature) for feature in zip(numbers, levels, strict=True)])

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(
            [1, *(s.straight + s.curved + len(s.jumps) + s.apart for s in self.shapes)]
        )

    @property
    def width(self) -> int:
        return int(self.starts[-1])

    def straight(self, j: int) -> Integers:
        return self.starts[j] + np.arange(self.shapes[j].straight)

    def curves(self, j: int) -> Integers:
        return self.starts[j] + self.shapes[j].straight + np.arange(self.shapes[j].curved)

    def jumps(self, j: int) -> Integers:
        shape = self.shapes[j]
        return self.starts[j] + shape.straight + shape.curved + np.arange(len(shape.jumps))

    def linear(self, j: int) -> Integers:
        """The straight columns, and the indicator if there is one."""
        indicator = np.arange(self.starts[j + 1] - self.shapes[j].apart, self.starts[j + 1])
        return np.concatenate([self.straight(j), indicator])

    @cached_property
    def all_linear(self) -> Integers:
        return np.concatenate([self.linear(j) for j in range(len(self.shapes))])

    def tuning_rows(self, count: int) -> Integers:
        return evenly_spaced(count, min(TUNING_ROWS, TUNING_VALUES // self.width))

    def paired(self, j: int, most_curves: int = 2) -> tuple[Integers, Integers]:
        """Columns for products, and their orders: 1 if straight, from 2 for curves, 2 for jumps."""
        straight, curves, jumps = self.straight(j), self.curves(j)[:most_curves], self.jumps(j)
        orders = [1] * len(straight) + [*range(2, 2 + len(curves))] + [2] * len(jumps)
        return np.concatenate([straight, curves, jumps]), np.array(orders)

    def values(
        self, numbers: Sequence[Floats], rows: slice | Integers, wanted: Integers | None = None
    ) -> Floats:
        """Factors x rows. Curves and jumps that are not among `wanted` may be left unset."""
        needed = np.full(self.width, wanted is None)
        needed[wanted] = True
        result = np.empty((self.width, len(numbers[0][rows])))
        result[0] = 1
        for shape, start, whole in zip(self.shapes, self.starts.tolist(), numbers, strict=False):
            values, bends = whole[rows], start + shape.straight
            end = bends + shape.curved + len(shape.jumps)
            columns = shape.columns(values, True in needed[bends:end])
            if shape.apart:
                result[end] = apart = np.isnan(values)
                columns[:, apart] = 0
            result[start : start + len(columns)] = columns
        return result


def products(factors: Floats, terms: Integers) -> Floats:
    """Terms x rows. Each column of `terms` lists one term's factors, padded with the constant."""
    result = factors[terms[0]]
    for others in terms[1:]:
        result *= factors[others]
    return result


def crossed(*columns: Integers) -> Integers:
    """The terms that take one factor from each of `columns`."""
    return np.array([grid.ravel() for grid in np.meshgrid(*columns, indexing="ij")])


CONSTANT = np.zeros(1, dtype=int)
