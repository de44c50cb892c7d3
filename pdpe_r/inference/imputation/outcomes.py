"""How likely each row's outcome is, given one or more indices that are linear in its columns."""

from abc import ABC, abstractmethod
from functools import partial

import numpy as np
from scipy.special import expit

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.family import Binary, Censored, Count, Family
from pdpe_r.data.follow_up import CENSORED, COMPETING, EVENT
from pdpe_r.data.sample import Sample
from pdpe_r.inference.hazards import RiskSets
from pdpe_r.inference.imputation.draws import Working

MAX_INDEX = 20  # Keeps exponentials finite.
MIN_ENDINGS = 10  # Rarer ways for follow-up to end say too little about a row to be modelled.
MIN_VARIANCE = 1e-4  # As a share of the outcome's own. Less would freeze the imputations.
MIN_OVERDISPERSION = 1e-6
SPREAD_PRIOR = 0.2  # The features seldom move the log variance as much as they do the mean.


class Likelihood(ABC):
    # What each index's prior SDs are multiplied by. The first index is the one for interactions.
    priors: tuple[float, ...] = (1,)

    def __init__(self, sample: Sample) -> None:
        self.y, self.weights = sample.y, sample.weights
        # What the outcome is worth, in rows of a binary outcome's rarer class.
        self.cases = len(self.y) // 2

    def summaries(self) -> list[Floats]:
        """The outcome as predictors of a feature."""
        return [self.y]

    @abstractmethod
    def working(self, number: int, indices: Floats) -> Working:
        """For fitting one index, given them all as last drawn."""

    @abstractmethod
    def of(self, indices: Floats, rows: Integers) -> Floats:
        """The log-likelihood of indices x candidates x rows, up to a constant for each row."""


class NormalLikelihood(Likelihood):
    """The indices are the mean and the log variance."""

    priors = (1, SPREAD_PRIOR)

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self.y = (self.y - self.y.mean()) / self.y.std()

    def working(self, number: int, indices: Floats) -> Working:
        if number == 0:
            precision = 1 / _variance(indices[1])
            return lambda mean: ((self.y - mean) * precision, precision)
        squares = (self.y - indices[0]) ** 2 + MIN_VARIANCE
        return lambda index: (
            (squares / _exp(index) - 1) / 2,
            np.maximum(squares / _exp(index), 1) / 2,
        )

    def of(self, indices: Floats, rows: Integers) -> Floats:
        variance = _variance(indices[1])
        return -((self.y[rows] - indices[0]) ** 2 / variance + np.log(variance)) / 2


class BinaryLikelihood(Likelihood):
    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self.cases = int(min(self.y.sum(), len(self.y) - self.y.sum()))

    def working(self, number: int, indices: Floats) -> Working:
        return partial(logistic_working, self.y)

    def of(self, indices: Floats, rows: Integers) -> Floats:
        return -np.log1p(_exp(indices[0] * (1 - 2 * self.y[rows])))


class CountLikelihood(Likelihood):
    """Negative binomial."""

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        exposure = np.ones(len(self.y)) if sample.exposure is None else sample.exposure
        self.expected = exposure * self.y.sum() / exposure.sum()
        self.cases = min(self.cases, int(np.count_nonzero(self.y)))
        self.extra = 1.0

    def summaries(self) -> list[Floats]:
        return [np.log1p(self.y), np.log(self.expected)]

    def working(self, number: int, indices: Floats) -> Working:
        mean = self.expected * _exp(indices[0])
        weights = self.weights / (1 + self.extra * mean) ** 2
        extra = weights @ ((self.y - mean) ** 2 - mean) / (weights @ mean**2)
        self.extra = max(float(extra), MIN_OVERDISPERSION)

        def working(index: Floats) -> tuple[Floats, Floats]:
            mean = self.expected * _exp(index)
            return (self.y - mean) / (1 + self.extra * mean), mean / (1 + self.extra * mean)

        return working

    def of(self, indices: Floats, rows: Integers) -> Floats:
        y, mean = self.y[rows], self.expected[rows] * _exp(indices[0])
        return y * np.log(mean) - (y + 1 / self.extra) * np.log1p(self.extra * mean)


class HazardsLikelihood(Likelihood):
    """An index for the hazard of each way in which follow-up ends, censoring among them."""

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        event, *others = (
            RiskSets(sample.follow_up, ending, self.weights)
            for ending in (EVENT, COMPETING, CENSORED)
        )
        self.sets = [event, *(sets for sets in others if sets.ended.sum() >= MIN_ENDINGS)]
        self.priors = (1,) * len(self.sets)
        self.cases = min(self.cases, int(event.ended.sum()))
        self.ended = np.array([sets.ended for sets in self.sets], dtype=float)
        ones = np.ones(len(self.y))
        self.baselines = np.array([sets.time_at_risk(sets.totals(ones)) for sets in self.sets])

    def summaries(self) -> list[Floats]:
        return [*self.ended, self.baselines[0]]

    def working(self, number: int, indices: Floats) -> Working:
        sets = self.sets[number]
        self.baselines[number] = sets.time_at_risk(sets.totals(_exp(indices[number])))

        def working(index: Floats) -> tuple[Floats, Floats]:
            expected = self.baselines[number] * _exp(index)
            return self.ended[number] - expected, expected

        return working

    def of(self, indices: Floats, rows: Integers) -> Floats:
        ended, baselines = self.ended[:, None, rows], self.baselines[:, None, rows]
        return (ended * indices - baselines * _exp(indices)).sum(axis=0)


LIKELIHOODS: dict[type[Family], type[Likelihood]] = {
    Family: NormalLikelihood,
    Binary: BinaryLikelihood,
    Count: CountLikelihood,
    Censored: HazardsLikelihood,
}


def logistic_working(y: Floats, index: Floats) -> tuple[Floats, Floats]:
    p = expit(index)
    return y - p, p * (1 - p)


def _exp(index: Floats) -> Floats:
    return np.exp(index.clip(-MAX_INDEX, MAX_INDEX))


def _variance(index: Floats) -> Floats:
    return np.maximum(_exp(index), MIN_VARIANCE)
