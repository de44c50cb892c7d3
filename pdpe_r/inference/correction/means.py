"""From a sample and a learner to every estimand's corrected corner means."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import prod

import numpy as np
from threadpoolctl import ThreadpoolController

from pdpe_r.adapters.learner import Learner
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.limits import check_limit
from pdpe_r.data.sample import Sample
from pdpe_r.effects.estimands import Estimand, Questions
from pdpe_r.inference.correction import support
from pdpe_r.inference.correction.answers import Answers
from pdpe_r.inference.correction.folds import (
    FOLDS,
    CrossFit,
    assign_folds,
    features_by_name,
    working_order,
)
from pdpe_r.inference.correction.groups import Group
from pdpe_r.inference.correction.passes import Passes
from pdpe_r.inference.correction.representer import Representer, Setting
from pdpe_r.inference.correction.study import Study
from pdpe_r.inference.correction.terms import TermChooser
from pdpe_r.inference.estimates import Estimates
from pdpe_r.inference.smoothing.fitting import check_linear_terms
from pdpe_r.inference.smoothing.jumps import with_jumps
from pdpe_r.inference.smoothing.newton import Response
from pdpe_r.inference.smoothing.shapes import Factors
from pdpe_r.runtime.progress import Advance, progress_bar
from pdpe_r.runtime.scheduling import Workers

MOST_CORNERS, MOST_CELLS = 400, 4096
# All effects and pairs of ten features fit in one batch; a wide table takes several.
BATCH_CORNERS = 200
MAX_HELD_VALUES = 30_000_000


@dataclass(frozen=True, eq=False)
class Corrected:
    # For all rows and then each subgroup, the corner means in the order of the questions.
    means: Estimates
    model_means: Floats
    # By row of the sample.
    held_out: Floats
    folds: Integers
    description: str


def corrected_means(
    sample: Sample,
    learner: Learner,
    questions: Questions,
    *,
    seed: int = 0,
    workers: Workers | None = None,
    on_link: bool = False,
) -> Corrected:
    """`on_link` averages the index, such as the log-odds, in place of the mean."""
    # More threads only slow these small products, and would change the order of their sums.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return _correct(sample, learner, questions, seed, workers or Workers(), on_link)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _correct(
    sample: Sample,
    learner: Learner,
    questions: Questions,
    seed: int,
    workers: Workers,
    on_link: bool,
) -> Corrected:
    study, order, units = _read_study(sample)
    chooser = TermChooser(study)
    groups = 1 + (len(sample.by.labels) if sample.by else 0)
    _check_size(sample, questions, groups, len(chooser.common.ridge))
    folds = assign_folds(sample, order, units, seed)
    fits = CrossFit(sample, order, folds)
    with progress_bar("Cross-fitting", FOLDS, workers.progress) as advance:
        fits.fit(learner, seed, workers, advance)
    held_out = fits.held_out()
    answers = Answers(groups, questions)
    correction = _Correction(fits, chooser, answers, on_link)
    correction.form_groups(study, held_out)
    with progress_bar(
        "Correcting", 2 * len(order) * questions.starts[-1], workers.progress
    ) as advance:
        for batch in _batches(questions, answers):
            correction.correct(batch, advance)
    if not on_link:
        answers.withhold_beyond(*sample.family.bounds)
    positions = np.argsort(order)
    means, model_means = answers.estimates(study.response), answers.model_means.ravel()
    description = ", blended with ".join(each.description for each in fits.predictors[0])
    return Corrected(means, model_means, held_out[0, positions], folds[positions], description)


def _read_study(sample: Sample) -> tuple[Study, Integers, Integers]:
    features = features_by_name(sample)
    levels = [len(feature.levels) for feature in features]
    check_linear_terms(sum(count if count > 2 else 1 for count in levels))
    numbers = [feature.numbers(sample.frame) for feature in features]
    order, units = working_order(sample, features, numbers)
    for j, values in enumerate(numbers):
        numbers[j] = values[order]
    weights, known = sample.weights[order], sample.fitting_weights[order] > 0
    weights /= weights.mean()
    exposure = None if sample.exposure is None else sample.exposure[order]
    response = Response.read(sample.family, sample.response[order], weights, exposure)
    factors, clusters = Factors.fit(numbers, levels), None if sample.clusters is None else units
    tuning = factors.values(numbers, factors.tuning_rows(len(order)))
    factors = with_jumps(factors, numbers, response, tuning, clusters)
    outcomes = np.where(known & (response.weights > 0), sample.y[order], np.nan)
    return Study(numbers, levels, factors, response, weights, outcomes, clusters), order, units


def _is_too_large(estimand: Estimand) -> bool:
    return len(estimand.moves) > 1 and (
        len(estimand.corners) > MOST_CORNERS or prod(estimand.shape) > MOST_CELLS
    )


def _check_size(sample: Sample, questions: Questions, groups: int, terms: int) -> None:
    sizes = [len(e.corners) ** 2 for e in questions.estimands if not _is_too_large(e)]
    held = groups * terms**2 + sum(sizes) * groups ** (1 if sample.clusters is None else 2)
    check_limit(held, MAX_HELD_VALUES, "covariances", "Ask for fewer subgroups, pairs or levels.")


def _batches(questions: Questions, answers: Answers) -> Iterator[dict[Estimand, slice]]:
    """Estimands, each with the span of its corners, in batches of bounded memory."""
    batch, corners, starts = {}, 0.0, questions.starts.tolist()
    for estimand, (start, end) in zip(questions.estimands, pairwise(starts), strict=True):
        if _is_too_large(estimand):
            answers.reasons[:, start:end] = support.TOO_MANY_CELLS
            continue
        batch[estimand] = slice(start, end)
        corners += (end - start) * len(answers.means) ** 0.5
        if corners >= BATCH_CORNERS:
            yield batch
            batch, corners = {}, 0
    if batch:
        yield batch


class _Correction:
    """Groups are numbered: 0 for all rows, then the subgroups. One with no weight is left out."""

    def __init__(
        self, fits: CrossFit, chooser: TermChooser, answers: Answers, on_link: bool
    ) -> None:
        self.fits, self.chooser, self.answers, self.on_link = fits, chooser, answers, on_link
        self.sample = fits.sample
        place_of = {feature.name: j for j, feature in enumerate(features_by_name(self.sample))}
        self.place = [place_of[feature.name] for feature in self.sample.features]
        self.groups: dict[int, tuple[Group, support.Support]] = {}

    def form_groups(self, study: Study, held_out: Floats) -> None:
        counted = study.weights > 0
        codes = self.sample.by.codes[self.fits.order] if self.sample.by else 0
        for number in range(len(self.answers.means)):
            rows = np.flatnonzero(counted & (codes == number - 1) if number else counted)
            reason = support.rows_obstacle(study, rows)
            if study.response.weights[rows].any():
                group = Group(study, rows, held_out, self.chooser.common)
                self.groups[number] = group, support.Support(group)
                reason = reason or support.fit_obstacle(group)
            self.answers.reasons[number] = reason

    def correct(self, batch: dict[Estimand, slice], advance: Advance) -> None:
        answers, representers = self.answers, [self._representers(each) for each in batch]
        passes = Passes(self.fits, list(batch), representers, advance)
        passes.solve()
        for span, by_group, pieces in zip(
            batch.values(), representers, passes.covariances(), strict=True
        ):
            answers.add_covariance(list(self.groups), span, pieces)
            for (number, (_, checks)), found in zip(self.groups.items(), by_group, strict=True):
                answers.means[number, span] = found.means
                answers.model_means[number, span] = found.model_means
                if not answers.reasons[number, span.start]:
                    answers.reasons[number, span] = checks.reasons(found.corners)

    def _representers(self, estimand: Estimand) -> list[Representer]:
        own = self.chooser.own([self.place[j] for j in estimand.members], estimand.kind == "curve")
        corners = self._settings(estimand)
        return [Representer(group, own, corners, self.on_link) for group, _ in self.groups.values()]

    def _settings(self, estimand: Estimand) -> list[list[Setting]]:
        options = []
        for move in estimand.moves:
            feature = self.sample.features[move.feature]
            is_step = not (move.values or feature.levels)
            values = (0, feature.step) if is_step else move.values or range(move.count)
            options.append([(self.place[move.feature], float(v), is_step) for v in values])
        return [[each[at] for each, at in zip(options, c, strict=True)] for c in estimand.corners]
