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
from pdpe_r.inference.content_order import content_ranks
from pdpe_r.inference.imputation.draws import DrawnRegression, Sampling, choose
from pdpe_r.inference.imputation.outcomes import LIKELIHOODS
from pdpe_r.inference.imputation.proposals import LevelProposal, NumberProposal, Proposal
from pdpe_r.inference.imputation.working_table import WorkingTable
from pdpe_r.inference.plain_terms import adjusters
from pdpe_r.runtime.progress import Advance

# By feature, the rows that lack it and the rows whose values they take.
Donors = dict[Hashable, tuple[Integers, Integers]]

# Products join the outcome's model in this many turns, as the imputations come to show them.
SCREENINGS, MAX_PRODUCTS, CASES_PER_PRODUCT = 3, 150, 8
FIRST_PREDICTORS, FIRST_ROUNDS = 20, 3  # The first fill need only be near.
# A round keeps as much of the last one's state as the share of information that is missing, which
# can be as high as the root of the share of values. Rounds between imputations are enough to leave
# this much, within these bounds.
MEMORY, ROUNDS = 0.15, (2, 60)


def impute(sample: Sample, count: int, seed: int, advance: Advance) -> list[Donors]:
    """Neither the order of the rows nor that of the columns changes a draw."""
    order = _content_order(sample)
    chain = Chain(sample.take(order), np.random.default_rng(seed))
    share = np.sqrt(max(terms.gaps.mean() for terms in chain.terms))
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
    return np.argsort(content_ranks(key for key in keys[::-1] if key is not None), kind="stable")


class Chain:
    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        rows, self.terms = len(sample.y), adjusters(sample)
        units = np.arange(rows) if sample.clusters is None else pd.factorize(sample.clusters)[0]
        self.sampling = Sampling(sample.weights / sample.weights.mean(), units, rng)
        self.table = table = WorkingTable(self.terms)
        self.likelihood = LIKELIHOODS[type(sample.family)](sample)
        self.regressions = [DrawnRegression(table.prior_sd(s)) for s in self.likelihood.priors]
        self.indices = np.zeros((len(self.regressions), rows))

        guesses = _first_guesses(table, self.likelihood.summaries(), rng)
        self.predictors = {j: table.closest_columns(j) for j in guesses}
        self.proposals: dict[int, Proposal] = {}
        self.donors: dict[int, Integers] = {}
        for j, columns in self.predictors.items():
            kind = NumberProposal if self.terms[j].continuous else LevelProposal
            self.proposals[j] = kind(self.terms[j], self.sampling, table.prior_sd()[columns])
            self._fill(j, self.proposals[j].start(guesses[j]))
        # The indices and the likelihood's other parameters settle in turn.
        for _ in range(FIRST_ROUNDS):
            self._draw_outcome_model()

    def add_products(self) -> None:
        """Let the products that the outcome's residuals ask for most into its model."""
        fitted = self.regressions[0].fitted @ self.table.x
        residuals, _ = self.likelihood.working(0, self.indices)(fitted)
        room = min(MAX_PRODUCTS, self.likelihood.cases // CASES_PER_PRODUCT) // SCREENINGS
        added = self.table.add_products(self.sampling.weights * residuals, max(room, 1))
        for regression, scale in zip(self.regressions, self.likelihood.priors, strict=True):
            regression.widen(scale * added)

    def run(self, rounds: int) -> None:
        for _ in range(rounds):
            coefficients = self._draw_outcome_model()
            for j in self.proposals:
                self._redraw(j, coefficients)

    def _draw_outcome_model(self) -> Floats:
        drawn = []
        for number, regression in enumerate(self.regressions):
            working = self.likelihood.working(number, self.indices)
            drawn.append(regression.draw(self.table.x, working, self.sampling))
            self.indices[number] = drawn[-1] @ self.table.x
        return np.array(drawn)

    def _redraw(self, j: int, coefficients: Floats) -> None:
        proposal = self.proposals[j]
        rows, each = proposal.rows, np.arange(len(proposal.rows))
        donors, log_odds = proposal.candidates(self.table.x[self.predictors[j]])
        indices = self.indices[:, None, rows] + self.table.changes(j, rows, donors, coefficients)
        chosen = choose(log_odds + self.likelihood.of(indices, rows), self.sampling.rng)
        proposal.accept(chosen)
        self.indices[:, rows] = indices[:, chosen, each]
        self._fill(j, donors[chosen, each])

    def _fill(self, j: int, donors: Integers) -> None:
        self.donors[j] = donors
        self.table.fill(j, self.proposals[j].rows, donors)


def _first_guesses(
    table: WorkingTable, outcome: list[Floats], rng: np.random.Generator
) -> dict[int, Floats]:
    """For each incomplete feature, a draw of its straight columns in its gaps."""
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    values = np.column_stack([*table.x[table.straight], *outcome])
    cells = {
        j: np.ix_(terms.gaps, np.flatnonzero(table.owners[table.straight] == j))
        for j, terms in enumerate(table.terms)
        if terms.gaps.any()
    }
    for at in cells.values():
        values[at] = np.nan
    imputer = IterativeImputer(
        sample_posterior=True,
        max_iter=FIRST_ROUNDS,
        n_nearest_features=FIRST_PREDICTORS,
        skip_complete=True,
        random_state=rng.integers(2**32),
    )
    values = imputer.fit_transform(values)
    return {j: values[at] for j, at in cells.items()}
