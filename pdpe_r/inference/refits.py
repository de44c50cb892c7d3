"""How much a model's corner means vary when it is refitted on bootstrap samples."""

import time
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil

import numpy as np
import pandas as pd
from scipy.sparse import block_diag, coo_array
from threadpoolctl import threadpool_limits

from pdpe_r.adapters.checks.probe import first_line
from pdpe_r.adapters.learner import Learner
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.sample import Sample
from pdpe_r.effects.estimands import Questions
from pdpe_r.effects.perturbation import MovableTable
from pdpe_r.effects.sums import sum_effects
from pdpe_r.errors import InputError
from pdpe_r.inference.estimates import Estimates
from pdpe_r.runtime.parallel import run_tasks
from pdpe_r.runtime.progress import progress_bar
from pdpe_r.runtime.scheduling import Workers, in_task_order, jobs_for

TASK_SECONDS = 0.25
# Failed refits are not a random sample, so the rest say little once there are many.
MOST_FAILURES = 0.2


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Everything that one refit needs. It travels whole to each worker."""

    sample: Sample
    questions: Questions
    learner: Learner
    # The rows to refit on, and whether they are those of `sample`, in its order.
    training: Sample
    is_sample: bool
    scale: int
    seed: int

    def __call__(self, numbers: Sequence[int]) -> list[Floats | str]:
        """Each refit's means as subgroups x corners, or the reason why it failed."""
        table = MovableTable(self.sample.frame, self.sample.features)
        results: list[Floats | str] = []
        for number in numbers:
            try:
                with warnings.catch_warnings(action="ignore"):
                    results.append(self._means(table, number))
            except Exception as error:
                results.append(first_line(error))
        return results

    def _means(self, table: MovableTable, number: int) -> Floats:
        random = np.random.default_rng([self.seed, number])
        counts = _draw(self.training, random)
        rows = np.repeat(np.arange(len(counts)), counts)
        # Shuffled, since a model may validate on its last rows or learn in their order, but with
        # the copies of a row side by side, so that they stay in one fold.
        random.shuffle(rows)
        rows = rows[np.argsort(pd.factorize(rows)[0], kind="stable")]
        learner, seed = replace(self.learner, resampled=True), int(random.integers(2**30))
        model = learner.train(self.training.take(rows), seed)
        predictor = learner.predictor(model, self.sample)
        # The rows are resampled too, because the average over them is part of the estimate.
        counts = counts if self.is_sample else _draw(self.sample, random)
        totals = sum_effects(predictor, table, self.sample, self.questions, counts)
        return np.array([part.corners.mean[self.scale] for part in totals])


def _draw(sample: Sample, random: np.random.Generator) -> Integers:
    """How often each row is drawn."""
    clusters, size = sample.clusters, sample.cluster_count or len(sample.frame)
    counts = np.bincount(random.integers(size, size=size), minlength=size)
    return counts if clusters is None else counts[clusters]


def with_refit_spread(
    means: Sequence[Estimates], bootstrap: Bootstrap, refits: int, workers: Workers
) -> tuple[list[Estimates], Counter[str]]:
    """Each subgroup's `means` with the covariance of the refits, and why any refit failed."""
    draws, failures = [], Counter[str]()
    with progress_bar("Refitting", refits, workers.progress) as advance:
        for result in _in_order(bootstrap, refits, workers):
            if isinstance(result, str):
                failures[result] += 1
            else:
                draws.append(result)
            advance(detail=f"{failures.total()} failed" if failures else "")
    if not draws:
        raise InputError(f"All {refits} refits failed. {failures.most_common(1)[0][0]}")
    by_group = zip(means, np.swapaxes(draws, 0, 1), strict=True)
    return [_spread(*group, bootstrap, refits) for group in by_group], failures


def _spread(means: Estimates, draws: Floats, bootstrap: Bootstrap, refits: int) -> Estimates:
    clusters = bootstrap.training.cluster_count
    blocks, freedom = [], np.zeros(len(means.values))
    for start, stop in pairwise(bootstrap.questions.starts):
        block = draws[~np.isnan(draws[:, start:stop]).any(axis=1), start:stop]
        enough = len(block) >= max(2, (1 - MOST_FAILURES) * refits)
        blocks.append(np.atleast_2d(np.cov(block.T)) if enough else np.zeros((stop - start,) * 2))
        freedom[start:stop] = enough * (min(len(block), clusters or refits) - 1)
    covariance = block_diag([coo_array(block) for block in blocks], "csr")
    # Corners that no refit was asked for come last, and keep no degrees of freedom.
    covariance.resize(len(freedom), len(freedom))
    # Resampling G clusters understates the variance by (G - 1) / G.
    covariance *= clusters / (clusters - 1) if clusters else 1
    return replace(means, covariances=(covariance,), freedom=freedom)


def _in_order(bootstrap: Bootstrap, refits: int, workers: Workers) -> Iterator[Floats | str]:
    """Results by refit number, so that the sums do not depend on which worker ends first."""
    started = time.perf_counter()
    with threadpool_limits(1, user_api="blas"):
        yield from bootstrap([0])
    each = time.perf_counter() - started
    if not bootstrap.learner.is_portable:
        workers = Workers(1, None, workers.progress)
    jobs = jobs_for(each * refits, workers.jobs)
    size = min(ceil(TASK_SECONDS / each), ceil(refits / 4))
    batches = [range(first, min(first + size, refits)) for first in range(1, refits, size)]
    done = run_tasks(bootstrap, batches, jobs=jobs, scheduler=workers.scheduler)
    for results in in_task_order(done):
        yield from results
