"""The cut-offs of a number at which the outcome, or another feature, jumps.

No curve follows a jump. If a treatment and the outcome share one, what the curves miss is taken
for the treatment's effect. The treatment's jump is often the plainer, so both are sought.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.inference.smoothing.jump_scan import Rows, Scan, projected, squares
from pdpe_r.inference.smoothing.newton import Response
from pdpe_r.inference.smoothing.shapes import Factors, Jump, NumberShape, Shape

MOST_JUMPS = 3
# With fewer distinct values, the curves can already take any shape.
LEAST_VALUES = 9
MOST_ADJUSTERS = 10
# A follower is another feature's line that depends on this one, by at least this chi-square.
MOST_FOLLOWERS, LEAST_TIE = 3, 16.0


def with_jumps(
    factors: Factors,
    numbers: Sequence[Floats],
    response: Response,
    values: Floats,
    clusters: Integers | None = None,
) -> Factors:
    """`values` holds the factors of the tuning rows."""
    tuning, shapes = factors.tuning_rows(len(response.y)), list(factors.shapes)
    response = response.take(tuning)
    if not (response.weights.any() and any(shape.curved for shape in shapes)):
        return factors
    response = replace(response, weights=response.weights / response.weights.mean())
    roots = np.sqrt(response.weights)
    owners = np.repeat(np.arange(len(shapes)), [shape.straight for shape in shapes])
    straight = np.concatenate([factors.straight(j) for j in range(len(shapes))])
    lines = _standardised(values[straight], roots)
    outcome = _standardised(np.array([response.y], dtype=float), roots)[0]
    # What the strongest lines explain would be noise to the search.
    strongest = _largest((lines @ outcome) ** 2 / len(tuning), MOST_ADJUSTERS)
    explained = projected(outcome, lines[strongest])
    outcome -= explained
    rows = Rows(response, explained, None if clusters is None else clusters[tuning])
    for j, shape in enumerate(shapes):
        if not (isinstance(shape, NumberShape) and shape.curved):
            continue
        # Only gentle curves: more would hide a jump, and a sharp bend is taken as a blurred one.
        basis = values[[0, *factors.paired(j)[0]]] * roots
        ties = squares(lines @ basis[1:].T) / len(tuning) * (owners != j)
        followers = _largest(ties, MOST_FOLLOWERS)
        followers = followers[ties[followers] > LEAST_TIE]
        x = np.where(roots > 0, numbers[j][tuning], np.nan)
        if jumps := tuple(
            jump
            for jump in _search(rows, x, basis, np.vstack([outcome, lines[followers]]))
            if not any(_marks(numbers[k][tuning], shapes[k], x, jump) for k in owners[followers])
        ):
            shapes[j] = replace(shape, jumps=jumps)
    return Factors(shapes)


def _standardised(columns: Floats, roots: Floats) -> Floats:
    """In place: with weighted mean 0 and variance 1, and then times the roots of the weights."""
    columns -= (columns @ roots**2 / len(roots))[:, None]
    columns *= roots
    columns /= np.sqrt(squares(columns) / len(roots)).clip(1e-9)[:, None]
    return columns


def _largest(values: Floats, count: int) -> Integers:
    """Rounded, so that exact ties are settled by name and not by the last digit."""
    return (-values.round(6)).argsort(kind="stable")[:count]


def _marks(other: Floats, shape: Shape, x: Floats, jump: Jump) -> bool:
    """Whether another feature's levels give the jump's side, so that no data could part the two."""
    below, above = (
        np.unique(other[side & ~np.isnan(other)]) for side in (x < jump.cut, x > jump.cut)
    )
    has_levels = not shape.curved or len(below) + len(above) < LEAST_VALUES
    return has_levels and not np.isin(below, above).any()


def _search(rows: Rows, x: Floats, basis: Floats, targets: Floats) -> Iterator[Jump]:
    """Each jump that is found joins the basis. Rows in which `x` is NaN are left out."""
    order = x.argsort()[: np.count_nonzero(~np.isnan(x))]
    x, basis, targets = x[order], basis.take(order, axis=1), targets.take(order, axis=1)
    if np.count_nonzero(x[:-1] < x[1:]) + 1 < LEAST_VALUES:
        return
    for _ in range(MOST_JUMPS):
        if not (jump := Scan(rows, order, x, basis, targets).strongest()):
            return
        yield jump
        basis = np.vstack([basis, basis[0] * jump.column(x)])
