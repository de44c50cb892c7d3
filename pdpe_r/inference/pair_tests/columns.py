"""The columns of the null model and of each pair's test, built a few thousand rows at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.inference.bases import PRIOR_SD, Basis

Pair = tuple[int, int]

INTERCEPT, LINK = 0, 1
CHUNK_CELLS = 2**17  # A megabyte, which stays in the cache.
MIN_CHUNK_ROWS = 1024  # Shorter chunks spend their time in Python.


@dataclass(frozen=True, eq=False)
class Term:
    """A pair's columns, each the product of two main-effect columns."""

    pair: Pair
    # Columns x 2. The first `straight` are the plain product; the first `tested` add its bends;
    # the rest serve only to describe an interaction that has been found.
    factors: Integers
    straight: int
    tested: int


@dataclass(frozen=True, eq=False)
class NullColumns:
    """An intercept, a slot for the link's shape, each feature's basis, then each term."""

    bases: Sequence[Basis]
    # Each row's cluster, in ascending order.
    clusters: Integers | None
    terms: tuple[Term, ...] = ()

    @cached_property
    def starts(self) -> list[int]:
        """The first column of each feature, then of each term, then the number of columns."""
        widths = [len(b.table) for b in self.bases] + [len(t.factors) for t in self.terms]
        return np.cumsum([LINK + 1, *widths]).tolist()

    @property
    def width(self) -> int:
        return self.starts[-1]

    @property
    def rows(self) -> int:
        return len(self.bases[0].bins)

    @cached_property
    def prior_sd(self) -> Floats:
        main = np.concatenate([[np.inf, np.inf], *(basis.prior_sd for basis in self.bases)])
        return np.concatenate([main, *(main[t.factors].prod(1) / PRIOR_SD for t in self.terms)])

    def term(self, pair: Pair, most_columns: float) -> Term | None:
        """The pair's columns, without the bends if they are too many; None if the rest are too."""
        first, second = self.bases[pair[0]], self.bases[pair[1]]
        straight = first.straight * second.straight
        if straight > most_columns:
            return None
        parts = 4 if first.tested * second.tested <= most_columns else 1
        cells = _cells(first.factors[:parts], second.factors[:parts])
        tested = first.tested * second.tested if parts > 1 else straight
        return Term(pair, cells + np.array([self.starts[j] for j in pair]), straight, tested)

    def chunks(self, other_columns: int = 0) -> Iterator[tuple[slice, Floats]]:
        """Some rows and their columns x rows matrix, with the link's slot left at 0."""
        size = max(MIN_CHUNK_ROWS, CHUNK_CELLS // (self.width + other_columns))
        for start in range(0, self.rows, size):
            rows = slice(start, min(start + size, self.rows))
            x = np.empty((self.width, rows.stop - start))
            x[INTERCEPT], x[LINK] = 1, 0
            blocks = (x[a:b] for a, b in zip(self.starts, self.starts[1:], strict=False))
            for basis in self.bases:
                basis.table.take(basis.bins[rows], axis=1, out=next(blocks), mode="clip")
            for term in self.terms:
                np.multiply(x[term.factors[:, 0]], x[term.factors[:, 1]], out=next(blocks))
            yield rows, x

    def sum_by_cluster(self, chunks: Iterable[tuple[slice, Floats]]) -> Iterator[Floats]:
        """Columns x clusters sums of columns x rows chunks. Without clusters, a row is its own."""
        carried: Floats | float = 0.0
        for rows, values in chunks:
            if self.clusters is None:
                yield values
                continue
            labels = self.clusters[rows]
            sums = np.add.reduceat(values, np.flatnonzero(np.diff(labels, prepend=-1)), axis=1)
            sums[:, 0] += carried
            continues = rows.stop < self.rows and self.clusters[rows.stop] == labels[-1]
            carried = sums[:, -1] if continues else 0.0
            yield sums[:, :-1] if continues else sums


@lru_cache(maxsize=256)
def _cells(first: tuple[range, ...], second: tuple[range, ...]) -> Integers:
    """The products of matching ranges, in order and without repeats."""
    cells = (cell for both in zip(first, second, strict=True) for cell in product(*both))
    return np.array(list(dict.fromkeys(cells)))
