"""Before a bootstrap: a refit on all the training rows must give the model back.

Otherwise the intervals would be those of another model, or of other rows.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from pdpe_r.adapters.checks.probe import first_line
from pdpe_r.adapters.learner import Learner
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.frames import some_rows
from pdpe_r.data.sample import Sample
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

COMPARED_ROWS = 1000
# Other seeds and orders of rows that are tried, and how far beyond their spread a model may lie.
MOST_TRIES, LUCK = 7, 1.3
# A difference of this share of the predictions' SD, or of the bootstrap's, changes no interval.
IDENTICAL, NEGLIGIBLE = 1e-4, 0.1


class _Trial:
    def __init__(self, predictor: Predictor, learner: Learner, training: Sample) -> None:
        self.learner, self.training = learner, training
        self.rows = training.frame.iloc[some_rows(len(training.frame), COMPARED_ROWS)]
        self.wanted = predictor.plain(self.rows).astype(float)
        self.refits: list[Floats] = []
        self.failure: Exception | None = None

    def _fit(self, rows: Integers, seed: int, resampled: bool = False) -> list[Floats]:
        """Its predictions, or nothing if it fails."""
        learner = replace(self.learner, derived=(), resampled=resampled)
        try:
            with warnings.catch_warnings(action="ignore"):
                return [learner.fit(self.training.take(rows), seed)(self.rows).astype(float)]
        except Exception as error:
            self.failure = error
            return []

    @property
    def gap(self) -> float:
        return min((_distance(self.wanted, refit) for refit in self.refits), default=np.inf)

    def is_exact(self, seed: int) -> bool:
        self.refits += self._fit(np.arange(len(self.training.frame)), seed)
        return self.gap <= IDENTICAL * float(self.wanted.std()) + 1e-12

    def is_within_luck(self) -> bool:
        random, count = np.random.default_rng(0), len(self.training.frame)
        luck = 0.0
        for tried in range(1, MOST_TRIES + 1):
            self.refits += self._fit(random.permutation(count), int(random.integers(2**30)))
            luck = LUCK * max((_distance(*two) for two in combinations(self.refits, 2)), default=0)
            if self.gap <= luck:
                return True
            if tried >= 4 and luck < IDENTICAL * self.wanted.std():
                break
        draws = (np.sort(random.integers(count, size=count)) for _ in range(3 * bool(self.refits)))
        spread = [_distance(p, self.refits[0]) for rows in draws for p in self._fit(rows, 0, True)]
        return bool(spread) and self.gap <= luck + NEGLIGIBLE * float(np.median(spread))


def _distance(first: Floats, second: Floats) -> float:
    return float(np.sqrt(np.mean((first - second) ** 2)))


def reproducing(
    predictor: Predictor, learners: Sequence[Learner], training: Sample, seed: int
) -> Learner:
    """The one of `learners` that gives the model back, exactly or else up to training luck."""
    trials = [_Trial(predictor, learner, training) for learner in learners]
    for trial in trials:
        if trial.is_exact(seed):
            return trial.learner
    closest = min(trials, key=lambda trial: trial.gap)
    if closest.is_within_luck():
        return closest.learner
    ways_out = (
        f"If it was trained on other rows, explain those, or pass them as {option('train')}. "
        f"If it was fitted with further arguments, such as weights, pass {option('fit')}, a "
        "function that repeats the fit."
    )
    if closest.failure and not closest.refits:
        if type(closest.failure) is InputError:
            raise closest.failure
        cause = first_line(closest.failure)
        raise InputError(
            f"The model could not be refitted. {cause}. {ways_out}"
        ) from closest.failure
    raise InputError(
        f"A refit on all {len(training.frame):,} rows does not give the model back: their "
        f"predictions differ by {closest.gap:.2g} on average, more than other seeds explain. "
        f"Intervals from such refits would be another model's. {ways_out}"
    )
