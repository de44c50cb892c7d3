"""A table with its features, outcome, weights, clusters and subgroups, read once."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.family import Family
from pdpe_r.data.features import Feature, FeatureSet, check_names
from pdpe_r.data.frames import as_column
from pdpe_r.data.labels import in_order, label_text
from pdpe_r.data.limits import MAX_LEVELS, check_limit
from pdpe_r.errors import InputError

MISSING_GROUP = "(missing)"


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
    # A count's person-time.
    exposure: Floats | None = None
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
    ) -> Self:
        """`weights`, `cluster` and `by` are each a column's name or a value a row."""
        family = family or Family("")
        labels = pd.Series(dtype=float) if y is None else as_column(y, frame, "y")
        return cls(
            *(frame, found.features, found.excluded, family, labels, family.numbers(labels)),
            weights=read_weights(weights, frame),
            weighted=weights is not None,
            clusters=None if cluster is None else _read_clusters(cluster, frame),
            by=None if by is None else _read_subgroups(by, frame),
        )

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
        optional = {"times": self.times, "observed": self.observed, "exposure": self.exposure}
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


def _read_subgroups(given: Any, frame: pd.DataFrame) -> Subgroups:
    column = column_or_values(given, frame, "by")
    codes, distinct = pd.factorize(column)
    check_limit(len(distinct), MAX_LEVELS, "subgroups", "Group the values first, as with pd.cut.")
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
