"""A table with its features, outcome, weights, clusters and subgroups, read once."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.family import Censored, Count, Family
from pdpe_r.data.features import Feature, FeatureSet, check_names
from pdpe_r.data.follow_up import EVENT, FollowUp, read_times
from pdpe_r.data.frames import as_column
from pdpe_r.data.labels import in_order, label_text
from pdpe_r.data.limits import MAX_LEVELS, check_limit
from pdpe_r.data.stacked import STACK_COLUMNS, read_copies, rows_of_copies
from pdpe_r.errors import InputError

MISSING_GROUP = "(missing)"
OPTIONAL_VECTORS = ("times", "observed", "endings", "augmented", "exposure", "copies")


@dataclass(frozen=True, eq=False)
class Subgroups:
    name: str
    labels: tuple[Hashable, ...]
    # Each row's position in `labels`.
    codes: Integers

    @property
    def rows(self) -> list[Integers]:
        return [np.flatnonzero(self.codes == code) for code in range(len(self.labels))]


@dataclass(frozen=True, eq=False)
class Sample:
    frame: pd.DataFrame
    features: tuple[Feature, ...]
    # Columns that are never moved, each with the reason.
    excluded: dict[Hashable, str]
    family: Family
    # The outcome as the user gave it and as numbers. Both are empty where there is none.
    labels: pd.Series
    y: Floats
    weights: Floats
    weighted: bool
    # Each row's cluster, numbered from 0.
    clusters: Integers | None
    by: Subgroups | None
    # A censored outcome's follow-up times, and the inverse of each row's chance of being
    # followed until its outcome is known: 0 where it was not.
    times: Floats | None = None
    observed: Floats | None = None
    # How each row's follow-up ended, and what stands in for y once censoring has been modelled.
    endings: Integers | None = None
    augmented: Floats | None = None
    # A count's person-time.
    exposure: Floats | None = None
    # In a stack of imputed tables, each row's table and its place in that table.
    copies: Integers | None = None
    # By feature, the rows whose NaN stands for a doubtful value and not for a gap.
    set_apart: Mapping[Hashable, np.ndarray] = field(default_factory=dict)
    # What happened to the table on its way here.
    account: Any = None

    @classmethod
    def read(
        cls,
        frame: pd.DataFrame,
        found: FeatureSet,
        y: Any = None,
        family: Family | None = None,
        *,
        weights: Any = None,
        cluster: Any = None,
        by: Any = None,
        time: Any = None,
    ) -> Self:
        """`weights`, `cluster`, `by` and `time` are each a column's name or a value a row."""
        family = family or Family("")
        labels = pd.Series(dtype=float) if y is None else as_column(y, frame, "y")
        if (copies := read_copies(frame)) is not None:
            features = tuple(f for f in found.features if f.name not in STACK_COLUMNS)
            stacking = {name: "numbers the imputations" for name in STACK_COLUMNS if name in frame}
            found = FeatureSet(features, found.excluded | stacking)
        sample = cls(
            *(frame, found.features, found.excluded, family, labels, family.numbers(labels)),
            weights=read_weights(weights, frame),
            weighted=weights is not None,
            clusters=None if cluster is None else _read_clusters(cluster, frame),
            by=None if by is None else _read_subgroups(by, frame),
            copies=copies,
        )
        if y is None:
            return sample
        if time is not None:
            sample = sample._timed(column_or_values(time, frame, "time"))
        return replace(sample, labels=family.coded(labels, sample.y))

    def _timed(self, column: pd.Series) -> Self:
        if isinstance(self.family, Count):
            return replace(self, exposure=read_times(column, may_be_zero=False))
        assert isinstance(self.family, Censored)
        times = read_times(column, may_be_zero=True)
        sample = replace(self, times=times, endings=self.family.endings(self.labels))
        follow_up = sample.follow_up
        follow_up.check_events()
        y = follow_up.ended_by(EVENT).astype(float)
        return replace(sample, y=y, observed=follow_up.plain_weights())

    @property
    def follow_up(self) -> FollowUp:
        assert isinstance(self.family, Censored)
        assert self.times is not None and self.endings is not None
        return FollowUp(self.times, self.endings, self.family.horizon)

    @property
    def response(self) -> Floats:
        """y, or for a censored outcome a value in every row whose expectation is the risk."""
        if self.augmented is not None:
            return self.augmented
        return self.y if self.observed is None else self.y * self.observed

    def gaps(self) -> dict[Hashable, np.ndarray]:
        """For each feature that lacks values, the rows that lack one and are not set apart."""
        incomplete = set(self.frame.columns[self.frame.isna().to_numpy().any(axis=0)])
        missing = {
            f.name: np.isnan(f.numbers(self.frame)) & ~self.set_apart.get(f.name, np.False_)
            for f in self.features
            if incomplete.intersection(f.columns)
        }
        return {name: rows for name, rows in missing.items() if rows.any()}

    def complete_rows(self) -> Integers:
        return np.flatnonzero(sum(self.gaps().values(), np.zeros(len(self.frame))) == 0)

    def unstacked(self) -> Iterator[Self]:
        """Each table of a stack of imputations, or else the sample itself."""
        if self.copies is None:
            return iter([self])
        return (replace(self.take(rows), copies=None) for rows in rows_of_copies(self.copies))

    @property
    def has_outcome(self) -> bool:
        return len(self.y) > 0

    @property
    def fitting_weights(self) -> Floats:
        """How much each row's outcome counts, with a mean of 1."""
        weights = self.weights if self.observed is None else self.weights * self.observed
        return weights / weights.mean()

    @property
    def cluster_count(self) -> int | None:
        return None if self.clusters is None else int(self.clusters.max()) + 1

    def take(self, rows: Integers) -> Self:
        """Some rows, in that order. Features keep the whole table's steps and levels."""
        clusters = self.clusters
        optional = {name: getattr(self, name) for name in OPTIONAL_VECTORS}
        taken: dict[str, Any] = {name: v[rows] for name, v in optional.items() if v is not None}
        return replace(
            self,
            frame=self.frame.iloc[rows],
            labels=self.labels.iloc[rows],
            y=self.y[rows],
            weights=self.weights[rows],
            clusters=clusters if clusters is None else pd.factorize(clusters[rows], sort=True)[0],
            by=self.by and replace(self.by, codes=self.by.codes[rows]),
            set_apart={name: apart[rows] for name, apart in self.set_apart.items()},
            **taken,
        )


def column_or_values(given: Any, frame: pd.DataFrame, option: str) -> pd.Series:
    if np.ndim(given) == 0:
        check_names([given], frame.columns, option)
        return frame[given]
    return as_column(given, frame, option)


def read_weights(given: Any, frame: pd.DataFrame) -> Floats:
    if given is None:
        return np.ones(len(frame))
    column = pd.to_numeric(column_or_values(given, frame, "weights"), errors="coerce")
    weights = column.to_numpy(dtype=float, na_value=np.nan)
    if bad := np.count_nonzero(~np.isfinite(weights) | (weights < 0)):
        raise InputError(f"weights must be numbers of 0 or more, but {bad} of them are not.")
    if not weights.any():
        raise InputError("Every weight is 0.")
    return weights / weights.max()


def kish_count(weights: Floats) -> float:
    """The number of equally weighted rows that would be worth as much."""
    return float(weights.sum() ** 2 / (weights @ weights or 1))


def effective_rows(weights: Floats) -> int:
    return round(kish_count(weights))


def _read_subgroups(given: Any, frame: pd.DataFrame) -> Subgroups:
    column = column_or_values(given, frame, "by")
    codes, distinct = pd.factorize(column)
    check_limit(len(distinct), MAX_LEVELS, "subgroups", "Group the values first.")
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    ordered = list(distinct.sort_values()) if is_categorical else in_order(distinct)
    labels = [label if isinstance(label, int | float) else label_text(label) for label in ordered]
    # A missing value has the code -1, and so takes the last position.
    positions = np.array([*map(ordered.index, distinct), len(ordered)])
    name = "group" if column.name is None else str(column.name)
    return Subgroups(name, (*labels, *[MISSING_GROUP] * column.hasnans), positions[codes])


def _read_clusters(given: Any, frame: pd.DataFrame) -> Integers:
    codes, distinct = pd.factorize(column_or_values(given, frame, "cluster"))
    if missing := np.count_nonzero(codes < 0):
        raise InputError(f"cluster is missing in {missing} row(s).")
    if len(distinct) < 2:
        raise InputError("cluster has one value; resampling needs several clusters.")
    return codes
