"""From a sample and a learner to every estimand's corrected corner means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import ThreadpoolController

from pdpe_r.adapters.learner import Learner
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.limits import check_limit
from pdpe_r.data.sample import Sample
from pdpe_r.effects.estimands import Estimand, Questions
from pdpe_r.inference.correction import support
from pdpe_r.inference.correction.covariance import ClusterCovariance, CovariancePiece, RowCovariance
from pdpe_r.inference.correction.folds import FOLDS, CrossFit, assign_folds, working_order
from pdpe_r.inference.correction.groups import Group, Slab
from pdpe_r.inference.correction.representer import Representer, Setting
from pdpe_r.inference.correction.study import Study
from pdpe_r.inference.correction.terms import TermChooser
from pdpe_r.inference.estimates import Estimates
from pdpe_r.inference.smoothing.fitting import check_linear_terms
from pdpe_r.inference.smoothing.newton import Response
from pdpe_r.inference.smoothing.shapes import Factors, row_blocks
from pdpe_r.runtime.progress import Advance, progress_bar
from pdpe_r.runtime.scheduling import Workers

MOST_CORNERS, MOST_CELLS = 400, 4096
# Corners that are worked on together, and the predictions kept between their two passes.
BATCH_CORNERS, KEPT_PREDICTIONS = 512, 2**23
MAX_HELD_VALUES = 30_000_000


@dataclass(frozen=True, eq=False)
class Corrected:
    # For all rows and then each subgroup, the corner means in the order of the questions.
    means: Estimates
    model_means: Floats
    # By row. Sorted by `positions`, the rows stand as the learner and the correction took them.
    held_out: Floats
    folds: Integers
    positions: Integers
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
    _check_size(sample, questions, len(chooser.common.ridge))
    folds = assign_folds(units, sample.y[order] if sample.family.binary else None, seed)
    fits = CrossFit(sample, order, folds)
    with progress_bar("Cross-fitting", FOLDS, workers.progress) as advance:
        fits.fit(learner, seed, workers, advance)
    held_out = fits.held_out()
    run = _Run(sample, study, fits, questions, on_link)
    run.form_groups(held_out, chooser)
    with progress_bar("Correcting", 2 * len(order) * run.size, workers.progress) as advance:
        for batch in run.batches():
            run.correct(batch, chooser, advance)
    positions = np.argsort(order)
    by_row = held_out[0, positions], folds[positions], positions
    means, model_means = run.result()
    return Corrected(means, model_means, *by_row, fits.predictors[0][0].description)


def _by_name(sample: Sample) -> list[int]:
    return sorted(range(len(sample.features)), key=lambda j: str(sample.features[j].name))


def _read_study(sample: Sample) -> tuple[Study, Integers, Integers]:
    features = [sample.features[j] for j in _by_name(sample)]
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
    outcomes = np.where(known & (response.weights > 0), sample.y[order], np.nan)
    return Study(numbers, levels, factors, response, weights, outcomes, clusters), order, units


def _is_too_large(estimand: Estimand) -> bool:
    return len(estimand.moves) > 1 and (
        len(estimand.corners) > MOST_CORNERS or prod(estimand.shape) > MOST_CELLS
    )


def _check_size(sample: Sample, questions: Questions, terms: int) -> None:
    groups = 1 + (len(sample.by.labels) if sample.by else 0)
    sizes = [len(e.corners) ** 2 for e in questions.estimands if not _is_too_large(e)]
    held = groups * terms**2 + sum(sizes) * groups ** (1 if sample.clusters is None else 2)
    check_limit(held, MAX_HELD_VALUES, "covariances", "Ask for fewer subgroups, pairs or levels.")


class _Run:
    """Fills in the values, which are groups x corners, a batch of estimands at a time."""

    def __init__(
        self, sample: Sample, study: Study, fits: CrossFit, questions: Questions, on_link: bool
    ) -> None:
        self.sample, self.study, self.fits = sample, study, fits
        self.questions, self.on_link, self.size = questions, on_link, int(questions.starts[-1])
        self.place = np.argsort(_by_name(sample)).tolist()
        shape = (1 + (len(sample.by.labels) if sample.by else 0), self.size)
        self.means, self.model_means = np.full((2, *shape), np.nan)
        self.freedom, self.reasons = np.ones(shape), np.full(shape, "", dtype=object)
        self.pieces: list[tuple[Integers, CovariancePiece]] = []
        self.groups: dict[int, Group] = {}

    def form_groups(self, held_out: Floats, chooser: TermChooser) -> None:
        counted = self.study.weights > 0
        codes = self.sample.by.codes[self.fits.order] if self.sample.by else 0
        for number, reasons in enumerate(self.reasons):
            rows = np.flatnonzero(counted & (codes == number - 1) if number else counted)
            reasons[:] = support.rows_obstacle(self.study, rows)
            if self.study.response.weights[rows].any():
                self.groups[number] = group = Group(self.study, rows, held_out, chooser.common)
                reasons[reasons == ""] = "" if reasons.all() else support.fit_obstacle(group)
        self.supports = [support.Support(group) for group in self.groups.values()]

    def batches(self) -> Iterator[list[tuple[Estimand, slice]]]:
        batch, corners, starts = [], 0, self.questions.starts.tolist()
        for estimand, start, end in zip(self.questions.estimands, starts, starts[1:], strict=False):
            if _is_too_large(estimand):
                self.reasons[:, start:end] = support.TOO_MANY_CELLS
                continue
            batch.append((estimand, slice(start, end)))
            corners += (end - start) * len(self.groups) ** 0.5
            if corners >= BATCH_CORNERS:
                yield batch
                batch, corners = [], 0
        if batch:
            yield batch

    def correct(
        self, batch: Sequence[tuple[Estimand, slice]], chooser: TermChooser, advance: Advance
    ) -> None:
        estimands, clusters = [estimand for estimand, _ in batch], self.study.clusters
        representers = []
        for estimand in estimands:
            own = chooser.own([self.place[j] for j in estimand.members], estimand.kind == "curve")
            corners = self._settings(estimand)
            representers.append(
                [Representer(g, own, corners, self.on_link) for g in self.groups.values()]
            )
        kept: dict[int, Floats] = {}
        for slabs, predictions in self._blocks(estimands, kept, advance):
            for by_group, at in zip(representers, predictions, strict=True):
                raw = self.study.index(at)
                for representer, slab in zip(by_group, slabs, strict=True):
                    representer.gather(slab, at[..., slab.places], raw[..., slab.places])
        for by_group in representers:
            for representer in by_group:
                representer.solve()
        covariances = [
            RowCovariance(by_group) if clusters is None else ClusterCovariance(by_group, clusters)
            for by_group in representers
        ]
        for slabs, predictions in self._blocks(estimands, kept, advance):
            for covariance, at in zip(covariances, predictions, strict=True):
                raw, pairs = self.study.index(at), zip(covariance.representers, slabs, strict=True)
                covariance.add(slabs, [r.scores(slab, raw[..., slab.places]) for r, slab in pairs])
        for (_, span), covariance in zip(batch, covariances, strict=True):
            self._record(span, covariance.representers, covariance.pieces())

    def _settings(self, estimand: Estimand) -> list[list[Setting]]:
        options = []
        for move in estimand.moves:
            feature = self.sample.features[move.feature]
            is_step = not (move.values or feature.levels)
            values = (0, feature.step) if is_step else move.values or range(move.count)
            options.append([(self.place[move.feature], float(v), is_step) for v in values])
        return [[each[at] for each, at in zip(options, c, strict=True)] for c in estimand.corners]

    def _blocks(
        self, estimands: Sequence[Estimand], kept: dict[int, Floats], advance: Advance
    ) -> Iterator[tuple[list[Slab], list[Floats]]]:
        """Each group's slab, and each estimand's predictions."""
        study, ends = self.study, np.cumsum([len(estimand.corners) for estimand in estimands])
        for block in row_blocks(len(study.weights), max(study.factors.width, ends[-1] // 2)):
            if (predictions := kept.get(block.start)) is None:
                predictions = self.fits.corners(block, estimands)
                if block.stop * ends[-1] * len(predictions) <= KEPT_PREDICTIONS:
                    kept[block.start] = predictions
            values = study.factors.values(study.numbers, block)
            slabs = [group.slab(block, values) for group in self.groups.values()]
            yield slabs, np.split(predictions, ends[:-1], axis=1)
            advance(predictions[0].size)

    def _record(
        self, span: slice, representers: Sequence[Representer], pieces: Sequence[CovariancePiece]
    ) -> None:
        for number, representer, checks in zip(
            self.groups, representers, self.supports, strict=True
        ):
            self.means[number, span] = representer.means
            self.model_means[number, span] = representer.model_means
            if not self.reasons[number, span.start]:
                self.reasons[number, span] = checks.reasons(representer.corners)
        places = np.add.outer(self.size * np.array(list(self.groups)), np.r_[span]).ravel()
        for piece in pieces:
            self.freedom.flat[places[piece.values]] = piece.freedom
            self.pieces.append((places[piece.values], piece))

    def result(self) -> tuple[Estimates, Floats]:
        response = self.study.response
        means = response.origin + response.unit * self.means
        if not self.on_link:
            low, high = response.family.bounds
            alone = [e.kind == "effect" for e in self.questions.estimands]
            outside = ((means <= low) | (means >= high)) & np.repeat(
                alone, np.diff(self.questions.starts)
            )
            self.reasons[outside & (self.reasons == "")] = support.OUT_OF_BOUNDS
        none = np.empty(0, dtype=int)
        rows = np.concatenate([none, *(at.repeat(len(at)) for at, _ in self.pieces)])
        columns = np.concatenate([none, *(np.tile(at, len(at)) for at, _ in self.pieces)])

        def assembled(blocks: list[Floats]) -> csr_array:
            values = response.unit**2 * np.concatenate([none, *map(np.ravel, blocks)])
            return csr_array((values, (rows, columns)), shape=(means.size, means.size))

        covariances = (
            assembled([piece.observed for _, piece in self.pieces]),
            assembled([piece.expected for _, piece in self.pieces]),
        )
        estimates = Estimates(
            means.ravel(), covariances, self.freedom.ravel(), self.reasons.ravel()
        )
        return estimates, self.model_means.ravel()
