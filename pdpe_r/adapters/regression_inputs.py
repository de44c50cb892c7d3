"""What a statsmodels model was fitted to: its rows, and the way from a table to its matrix."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.columns import Feed, constant_column, feed_for
from pdpe_r.adapters.formulas import factors_of, formula_feed, frozen_matrix
from pdpe_r.arrays import Integers
from pdpe_r.errors import InputError

# The column in which training rows carry their own number through a resampling.
ROW = "(training row)"


class RegressionInputs:
    def __init__(self, results: Any, frame: pd.DataFrame) -> None:
        self.model = model = results.model
        self.labels = frame.columns
        spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
        data = getattr(model.data, "frame", None)
        data = data.to_pandas() if hasattr(data, "to_pandas") else data  # type: ignore[union-attr]
        self.data = None if data is None else pd.DataFrame(data)
        if hasattr(model, "smoother"):
            self.feed = self._smooth_feed(frame)
        elif spec is not None:
            self.feed = self._formula_feed(spec, frame)
        else:
            self.feed = _matrix_feed(results, frame)

    def _formula_feed(self, spec: Any, frame: pd.DataFrame) -> Feed:
        data = frame if self.data is None else self.data
        # Without its data, nothing can be frozen, and X's own statistics must not stand in.
        matrix = frozen_matrix(spec, data if self.data is not None else pd.DataFrame())
        return formula_feed(factors_of(spec), data, matrix)

    def _smooth_feed(self, frame: pd.DataFrame) -> Feed:
        smoother = self.model.smoother
        spec = getattr(self.model, "model_spec_linear", None)
        spec = spec or getattr(self.model, "design_info_linear", None)
        if spec is None:
            raise InputError("Fit a GLMGam with from_formula, or pass a function of its predict.")
        linear, smooth = self._formula_feed(spec, frame), list(smoother.variable_names)
        return replace(
            linear,
            columns=tuple(dict.fromkeys([*(linear.columns or ()), *smooth])),
            select=lambda rows: np.hstack(
                [linear.select(rows), smoother.transform(rows[smooth].to_numpy(dtype=float))]
            ),
        )

    @cached_property
    def rows(self) -> pd.DataFrame | None:
        """None after `remove_data`."""
        if (exog := self.model.exog) is None:
            return None
        if self.data is not None:
            if len(self.data) == len(exog):
                return self.data
            kept = np.delete(np.arange(len(self.data)), self.model.data.missing_row_idx)
            return self.data.iloc[kept]
        columns = list(self.feed.columns or self.labels)
        if len(columns) < exog.shape[1]:
            exog = np.delete(exog, constant_column(self.model) or 0, axis=1)
        return pd.DataFrame(exog, self.model.data.row_labels, columns)

    def column_like(self, values: Any) -> Hashable | None:
        """The column of the training data that an argument such as `strata` was taken from."""
        columns = () if self.rows is None else self.rows.items()
        return next((c for c, own in columns if np.array_equal(own.to_numpy(), values)), None)

    def own(self, rows: pd.DataFrame) -> Integers | None:
        """Where some rows stand among those of training, if they do."""
        if ROW in rows.columns:
            return rows[ROW].to_numpy()
        if (trained := self.rows) is None:
            return None
        guesses = [np.arange(len(rows))] * (len(rows) == len(trained))
        if trained.index.is_unique and rows.index.isin(trained.index).all():
            guesses.insert(0, trained.index.get_indexer(rows.index))
        matrix = self.feed.select(rows) if guesses else np.empty(0)
        same = (at for at in guesses if np.allclose(matrix, self.model.exog[at], 1e-6, 1e-9))
        return next(same, None)

    def of_rows(self, values: Any, what: str, rows: pd.DataFrame) -> np.ndarray:
        if (own := self.own(rows)) is None:
            if (column := self.column_like(values)) in rows.columns:
                return rows[column].to_numpy()
            raise InputError(
                f"The model has {what} for its own training rows alone, and these are other rows."
            )
        return np.asarray(values)[own]


def _matrix_feed(results: Any, frame: pd.DataFrame) -> Feed:
    """Put back the model's constant, if X comes without it."""
    exog, constant = results.model.data.orig_exog, constant_column(results.model)
    width = len(results.params) if exog is None else np.size(exog) // len(exog)
    by_name = isinstance(exog, pd.DataFrame)
    add_constant = constant is not None and (by_name or frame.shape[1] == width - 1)
    feed = feed_for(results, frame, width - add_constant)

    def matrix(rows: pd.DataFrame) -> np.ndarray:
        values = np.asarray(
            feed.select(rows.drop(columns=ROW) if ROW in rows else rows), dtype=float
        )
        return np.insert(values, constant or 0, 1.0, axis=1) if add_constant else values

    return Feed(feed.columns, matrix)
