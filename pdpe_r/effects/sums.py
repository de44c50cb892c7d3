"""One model's predictions at each corner, summed over rows in parts that merge."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.sample import Sample
from pdpe_r.effects.estimands import Questions
from pdpe_r.effects.perturbation import Block, MovableTable
from pdpe_r.effects.predictor import Predictor
from pdpe_r.effects.ttest import Moments, rounding_error

# The first axis of every sum: the model's own scale and, for probabilities, log-odds.
RESPONSE, LOG_ODDS = 0, -1
# Gets each block's rows and their main effects, as scales x contrasts x rows.
OnBlock = Callable[[Integers, Floats], object]


@dataclass(frozen=True)
class Average:
    """Weighted sums over the rows in which the moved features are observed."""

    total: Floats
    weight: Floats

    def __add__(self, other: "Average") -> "Average":
        with np.errstate(invalid="ignore"):
            return Average(self.total + other.total, self.weight + other.weight)

    @classmethod
    def side_by_side(cls, parts: list[tuple[Floats, float]]) -> "Average":
        totals, weights = zip(*parts, strict=True)
        widths = [total.shape[-1] for total in totals]
        return cls(np.concatenate(totals, axis=-1), np.repeat(weights, widths))

    @property
    def mean(self) -> Floats:
        """NaN where no row counts, or where a probability of 0 or 1 has no log-odds."""
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = self.total / self.weight
        return np.where(np.isfinite(mean), mean, np.nan)


@dataclass(frozen=True)
class Totals:
    corners: Average
    # For each main effect: its size in a row, and whether the move leaves the observed range.
    absolute: Average
    outside: Average
    rows: Integers
    # For each pair, the joint effect less the two main effects.
    paper: Moments
    rounding: float
    all_probabilities: bool

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.corners + other.corners,
            self.absolute + other.absolute,
            self.outside + other.outside,
            self.rows + other.rows,
            self.paper + other.paper,
            max(self.rounding, other.rounding),
            self.all_probabilities and other.all_probabilities,
        )


def relative_importance(scores: Floats) -> Floats:
    """Each score over the sum of absolute scores; all 0 if nothing has an effect."""
    return scores / (np.nansum(np.abs(scores)) or 1.0)


def sum_effects(
    predictor: Predictor,
    table: MovableTable,
    sample: Sample,
    questions: Questions,
    counts: Integers | None = None,
    on_block: OnBlock | None = None,
) -> list[Totals]:
    """Totals over all rows, then for each subgroup. `counts` repeats rows, as a resample does."""
    weights = sample.weights if counts is None else sample.weights * counts
    parts = []
    for rows in sample.by.rows if sample.by else [np.arange(len(weights))]:
        if counts is not None and counts[rows].any():
            rows = rows[counts[rows] > 0]
        blocks = table.blocks(rows, predictor, questions.estimands)
        totals = (_sum_block(predictor, b, questions, weights[b.rows], on_block) for b in blocks)
        parts.append(reduce(operator.add, totals))
    return [reduce(operator.add, parts), *parts] if sample.by else parts


class _Scales:
    """Puts predictions on each scale, and notes their precision and whether they are in 0 to 1."""

    def __init__(self, predictor: Predictor) -> None:
        self.single_precision = predictor.single_precision
        self.all_probabilities = self.has_log_odds = predictor.output != "value"
        self.rounding = 0.0

    def __call__(self, predictions: np.ndarray) -> Floats:
        self.rounding = max(self.rounding, rounding_error(predictions, self.single_precision))
        scales = np.empty((1 + self.has_log_odds, *predictions.shape))
        scales[RESPONSE] = predictions
        if self.has_log_odds:
            with np.errstate(divide="ignore", invalid="ignore"):
                np.log(scales[RESPONSE] / (1 - scales[RESPONSE]), out=scales[LOG_ODDS])
            self.all_probabilities &= not np.isnan(scales[LOG_ODDS]).any()
        return scales


def _sum_block(
    predictor: Predictor,
    block: Block,
    questions: Questions,
    row_weights: Floats,
    on_block: OnBlock | None,
) -> Totals:
    scales, estimands = _Scales(predictor), questions.estimands
    corners, absolute, outside, rows, paper = [], [], [], [], []
    effects: dict[int, Floats] = {}
    gappy = {j for j, observed in enumerate(block.observed) if not observed.all()}
    whole_weight = float(row_weights.sum())
    for estimand, at in zip(estimands, block.corners(predictor, estimands, scales), strict=True):
        members = estimand.members
        weights, weight = row_weights, whole_weight
        if gappy.intersection(members):
            weights = reduce(operator.mul, (block.observed[j] for j in members), row_weights)
            weight = float(weights.sum())
        with np.errstate(invalid="ignore"):
            # One dot product a corner, so that equal predictions give equal sums.
            corners.append((np.vecdot(at, weights), weight))
            if estimand.kind == "effect":
                effect = effects[members[0]] = block.main_effects[members[0]]
                absolute.append((np.abs(effect) @ weights, weight))
                outside.append((_leaves_range(block, members[0]) @ weights, weight))
                rows += [np.count_nonzero(weights)] * effect.shape[1]
        if estimand.kind == "pair":
            grid = at[RESPONSE].reshape(*estimand.shape, -1)
            first, second = (block.main_effects[j][RESPONSE] for j in members)
            contrast = grid[1:, 1:] - grid[0, 0]
            contrast -= first[:, None]
            contrast -= second
            paper.append(Moments.of(contrast.reshape(-1, len(weights)), weights))
    if on_block:
        masked = [
            np.where(block.observed[j], e, np.nan) if j in gappy else e for j, e in effects.items()
        ]
        on_block(block.rows, np.hstack(masked))
    return Totals(
        Average.side_by_side(corners),
        Average.side_by_side(absolute),
        Average.side_by_side(outside),
        np.array(rows),
        Moments.side_by_side(paper),
        scales.rounding,
        scales.all_probabilities,
    )


def _leaves_range(block: Block, index: int) -> np.ndarray:
    feature = block.table.features[index]
    if feature.kind != "continuous":
        return np.zeros((feature.setting_count - 1, len(block.rows)))
    (moved,) = block.put(index, 1).values()
    return ((moved < feature.observed_range[0]) | (moved > feature.observed_range[1]))[None]
