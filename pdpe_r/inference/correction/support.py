"""When the data cannot support an interval, and the reason to give in its place."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.sample import kish_count
from pdpe_r.inference.correction.groups import Group
from pdpe_r.inference.correction.representer import Setting
from pdpe_r.inference.correction.study import Study

MIN_ROWS, MIN_EVENTS, MIN_CLUSTERS, MIN_CELL, MIN_NEARBY = 20, 10, 10, 5, 3
# Signs of separation: few held-out errors, or a small share of those made with no feature.
MIN_ERRORS, MIN_ERROR_SHARE = 3.0, 0.03
# What has been seen ends at these quantiles, give or take this share of an SD.
SEEN, SLACK = (0.005, 0.995), 0.05
# The share of rows that a step, or a set value, may take beyond what has been seen.
MOST_STEPPED_OUT, MOST_SET_OUT = 0.5, 0.3
# Between jumps, a level may be all but absent only from under this share of the rows, or where
# fewer than this many of it are expected.
MOST_UNSEEN, MIN_EXPECTED = 0.05, 15
# A curve needs this share of the feature's variance to be free of the other features.
LEAST_UNEXPLAINED = 0.15

FEW_ROWS = f"there are under {MIN_ROWS} rows, allowing for any weights"
FEW_EVENTS = f"there are under {MIN_EVENTS} events, or rows without one"
FEW_CLUSTERS = f"there are under {MIN_CLUSTERS} clusters"
CONSTANT_OUTCOME = "the outcome does not vary"
SEPARATED = "the features separate the two classes almost perfectly"
SMALL_CELL = f"a level, or a combination of levels, has under {MIN_CELL} rows or clusters"
PURE_CELL = "a level, or a combination of levels, has no events or nothing else"
OUT_OF_RANGE = "too few rows lie near this value, or on one side of it"
NO_OVERLAP = "no overlap: given the other features, many rows are never seen at this value"
STEP_TOO_FAR = (
    "no overlap: the step takes most rows beyond any with like features; try a smaller one"
)
AT_A_JUMP = "the outcome jumps near this value, and the data cannot tell on which side"
TOO_MANY_CELLS = "there are too many combinations of levels"
OUT_OF_BOUNDS = "there are too few events for the estimate to stay in range"


def _effective_rows(weights: Floats) -> float:
    """Rounded, so that equal weights count as whole rows."""
    return round(kish_count(weights), 6)


def rows_obstacle(study: Study, rows: Integers) -> str:
    """Why these rows support no estimate at all, or ""."""
    known = rows[~np.isnan(study.outcomes[rows])]
    weights = study.weights[known]
    if _effective_rows(weights) < MIN_ROWS:
        return FEW_ROWS
    if study.clusters is not None and len(pd.unique(study.clusters[known])) < MIN_CLUSTERS:
        return FEW_CLUSTERS
    y = study.outcomes[known]
    if any(
        _effective_rows(weights[y != bound]) < MIN_EVENTS for bound in study.response.family.bounds
    ):
        return FEW_EVENTS
    return CONSTANT_OUTCOME if y.min() == y.max() else ""


def fit_obstacle(group: Group) -> str:
    response = group.study.response.take(group.rows)
    if not response.family.binary:
        return ""
    squares = (response.y - response.family.mean(group.index)) ** 2
    mean = np.average(response.y, weights=response.weights)
    share = np.average(squares, weights=response.weights) / (mean * (1 - mean))
    errors = squares[response.weights > 0].sum()
    return SEPARATED if errors < MIN_ERRORS or share < MIN_ERROR_SHARE else ""


class Support:
    """Which corners a group's rows can speak for."""

    def __init__(self, group: Group) -> None:
        self.study, self.levels = group.study, group.study.levels
        self.rows = group.rows[~np.isnan(self.study.outcomes[group.rows])]
        self._reasons: dict[Setting, str] = {}
        self._unexplained: dict[int, Floats] = {}
        self._absent: dict[int, np.ndarray] = {}
        self._spaced, columns = self.study.tuning_values(self.rows, self.study.factors.all_linear)
        columns -= columns.sum(axis=1, keepdims=True) / max(len(self._spaced), 1)
        self._lines = columns
        self._inverse = np.linalg.inv(columns @ columns.T + np.eye(len(columns)))
        self._solved = self._inverse @ columns
        self._leverages = np.einsum("ij,ij->j", columns, self._solved)

    def reasons(self, corners: Sequence[Sequence[Setting]]) -> list[str]:
        # Sorted, so that a feature's settings come together and share one regression.
        for setting in sorted(set(chain(*corners)) - self._reasons.keys()):
            self._reasons[setting] = self._setting_obstacle(*setting)
        return [
            next(filter(None, (cell, *(self._reasons[setting] for setting in corner))), "")
            for cell, corner in zip(self._cell_obstacles(corners), corners, strict=True)
        ]

    def _cell_obstacles(self, corners: Sequence[Sequence[Setting]]) -> list[str]:
        study, rows, members = self.study, self.rows, [j for j, _, _ in corners[0]]
        for j in members:
            if study.factors.shapes[j].apart:
                rows = rows[~np.isnan(study.numbers[j][rows])]
        cells, wanted, count = np.zeros(len(rows), int), np.zeros(len(corners), int), 1
        for place, j in enumerate(members):
            if levels := self.levels[j]:
                cells = cells * levels + study.numbers[j][rows].astype(int)
                wanted = wanted * levels + [int(corner[place][1]) for corner in corners]
                count *= levels
        units = cells
        if study.clusters is not None:
            units = pd.unique(study.clusters[rows] * count + cells) % count
        small = np.bincount(units, minlength=count) < MIN_CELL
        y, pure = study.outcomes[rows], np.zeros(count, dtype=bool)
        for bound in study.response.family.bounds:
            pure |= np.bincount(cells, y != bound, count) == 0
        return [SMALL_CELL if small[cell] else PURE_CELL if pure[cell] else "" for cell in wanted]

    def _setting_obstacle(self, j: int, value: float, is_step: bool) -> str:
        if is_step and not value:
            return ""
        values = self.study.numbers[j][self._spaced]
        present = ~np.isnan(values)
        if present.sum() < MIN_CELL:
            return SMALL_CELL
        if self.levels[j] and self._absent_past_a_jump(j)[int(value)]:
            return NO_OVERLAP
        if not (is_step or self.levels[j]) and (reason := self._point_obstacle(j, value)):
            return reason
        shape, values = self.study.factors.shapes[j], values[present]
        place = int(value) if shape.straight > 1 else 0
        moved = shape.columns(values + value if is_step else np.array([value]), False)[place]
        line = shape.columns(values, False)[place]
        unexplained = self._unexplained_part(j)[place, present]
        seen = unexplained[values == value] if self.levels[j] else unexplained
        if not len(seen):
            return ""
        low, high = np.quantile(seen, SEEN) + SLACK * line.std() * np.array([-1, 1])
        if self.levels[j]:
            # Only rows less apt to have the level count: leaving a row out tilts the other way.
            low, high = (-np.inf, high) if moved[0] > line.mean() else (low, np.inf)
        after = unexplained + moved - line
        outside = float(np.mean((after < low) | (after > high)))
        if is_step:
            return STEP_TOO_FAR if outside > MOST_STEPPED_OUT else ""
        if not self.levels[j] and unexplained.var() < LEAST_UNEXPLAINED * line.var():
            return NO_OVERLAP
        if self.levels[j]:
            outside = max(outside, self._share_unlike(j, value))
        # What a few rows have seen is narrow by chance alone.
        allowance = 2 / len(seen) ** (1 if self.levels[j] else 0.5)
        return NO_OVERLAP if outside > MOST_SET_OUT + allowance else ""

    def _share_unlike(self, j: int, level: float) -> float:
        """The most rows that any one other feature puts beyond all those at this level."""
        seen = self._lines[:, self.study.numbers[j][self._spaced] == level]
        low, high = seen.min(axis=1, keepdims=True), seen.max(axis=1, keepdims=True)
        shares = ((self._lines < low) | (self._lines > high)).mean(axis=1)
        shares[self._own_lines(j)] = 0
        return shares.max()

    def _own_lines(self, j: int) -> Integers:
        return np.searchsorted(self.study.factors.all_linear, self.study.factors.linear(j))

    def _absent_past_a_jump(self, j: int) -> np.ndarray:
        """Which of a feature's levels some stretch between sharp jumps all but lacks."""
        if j not in self._absent:
            codes, levels = self.study.numbers[j][self._spaced], self.levels[j]
            self._absent[j] = np.zeros(levels, dtype=bool)
            for values, shape in zip(self.study.numbers, self.study.factors.shapes, strict=True):
                if cuts := sorted(jump.cut for jump in shape.jumps if not jump.width):
                    cells = np.searchsorted(cuts, values[self._spaced]) * levels + codes
                    known = cells[~np.isnan(values[self._spaced] + codes)].astype(int)
                    size = (len(cuts) + 1) * levels
                    counts = np.bincount(known, minlength=size).reshape(-1, levels)
                    shares = counts.sum(axis=1, keepdims=True) / max(len(known), 1)
                    due = (shares >= MOST_UNSEEN) & (shares * counts.sum(axis=0) >= MIN_EXPECTED)
                    self._absent[j] |= (due & (counts < MIN_NEARBY)).any(axis=0)
        return self._absent[j]

    def _point_obstacle(self, j: int, value: float) -> str:
        values = self.study.numbers[j][self.rows]
        nearby = np.count_nonzero(np.abs(values - value) <= np.nanstd(values) / 2)
        if min(np.sum(values <= value), np.sum(values >= value), nearby) < MIN_NEARBY:
            return OUT_OF_RANGE
        doubts = (jump.doubt for jump in self.study.factors.shapes[j].jumps)
        return AT_A_JUMP if any(low < value < high for low, high in doubts) else ""

    def _unexplained_part(self, j: int) -> Floats:
        """The residuals of a feature's lines on the other features', each row left out in turn."""
        if j not in self._unexplained:
            own = self._own_lines(j)
            residuals = np.linalg.solve(self._inverse[np.ix_(own, own)], self._solved[own])
            others = self._leverages - np.einsum("ij,ij->j", residuals, self._solved[own])
            self._unexplained = {j: residuals / (1 - others)}
        return self._unexplained[j]
