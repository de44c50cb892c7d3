"""Main effects, joint effects and contrasts, summed over rows a block at a time."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice, product

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.features import Feature
from pdpe_r.effects.perturbation import Block, Change, Table
from pdpe_r.effects.predictor import Predictor
from pdpe_r.effects.ttest import Moments, rounding_error

# The most predictions that one block holds at a time.
BLOCK_VALUES = 2**20
# The first axis of every sum: the model's own scale and, for probabilities, log-odds.
RESPONSE, LOG_ODDS = 0, -1


@dataclass(frozen=True)
class Questions:
    """Which features, by position, move together."""

    pairs: Sequence[tuple[int, int]] = ()
    sets: Sequence[tuple[int, ...]] = ()


@dataclass(frozen=True)
class Totals:
    """Weighted sums over the rows in which the moved features are observed."""

    sums: dict[str, Floats]
    paper: Moments
    rounding: float
    all_probabilities: bool

    def __add__(self, other: "Totals") -> "Totals":
        with np.errstate(invalid="ignore"):
            sums = {name: values + other.sums[name] for name, values in self.sums.items()}
        return Totals(
            sums,
            self.paper + other.paper,
            max(self.rounding, other.rounding),
            self.all_probabilities and other.all_probabilities,
        )

    def mean(self, name: str) -> Floats:
        """NaN where no row counts, or where a probability of 0 or 1 has no log-odds."""
        if name not in self.sums:
            return np.empty((2, 0))
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = self.sums[name] / self.sums[f"{name.partition('.')[0]}.weight"]
        return np.where(np.isfinite(mean), mean, np.nan)


def relative_importance(scores: Floats) -> Floats:
    """Each score over the sum of absolute scores; all 0 if nothing has an effect."""
    return scores / (np.nansum(np.abs(scores)) or 1.0)


def high_settings(features: Sequence[Feature], members: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Each way to put all of `members` at a setting other than their first."""
    return product(*(range(1, features[index].setting_count) for index in members))


def sum_effects(
    predictor: Predictor,
    table: Table,
    questions: Questions,
    rows: Integers,
    weights: Floats,
    on_block: Callable[[Integers, Floats], object] | None = None,
) -> Totals:
    """`on_block` gets each block's rows and their main effects, as scales x contrasts x rows."""
    counts = [feature.setting_count for feature in table.features]
    held = max([sum(counts), *(counts[j] * counts[k] for j, k in questions.pairs)])
    size = max(1, min(predictor.rows_per_call(len(table.stored)), BLOCK_VALUES // held))
    blocks = (Block(table, part) for part in np.array_split(rows, -(-len(rows) // size)))
    return reduce(
        operator.add,
        (_BlockSums(predictor, b, questions, weights[b.rows]).totals(on_block) for b in blocks),
    )


class _BlockSums:
    """Reads one block's predictions in the order in which `_changes` asks for them."""

    def __init__(
        self, predictor: Predictor, block: Block, questions: Questions, weights: Floats
    ) -> None:
        self.block, self.questions, self.weights = block, questions, weights
        self.features = block.table.features
        self.has_log_odds = predictor.output != "value"
        self.stream = block.predict(predictor, self._changes())
        self.single_precision = predictor.single_precision
        self.rounding = 0.0
        self.all_probabilities = self.has_log_odds
        self.parts: dict[str, list[Floats]] = {}

    def _changes(self) -> Iterator[Change]:
        turns = [self.block.turns(index) for index in range(len(self.features))]
        yield {}
        for changes in turns:
            yield from changes
        for j, k in self.questions.pairs:
            yield from (first | second for first in turns[j] for second in turns[k])
        for members in self.questions.sets:
            for settings in ((0,) * len(members), *high_settings(self.features, members)):
                yield reduce(operator.or_, map(self.block.put, members, settings))

    def _take(self, count: int) -> Floats:
        """The next predictions, as scales x count x rows."""
        taken = np.empty((1 + self.has_log_odds, count, len(self.weights)))
        for slot, values in enumerate(islice(self.stream, count)):
            taken[RESPONSE, slot] = values
            self.rounding = max(self.rounding, rounding_error(values, self.single_precision))
        if self.has_log_odds:
            with np.errstate(divide="ignore", invalid="ignore"):
                np.log(taken[RESPONSE] / (1 - taken[RESPONSE]), out=taken[LOG_ODDS])
            self.all_probabilities &= not np.isnan(taken[LOG_ODDS]).any()
        return taken

    def _add(self, kind: str, members: Sequence[int], **values: Floats) -> Floats:
        """Sum each of `values` over the rows where all members are observed."""
        weights = reduce(operator.mul, (self.block.observed[i] for i in members), self.weights)
        sums = {name: rows @ weights for name, rows in values.items()}
        sums["weight"] = np.full(next(iter(sums.values())).shape[-1], weights.sum())
        for name, total in sums.items():
            self.parts.setdefault(f"{kind}.{name}", []).append(total)
        return weights

    def totals(self, on_block: Callable[[Integers, Floats], object] | None) -> Totals:
        base = self._take(1)
        alone = [np.hstack([base, self._take(f.setting_count - 1)]) for f in self.features]
        mains = [self._main(index, turned) for index, turned in enumerate(alone)]
        paper = [self._pair(j, k, alone, mains) for j, k in self.questions.pairs]
        for members in self.questions.sets:
            corners = self._take(1 + len(list(high_settings(self.features, members))))
            with np.errstate(invalid="ignore"):
                self._add("set", members, joint=corners[:, 1:] - corners[:, :1])
        # The stream refers back to this object, and would keep its last batch alive.
        del self.stream
        if on_block:
            masked = [
                np.where(o, m, np.nan) for o, m in zip(self.block.observed, mains, strict=True)
            ]
            on_block(self.block.rows, np.hstack(masked))
        sums = {name: np.concatenate(parts, axis=-1) for name, parts in self.parts.items()}
        return Totals(sums, Moments.side_by_side(paper), self.rounding, self.all_probabilities)

    @np.errstate(invalid="ignore")
    def _main(self, index: int, turned: Floats) -> Floats:
        feature, block = self.features[index], self.block
        at = block.by_setting(turned, index, axis=1)
        effect = at[:, 1:] - at[:, :1]
        outside = np.zeros(effect.shape[1:])
        if feature.kind == "continuous":
            (moved,) = block.put(index, 1).values()
            outside[0] = (moved < feature.observed_range[0]) | (moved > feature.observed_range[1])
        self._add("main", [index], effect=effect, absolute=np.abs(effect), outside=outside)
        counted = np.count_nonzero(block.observed[index] & (self.weights > 0))
        self.parts.setdefault("main.rows", []).append(np.full(len(outside), float(counted)))
        return effect

    def _pair(self, j: int, k: int, alone: list[Floats], mains: list[Floats]) -> Moments:
        scales, height, rows = alone[j].shape
        width = alone[k].shape[1]
        turned = np.empty((scales, height, width, rows))
        turned[:, :, 0], turned[:, 0, :] = alone[j], alone[k]
        together = self._take((height - 1) * (width - 1))
        turned[:, 1:, 1:] = together.reshape(scales, height - 1, width - 1, rows)
        at = self.block.by_setting(self.block.by_setting(turned, j, axis=1), k, axis=2)

        with np.errstate(invalid="ignore"):
            joint = at[:, 1:, 1:] - at[:, :1, :1]
            corners = (at[:, 1:, 1:] - at[:, 1:, :1]) - (at[:, :1, 1:] - at[:, :1, :1])
            flat = (scales, -1, rows)
            weights = self._add(
                "pair", (j, k), joint=joint.reshape(flat), corners=corners.reshape(flat)
            )
        paper = joint[RESPONSE] - mains[j][RESPONSE][:, None] - mains[k][RESPONSE][None]
        return Moments.of(paper.reshape(-1, rows), weights)
