"""Standard errors from refitting the model on bootstrap samples."""

import time
import warnings
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from threadpoolctl import threadpool_limits

from pdpe_r.adapters.dispatch import as_predictor
from pdpe_r.adapters.learner import Refit
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.sample import Design
from pdpe_r.effects.perturbation import Table
from pdpe_r.errors import PdpeError
from pdpe_r.results.tables import estimate_vector, sum_by_subgroup
from pdpe_r.runtime.parallel import run_tasks
from pdpe_r.runtime.progress import progress_bar
from pdpe_r.runtime.scheduling import in_task_order, jobs_for

TASK_SECONDS = 0.25
# Failed refits are not a random sample, so the rest say little once there are many.
MOST_FAILURES = 0.2


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Everything that one refit needs. It travels whole to each worker."""

    design: Design
    refit: Refit
    training_columns: list[Hashable]
    y: pd.Series
    positive: Hashable | None
    output: str | None
    seed: int

    def __call__(self, numbers: Sequence[int]) -> list[Floats | str]:
        """Each refit's estimates, or the reason why it failed."""
        table = Table(self.design.frame, self.design.features)
        results: list[Floats | str] = []
        for number in numbers:
            try:
                with warnings.catch_warnings(action="ignore"):
                    results.append(self._estimates(table, number))
            except Exception as error:
                results.append(f"{type(error).__name__}: {str(error).partition(chr(10))[0]}")
        return results

    def _estimates(self, table: Table, number: int) -> Floats:
        design = self.design
        random = np.random.default_rng([self.seed, number])
        counts = self._draw(random)
        rows = np.repeat(np.arange(len(counts)), counts)
        # Shuffled, since a model may validate on its last rows or learn in their order.
        random.shuffle(rows)
        X = design.frame[self.training_columns].iloc[rows].reset_index(drop=True)
        y = self.y.iloc[rows].reset_index(drop=True)
        model = self.refit(X, y, int(random.integers(2**30)))
        predictor = as_predictor(model, X, positive=self.positive, output=self.output, y=y)
        # The rows are resampled too, because the average over them is part of the estimate.
        totals = sum_by_subgroup(predictor, table, design, counts)
        return estimate_vector(totals, design.scale)

    def _draw(self, random: np.random.Generator) -> Integers:
        """How often each row is drawn."""
        clusters = self.design.clusters
        size = len(self.y) if clusters is None else int(clusters.max()) + 1
        counts = np.bincount(random.integers(size, size=size), minlength=size)
        return counts if clusters is None else counts[clusters]


@dataclass(eq=False)
class Spread:
    """A running standard deviation of each estimate, so that memory does not grow with refits."""

    estimates: Floats
    requested: int
    failures: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._sums = np.zeros((3, len(self.estimates)))

    def add(self, result: Floats | str) -> None:
        if isinstance(result, str):
            self.failures[result] += 1
        else:
            gap = result - self.estimates
            self._sums += np.where(np.isnan(gap), 0, [np.ones_like(gap), gap, gap**2])

    def intervals(self, alpha: float, clusters: int | None) -> Floats:
        """Standard error, lower and upper limit of each estimate."""
        count, total, squares = self._sums
        count = np.where(count >= max(2, (1 - MOST_FAILURES) * self.requested), count, np.nan)
        error = np.sqrt(np.maximum(squares - total**2 / count, 0) / (count - 1))
        freedom = count - 1
        if clusters:
            # Resampling G clusters understates the variance by (G - 1) / G, and knows it poorly.
            error *= np.sqrt(clusters / (clusters - 1))
            freedom = np.minimum(freedom, clusters - 1)
        margin = stdtrit(freedom, 1 - alpha / 2) * error
        return np.array([error, self.estimates - margin, self.estimates + margin])


def refit_spread(
    bootstrap: Bootstrap,
    estimates: Floats,
    refits: int,
    jobs: int | None,
    scheduler: str | None,
    progress: bool | None,
) -> Spread:
    spread = Spread(estimates, refits)
    with progress_bar("Refitting", refits, progress) as advance:
        for result in _in_order(bootstrap, refits, jobs, scheduler):
            spread.add(result)
            advance(detail=f"{spread.failures.total()} failed" if spread.failures else "")
    if spread.failures.total() == refits:
        raise PdpeError(f"All {refits} refits failed. {spread.failures.most_common(1)[0][0]}")
    return spread


def _in_order(
    bootstrap: Bootstrap, refits: int, jobs: int | None, scheduler: str | None
) -> Iterator[Floats | str]:
    """Results by refit number, so that the sums do not depend on which worker ends first."""
    started = time.perf_counter()
    with threadpool_limits(1, user_api="blas"):
        yield from bootstrap([0])
    each = time.perf_counter() - started
    jobs = jobs_for(each * refits, jobs)
    size = min(ceil(TASK_SECONDS / each), ceil(refits / 4))
    batches = [range(first, min(first + size, refits)) for first in range(1, refits, size)]
    for results in in_task_order(run_tasks(bootstrap, batches, jobs=jobs, scheduler=scheduler)):
        yield from results
