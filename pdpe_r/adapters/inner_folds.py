"""Keeping the copies of a resampled row on one side of a model's own validation.

A row that is validated against its own copy rewards overfitting, so the refit would choose more
complex settings than the model did. The copies of a row are adjacent in a resample.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from pdpe_r.arrays import Integers
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

# In place of leaving out one row at a time, whose copies would stay in.
RIDGE_FOLDS = 10


@dataclass(frozen=True, eq=False)
class WholeRows:
    """A splitter that splits the distinct rows as `folds` would, and sends copies along."""

    folds: Any
    for_classes: bool
    resampled: bool
    clusters: Integers | None

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(list(self.split(X, y))) if X is not None else self._splitter(y).get_n_splits()

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Any, Any]]:
        count = np.shape(X)[0]
        is_first = _starts_of_runs(X, y) if self.resampled else np.ones(count, dtype=bool)
        first, row = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        labels = None if y is None else np.asarray(y)[first]
        if _needs_groups(self.folds):
            if self.clusters is None or len(self.clusters) != count:
                raise InputError(
                    f"The model tunes itself by {type(self.folds).__name__}, which needs each "
                    f"row's group. Pass them as {option('cluster')}."
                )
            groups = self.clusters[first]
        for train, test in self._splitter(labels).split(first, labels, groups):
            yield np.flatnonzero(np.isin(row, train)), np.flatnonzero(np.isin(row, test))

    def _splitter(self, y: Any) -> Any:
        from sklearn.model_selection import check_cv

        return check_cv(self.folds, y, classifier=self.for_classes)


def _needs_groups(folds: Any) -> bool:
    return "Group" in type(folds).__name__


def _starts_of_runs(X: Any, y: Any) -> np.ndarray:
    """Told from the values, since a splitter deep in a model sees only some transformed rows."""
    if issparse(X):
        X = X @ np.random.default_rng(0).normal(size=X.shape[1])
    table = pd.DataFrame(X).reset_index(drop=True)
    if y is not None:
        table = pd.concat([table, pd.DataFrame(y).reset_index(drop=True)], axis=1)
    hashes = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return np.r_[True, hashes[1:] != hashes[:-1]]


def whole_row_folds(model: Any, resampled: bool, clusters: Integers | None) -> dict[str, Any]:
    """The settings that replace each `cv` in an unfitted model, where one needs it."""
    from sklearn.base import is_classifier

    settings, changed = model.get_params(), {}
    for name, folds in settings.items():
        path, _, key = name.rpartition("__")
        if key != "cv" or isinstance(folds, str | float) or not (resampled or _needs_groups(folds)):
            continue
        if isinstance(folds, Iterable) or hasattr(folds, "test_fold"):
            raise InputError(
                f"The model's {name} lists its rows, which a resample does not keep. Use a "
                f"splitter such as KFold or GroupKFold, or pass {option('fit')}."
            )
        owner = settings[path] if path else model
        if getattr(owner, "_parameter_constraints", {}).get("cv", ["cv_object"])[0] != "cv_object":
            continue
        if folds is None and type(owner).__name__.startswith("Ridge"):
            folds = RIDGE_FOLDS
        changed[name] = WholeRows(folds, is_classifier(owner), resampled, clusters)
    return changed
