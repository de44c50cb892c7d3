"""A column that is a function of several others: a product, a ratio or a sum."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdpe_r.arrays import Floats
from pdpe_r.data.derived.rules import ROUNDING
from pdpe_r.data.derived.variables import (
    COMMON,
    FEWEST_UNUSUAL,
    INVERSE,
    LINEAR,
    Finding,
    Variable,
    complete,
    exact_fit,
)

# Random directions in which a product must look like a column before it is tried.
DIRECTIONS = 4


@dataclass(frozen=True, eq=False)
class Tie:
    """Variables of which each is a function of the rest, with the readings that are exact."""

    members: Sequence[Variable]
    readings: Sequence[Finding]
    # Whether its coefficients are ones that a person would write.
    is_plain: bool = True


def _standardised(sample: Floats) -> Floats:
    return (sample - sample.mean(axis=1, keepdims=True)) / sample.std(axis=1, keepdims=True)


def find_products(variables: Sequence[Variable], sample: Floats) -> Iterator[Tie]:
    """`sample` is variables x rows. One matrix product screens every pair of factors."""
    z = _standardised(sample)
    basis = np.linalg.qr(np.vstack([z, np.ones(z.shape[1])]).T)[0]
    # If a product is among the columns, it is orthogonal to whatever is orthogonal to them all.
    directions = np.random.default_rng(0).normal(size=(DIRECTIONS, z.shape[1]))
    directions -= directions @ basis @ basis.T
    left_over = np.square((z * directions[:, None]) @ z.T).mean(axis=0) / (z**2 @ z.T**2 + 1e-9)
    both = (sample != 0).astype(float)
    suspects = np.triu((left_over < ROUNDING**2) & (both @ both.T >= FEWEST_UNUSUAL / 2), 1)
    for j, k in np.argwhere(suspects):
        terms = np.array([np.ones(z.shape[1]), z[j], z[k], z[j] * z[k]]).T
        if np.linalg.matrix_rank(terms) < 4:
            continue
        plain, full = (np.linalg.qr(terms[:, :width])[0] for width in (3, 4))
        linear, unexplained = ((z - z @ q @ q.T).std(axis=1) for q in (plain, full))
        for target in np.flatnonzero(
            (unexplained < ROUNDING) & (linear > 10 * unexplained + 1e-6)
        ).tolist():
            yield _product(variables[target], variables[j], variables[k])


def _product(target: Variable, first: Variable, second: Variable) -> Tie:
    factors = (first, second)
    fit = exact_fit(target, factors, lambda a, b: [a, b, a * b])
    readings = [Finding(target, factors, fit, "the product of", COMMON)] if fit else []
    for ratio, divisor in (factors, factors[::-1]):
        sources = (target, divisor)
        if divisor.present.min() > 0 and (fit := exact_fit(ratio, sources, lambda a, b: [a / b])):
            readings.append(Finding(ratio, sources, fit, "the ratio of", INVERSE))
    return Tie((target, *factors), readings)


def find_sums(variables: Sequence[Variable], sample: Floats) -> Iterator[Tie]:
    for members, slopes in _dependent(variables, sample):
        if not any(member.derivable for member in members):  # As with one column's own levels.
            continue
        readings = [
            Finding(target, others, fit, "a linear function of", LINEAR)
            for target, others, _ in _each(members, slopes)
            if (fit := exact_fit(target, others, lambda *values: values))
        ]
        if readings:
            yield Tie(members, readings, any(_are_plain(r) for _, _, r in _each(members, slopes)))


def find_powers(variables: Sequence[Variable], sample: Floats) -> Iterator[Tie]:
    """Products of powers, such as weight / height², which are sums of logarithms."""
    positive = [j for j, v in enumerate(variables) if sample[j].min() > 0 and v.present.min() > 0]
    if len(positive) < 3:
        return
    for members, slopes in _dependent([variables[j] for j in positive], np.log(sample[positive])):
        readings = []
        for target, others, _ in _each(members, slopes):
            wanted, *given = np.log(complete([target, *others]))
            fitted = np.linalg.lstsq(np.column_stack([*given, np.ones(len(wanted))]), wanted)[0]
            powers = np.round(fitted[:-1], 2 if target.unit else 6)

            def terms(*values: Floats, powers: Floats = powers) -> Any:
                return [np.prod(np.array(values) ** powers[:, None], axis=0)]

            if fit := exact_fit(target, others, terms):
                readings.append(Finding(target, others, fit, "a product of powers of", INVERSE))
        if readings:
            yield Tie(members, readings)


def _dependent(
    variables: Sequence[Variable], sample: Floats
) -> Iterator[tuple[list[Variable], Floats]]:
    """Each set of variables that is all but linearly dependent, with the slopes that cancel."""
    z = _standardised(sample)
    correlations = z @ z.T / z.shape[1]
    if np.linalg.eigvalsh(correlations)[0] > ROUNDING**2:
        return
    noise = max(variable.tolerance / variable.present.std() for variable in variables)
    kept = [0]
    for j in range(1, len(z)):
        slopes = np.linalg.solve(correlations[np.ix_(kept, kept)], correlations[kept, j])
        left_over = np.std(z[j] - slopes @ z[kept])
        if left_over > noise:
            kept.append(j)
            continue
        needed = np.abs(slopes) > max(3 * left_over, 1e-6)
        members = [*np.array(kept)[needed], j]
        if len(members) > 1:
            in_units = np.r_[slopes[needed], -1] / sample[members].std(axis=1)
            yield [variables[k] for k in members], in_units


def _each(
    members: Sequence[Variable], slopes: Floats
) -> Iterator[tuple[Variable, tuple[Variable, ...], Floats]]:
    """Each member, the others, and its slopes on them."""
    for j, target in enumerate(members):
        yield target, (*members[:j], *members[j + 1 :]), -np.delete(slopes, j) / slopes[j]


def _are_plain(slopes: Floats) -> bool:
    return bool(np.allclose(slopes * 100, np.round(slopes * 100), rtol=0, atol=0.02))
