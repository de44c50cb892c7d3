"""Chained equations that agree with a model of the outcome.

scikit-learn's chained equations fill the gaps first. They are linear, so they flatten curves and
interactions. Each gap is therefore redrawn in turn from values that suit the row's other
features, by how well each explains the row's outcome in a model that has curves and products.
"""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.sample import MISSING_GROUP, Sample
from pdpe_r.inference.imputation.draws import DrawnRegression, Sampling, choose
from pdpe_r.inference.imputation.outcomes import LIKELIHOODS
from pdpe_r.inference.imputation.proposals import LevelProposal, NumberProposal, Proposal
from pdpe_r.inference.plain_terms import Terms, adjusters
from pdpe_r.runtime.progress import Advance

# By feature, the rows that lack it and the rows whose values they take.
Donors = dict[Hashable, tuple[Integers, Integers]]

# Prior SDs, for columns and indices whose own SDs are near 1.
INTERCEPT_SD, STRAIGHT_SD, BEND_SD, PRODUCT_SD = 10.0, 1.0, 0.3, 0.5
# A product joins the outcome's model at this z, or a product with a bend at that. One that is
# there by chance only adds noise, while a true one that is left out is flattened.
PRODUCT_Z, BEND_Z = 1.5, 3.0
SCREENINGS, MAX_PRODUCTS, CASES_PER_PRODUCT = 3, 150, 8
# Each feature is proposed from the columns that go with it most, and first filled from fewer.
MAX_PREDICTORS, ROWS_PER_PREDICTOR = 60, 5
FIRST_PREDICTORS, FIRST_ROUNDS = 20, 3
# A round keeps about the missing share of the last one's state. Rounds between imputations are
# enough to leave this much, within these bounds.
MEMORY, ROUNDS = 0.15, (2, 8)


def impute(sample: Sample, count: int, seed: int, advance: Advance) -> list[Donors]:
    """Neither the order of the rows nor that of the columns changes a draw."""
    order = _content_order(sample)
    chain = Chain(sample.take(order), np.random.default_rng(seed))
    share = max(terms.gaps.mean() for terms in chain.terms)
    rounds = int(np.clip(np.ceil(np.log(MEMORY) / np.log(share)), *ROUNDS))
    for _ in range(SCREENINGS):
        chain.add_products()
        chain.run(rounds)
    chain.run(rounds)
    gaps = {j: order[proposal.rows] for j, proposal in chain.proposals.items()}
    imputations = []
    for _ in range(count):
        chain.run(rounds)
        imputations.append({chain.terms[j].name: (gaps[j], order[chain.donors[j]]) for j in gaps})
        advance()
    return imputations


def filled(sample: Sample, donors: Donors) -> Sample:
    frame, by = sample.frame.copy(deep=False), sample.by
    for feature in (f for f in sample.features if f.name in donors):
        source = np.arange(len(frame))
        rows, source[rows] = donors[feature.name]
        for column in feature.columns:
            frame[column] = frame[column].array.take(source)
        # Those whose subgroup is known are no fair sample of it, so the others join them.
        if by and by.name == str(feature.name) and by.labels[-1] == MISSING_GROUP:
            codes = np.where(by.codes == len(by.labels) - 1, by.codes[source], by.codes)
            by = replace(by, codes=codes, labels=by.labels[: codes.max() + 1])
    return replace(sample, frame=frame, by=by)


def _content_order(sample: Sample) -> Integers:
    keys = [sample.y, sample.times, sample.endings, sample.exposure, sample.weights]
    keys += [terms.values for terms in adjusters(sample)]
    return np.lexsort([key for key in keys if key is not None])


class Chain:
    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        self.terms, self.rng = adjusters(sample), rng
        rows = len(sample.y)
        units = np.arange(rows) if sample.clusters is None else pd.factorize(sample.clusters)[0]
        self.sampling = Sampling(sample.weights / sample.weights.mean(), units, rng)
        self.likelihood = LIKELIHOODS[type(sample.family)](sample)
        # Columns x rows: an intercept, each feature's terms, and then the products of two of those.
        self.x = np.vstack([np.ones(rows), *(t.table[:, t.bins] for t in self.terms)])
        self.owners = np.repeat(
            np.arange(-1, len(self.terms)), [1, *(len(t.table) for t in self.terms)]
        )
        self.factors = np.empty((0, 2), dtype=np.intp)
        self.straight = np.concatenate(
            [[False], *(np.arange(len(t.table)) < t.straight for t in self.terms)]
        )
        prior_sd = np.concatenate([[INTERCEPT_SD], *map(_prior_sd, self.terms)])
        self.regressions = [
            DrawnRegression(np.append(INTERCEPT_SD, scale * prior_sd[1:]))
            for scale in self.likelihood.priors
        ]
        self.indices = np.zeros((len(self.regressions), rows))

        incomplete = [j for j, terms in enumerate(self.terms) if terms.gaps.any()]
        self.predictors = {j: self._predictors(j) for j in incomplete}
        self.proposals: dict[int, Proposal] = {}
        self.donors: dict[int, Integers] = {}
        for j, guesses in self._first_guesses(incomplete).items():
            kind = NumberProposal if self.terms[j].continuous else LevelProposal
            self.proposals[j] = kind(self.terms[j], self.sampling, prior_sd[self.predictors[j]])
            self._fill(j, self.proposals[j].start(guesses))
        for _ in range(SCREENINGS):
            self._draw_outcome_model()

    def _first_guesses(self, incomplete: list[int]) -> dict[int, Floats]:
        from sklearn.experimental import enable_iterative_imputer  # noqa: F401
        from sklearn.impute import IterativeImputer

        table = np.column_stack([*self.x[self.straight], *self.likelihood.summaries()])
        owners = self.owners[self.straight]
        cells = {j: np.ix_(self.terms[j].gaps, np.flatnonzero(owners == j)) for j in incomplete}
        for at in cells.values():
            table[at] = np.nan
        imputer = IterativeImputer(
            sample_posterior=True,
            max_iter=FIRST_ROUNDS,
            n_nearest_features=FIRST_PREDICTORS,
            skip_complete=True,
            random_state=self.rng.integers(2**32),
        )
        table = imputer.fit_transform(table)
        return {j: table[at] for j, at in cells.items()}

    def _predictors(self, j: int) -> Integers:
        """Gaps still hold 0, so they add nothing to these sums."""
        own = self.x[(self.owners == j) & self.straight]
        sizes = np.sqrt(np.vecdot(self.x, self.x)).clip(1)
        closeness = np.abs(own @ self.x.T / sizes).max(axis=0, initial=0)
        closeness[0] = np.inf
        ranked = np.argsort(-closeness, kind="stable")
        most = min(MAX_PREDICTORS, int((~self.terms[j].gaps).sum()) // ROWS_PER_PREDICTOR)
        return ranked[self.owners[ranked] != j][: 1 + most]

    def add_products(self) -> None:
        """Let the products that the outcome's residuals ask for most into its model."""
        x = self.x[: len(self.owners)]
        slopes, _ = self.likelihood.working(0, self.indices)(self.regressions[0].fitted @ self.x)
        weighted = x * (self.sampling.weights * slopes)
        z = np.abs(weighted @ x.T) / np.sqrt(weighted**2 @ (x**2).T + 1e-12)
        margins = z - np.where(np.outer(self.straight, self.straight), PRODUCT_Z, BEND_Z)
        margins[0] = margins[self.owners[:, None] >= self.owners] = margins[*self.factors.T] = 0
        room = min(MAX_PRODUCTS, self.likelihood.cases // CASES_PER_PRODUCT) // SCREENINGS
        best = np.argsort(-margins, axis=None, kind="stable")[: max(room, 1)]
        left, right = np.unravel_index(best[margins.flat[best] > 0], margins.shape)
        self.factors = np.vstack([self.factors, np.column_stack([left, right])])
        self.x = np.vstack([self.x, x[left] * x[right]])
        for regression, scale in zip(self.regressions, self.likelihood.priors, strict=True):
            regression.widen(np.full(len(left), scale * PRODUCT_SD))

    def run(self, rounds: int) -> None:
        for _ in range(rounds):
            coefficients = self._draw_outcome_model()
            for j in self.proposals:
                self._redraw(j, coefficients)

    def _draw_outcome_model(self) -> Floats:
        drawn = []
        for number, regression in enumerate(self.regressions):
            working = self.likelihood.working(number, self.indices)
            drawn.append(regression.draw(self.x, working, self.sampling))
            self.indices[number] = drawn[-1] @ self.x
        return np.array(drawn)

    def _redraw(self, j: int, coefficients: Floats) -> None:
        terms, proposal = self.terms[j], self.proposals[j]
        rows = proposal.rows
        donors, log_odds = proposal.candidates(self.x[self.predictors[j]])
        bins, x = terms.bins[donors], self.x[: len(self.owners), rows]
        # Given the other features, each index is linear in this one's columns.
        forms = np.zeros((len(coefficients), len(x), len(x)))
        forms[:, *self.factors.T] = coefficients[:, len(x) :]
        own = np.flatnonzero(self.owners == j)
        slopes = coefficients[:, own, None] + (forms[:, own] + forms[:, :, own].mT) @ x
        indices = (self.indices[:, rows] - (slopes * x[own]).sum(axis=1))[:, None]
        for k, column in enumerate(terms.table):
            indices = indices + slopes[:, k, None] * column[bins]
        chosen = choose(log_odds + self.likelihood.of(indices, rows), self.rng)
        proposal.accept(chosen)
        self.indices[:, rows] = indices[:, chosen, np.arange(len(rows))]
        self._fill(j, donors[chosen, np.arange(len(rows))])

    def _fill(self, j: int, donors: Integers) -> None:
        terms, rows = self.terms[j], self.proposals[j].rows
        self.donors[j] = donors
        self.x[np.ix_(self.owners == j, rows)] = terms.table[:, terms.bins[donors]]
        for product in np.flatnonzero((self.owners[self.factors] == j).any(axis=1)):
            left, right = self.factors[product]
            np.multiply(self.x[left], self.x[right], out=self.x[len(self.owners) + product])


def _prior_sd(terms: Terms) -> Floats:
    return np.where(terms.bends, BEND_SD, STRAIGHT_SD)
