"""Score tests of pairs against one fitted null model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import tee

import numpy as np
from scipy.special import chdtrc

from pdpe_r.arrays import Floats, Integers
from pdpe_r.inference.pair_tests.columns import Pair, Term
from pdpe_r.inference.pair_tests.evidence import Evidence, joint_p_values, most_cautious
from pdpe_r.inference.pair_tests.null_model import TINY, NullModel
from pdpe_r.inference.pair_tests.scored_nulls import BinaryNull, ScoredNull

# A direction of which the null model explains all but this share is not there to be tested.
MIN_FREE_SHARE = 1e-3
TAIL = 0.1  # Chi-squared errs only in the tail, so only smaller p-values are corrected.
STRIDES = (0.1, 0.4, 0.75, 1.0)  # Parts of a Newton step, at which the likelihood is tried.
BATCH_COLUMNS = 1024  # Pairs' columns tested in one pass over the rows; more only cost memory.
ROUNDING = 1e-9  # A variance under this share of the total is rounding error.
SINGULAR = 1e-10  # So is an eigenvalue under this share of the largest.


@dataclass(frozen=True, eq=False)
class Statistics:
    """For the product (row 0) and its bends (row 1): chi-squared and its degrees of freedom."""

    chi_squared: Floats
    freedom: Integers
    # 2 x pairs x columns: the combination of a pair's columns that gives each statistic.
    directions: Floats

    def tails(self) -> Floats:
        chi_squared = self.chi_squared.clip(0)
        # Tails too small for a float keep their order, which decides who enters the model first.
        tails = np.maximum(chdtrc(self.freedom, chi_squared), TINY / (1 + chi_squared))
        return np.where(self.freedom > 0, tails, 1.0)

    def evidence(self) -> Floats:
        """Pairs x the fields of `Evidence`."""
        tails = self.tails()
        return np.vstack([joint_p_values(tails, self.freedom), tails, self.freedom]).T


def score_tests(null: NullModel, terms: Sequence[Term]) -> Iterator[tuple[Pair, Evidence]]:
    """Each pair's p-value: NaN if the null model's columns already determine its product."""
    alike = defaultdict(list)
    for term in terms:
        alike[term.straight, term.tested].append(term)
    for (straight, tested), group in alike.items():
        size = max(1, BATCH_COLUMNS // tested)
        for start in range(0, len(group), size):
            batch = group[start : start + size]
            factors = np.stack([term.factors[:tested] for term in batch])
            evidence = _test_batch(null, factors, straight)
            yield from zip((term.pair for term in batch), evidence, strict=True)


def retest_terms(null: NullModel) -> Iterator[tuple[Pair, Evidence]]:
    """Each term of the model, tested given all the others by one Newton step back from the fit."""
    design = null.design
    first = design.starts[len(design.bases)]
    influence = null.inverse_root[:, first:].T @ null.inverse_root
    covariances = [influence[:, first:]]
    for sandwich in null.sandwiches:
        scores = sandwich.scores((rows, weighted) for rows, _, weighted in null.chunks())
        meat = sum(sums @ sums.T for sums in scores)
        covariances.append(influence @ meat @ influence.T)
    for term, start in zip(design.terms, design.starts[len(design.bases) :], strict=False):
        columns = np.arange(start, start + len(term.factors))
        block = np.ix_(columns - first, columns - first)
        information = np.linalg.inv(covariances[0][block])
        tested = information[: term.tested]
        variances = [tested @ covariance[block] @ tested.T for covariance in covariances]
        variances[0] -= np.diag(null.penalty[columns[: term.tested]])
        score, free = tested @ null.coefficients[columns], variances[0][None]
        floor = np.array([np.trace(variances[0]) * ROUNDING])
        tests = [
            _statistics(score[None], variance[None], free, floor, term.straight).evidence()
            for variance in (variances if isinstance(null, BinaryNull) else variances[1:])
        ]
        yield term.pair, most_cautious(tests)[0]


def rough_ranking(null: NullModel, terms: Sequence[Term]) -> Integers:
    """The terms from most to least promising, at a small part of the cost of testing them."""
    factors = np.concatenate([term.factors[: term.tested] for term in terms])
    used, position = np.unique(factors, return_inverse=True)
    scores, variances = np.zeros((2, len(used), len(used)))
    for rows, x, weighted in null.chunks():
        scores += (weighted[used] * null.residuals[rows]) @ x[used].T
        variances += weighted[used] ** 2 @ (x[used] ** 2).T
    left, right = position.T
    variances *= null.dispersion
    squares = scores[left, right] ** 2 / np.maximum(variances[left, right], TINY)
    sizes = np.array([term.tested for term in terms])
    totals = np.add.reduceat(squares, sizes.cumsum() - sizes)
    return np.argsort(np.sqrt(sizes) - np.sqrt(totals))


def _test_batch(null: NullModel, factors: Integers, straight: int) -> list[Evidence]:
    """`factors` is pairs x columns x 2."""
    pairs, columns = factors.shape[:2]
    cross = np.zeros((pairs * columns, null.design.width))
    score, gram = np.zeros(pairs * columns), np.zeros((pairs, columns, columns))
    for rows, weighted, products in _products(null, factors):
        cross += products @ weighted.T
        score += products @ null.residuals[rows]
        gram += _grams(products, pairs)
    whitened = cross @ null.inverse_root.T
    regression = whitened @ null.inverse_root
    score = (score - regression @ null.gradient).reshape(pairs, columns)
    variance = gram - _grams(whitened, pairs)
    # The rest of the variance is the prior's doubt about the null model's own coefficients.
    free = variance - _grams(regression * np.sqrt(null.penalty), pairs)
    floor = MIN_FREE_SHARE * np.einsum("pii->p", gram[:, :straight, :straight]) / straight

    tests = []
    if isinstance(null, BinaryNull):
        statistics = _statistics(score, variance, free, floor, straight)
        _correct_tails(statistics, null, factors, regression.reshape(pairs, columns, -1))
        statistics.chi_squared[:] *= null.residual_share
        tests.append(statistics.evidence())
    doubt = variance - free if isinstance(null, ScoredNull) else 0
    for robust in _robust_variances(null, factors, regression):
        tests.append(_statistics(score, robust + doubt, free, floor, straight).evidence())
    return most_cautious(tests)


def _products(null: NullModel, factors: Integers) -> Iterator[tuple[slice, Floats, Floats]]:
    """Some rows, the null model's weighted columns, and the pairs' weighted columns."""
    left, right = factors.reshape(-1, 2).T
    for rows, x, weighted in null.chunks(len(left)):
        products = weighted[left]
        products *= x[right]
        yield rows, weighted, products


def _robust_variances(null: NullModel, factors: Integers, regression: Floats) -> Floats:
    """Sandwiches x pairs x columns x columns, from the pairs' columns net of the null model's."""
    pairs, columns = factors.shape[:2]
    net = ((rows, own - regression @ weighted) for rows, weighted, own in _products(null, factors))
    streams = zip(null.sandwiches, tee(net, len(null.sandwiches)), strict=True)
    variances = np.zeros((len(null.sandwiches), pairs, columns, columns))
    for parts in zip(*(sandwich.scores(stream) for sandwich, stream in streams), strict=True):
        variances += [_grams(sums, pairs) for sums in parts]
    return variances


def _grams(values: Floats, pairs: int) -> Floats:
    blocks = values.reshape(pairs, len(values) // pairs, values.shape[1])
    return np.vecdot(blocks[:, :, None], blocks[:, None])


def _statistics(
    score: Floats, variance: Floats, free: Floats, floor: Floats, straight: int
) -> Statistics:
    directions, ranks = np.zeros((2, *score.shape)), np.zeros((2, len(score)), dtype=int)
    for size in {straight, score.shape[1]}:
        # The product alone is part 0, and all the columns are part 1.
        part = np.array([straight, score.shape[1]]) == size
        values, vectors = np.linalg.eigh(free[:, :size, :size])
        kept = values > floor[:, None]
        axes = vectors * kept[:, None, :]
        # A sandwich from few clusters can be singular, and then so is the score.
        values, vectors = np.linalg.eigh(axes.mT @ variance[:, :size, :size] @ axes)
        axes = axes @ vectors
        along = (score[:, None, :size] @ axes)[:, 0]
        along /= np.where(values > SINGULAR * np.abs(values[:, -1:]), values, np.inf)
        directions[part, :, :size] = np.vecdot(axes, along[:, None])
        ranks[part] = kept.sum(axis=1)
    directions[1] -= directions[0]
    ranks[1] -= ranks[0]
    return Statistics(np.vecdot(directions, score), ranks, directions)


def _correct_tails(
    statistics: Statistics, null: BinaryNull, factors: Integers, regression: Floats
) -> None:
    """Lower each large statistic to the likelihood ratio in its direction, if that is smaller.

    A few events in unlikely rows push a score far beyond its normal tail, but not the ratio.
    """
    part, pair = np.nonzero(statistics.tails() < TAIL)
    if not len(pair):
        return
    directions, observed = statistics.directions[part, pair], statistics.chi_squared[part, pair]
    explained = np.einsum("pc,pcw->pw", directions, regression[pair])
    # Half the ratio is the gain that the score promises, less what each row fails to deliver.
    strides = np.array(STRIDES)[:, None]
    gains = strides * observed - strides**2 / 2 * (explained**2 @ null.penalty)
    for rows, weighted, products in _products(null, factors[pair]):
        p = null.mean[rows]
        spread = np.sqrt(p * (1 - p))
        errors = null.residuals[rows] * spread
        combined = (directions[:, None] @ products.reshape(*directions.shape, -1))[:, 0]
        shifts = (combined - explained @ weighted) / spread
        for gain, stride in zip(gains, STRIDES, strict=True):
            # Large shifts in log-odds are damped, or one all but certain row would veto any step.
            damped = 2 * np.arcsinh(stride / 2 * shifts)
            gain += damped @ (errors + p) - stride * (shifts @ errors)
            gain -= np.log(1 - p + p * np.exp(damped)).sum(axis=1)
    statistics.chi_squared[part, pair] = np.minimum(observed, 2 * gains.max(axis=0))
