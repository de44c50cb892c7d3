"""What a statsmodels model predicts: its classes, and any transform on its formula's left."""

from collections.abc import Hashable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.adapters.estimators import in_trained_words
from pdpe_r.adapters.formulas import column_itself, columns_in, evaluate, frozen
from pdpe_r.adapters.regression_inputs import RegressionInputs
from pdpe_r.data.frames import plain
from pdpe_r.effects.predictor import LeftSide
from pdpe_r.errors import InputError

QUANTILES = np.linspace(0.1, 0.9, 9)


class RegressionOutcome:
    def __init__(self, inputs: RegressionInputs) -> None:
        self.inputs, self.model = inputs, inputs.model
        kinds = {base.__name__ for base in type(self.model).__mro__}
        self.has_many_classes = bool(kinds & {"MultinomialModel", "OrderedModel"})
        family = type(getattr(self.model, "family", None)).__name__
        self.is_binary = "BinaryModel" in kinds or family == "Binomial"

        given = self.model.data.orig_endog
        names = [str(name) for name in getattr(given, "columns", [self.model.endog_names])]
        # A formula codes a text outcome as a column for each level, named like `low[yes]`.
        is_coded = len(names) > 1 and all(name.endswith("]") for name in names)
        self.levels = [name[:-1].rpartition("[")[2] for name in names] if is_coded else []
        self.counts_trials = self.is_binary and len(names) == 2 and not is_coded
        self.code = names[0].rpartition("[")[0] if is_coded else names[0]
        if self.counts_trials:
            self.code = f"{names[0]} / ({names[0]} + {names[1]})"
        known = () if inputs.data is None else inputs.data.columns
        self.sources = columns_in(self.code, known) if len(known) else []
        self.column = column_itself(self.code, known) if len(known) else self.code

    @cached_property
    def classes(self) -> list[Any] | None:
        """In the order of the predicted columns. One column alone is the second's."""
        given = self.model.data.orig_endog
        if self.has_many_classes:
            if hasattr(self.model, "labels"):
                return self._typed(self.model.labels)
            return self._typed(self.levels or self.model._ynames_map.values(), np.unique(given))
        if not self.is_binary:
            return None
        # Of two coded columns, the model predicts the first.
        return self._typed(self.levels[::-1]) or [0, 1]

    def _typed(self, labels: Any, values: Any = ()) -> list[Any]:
        """Labels as the data has them, where statsmodels has made text of them."""
        if self.inputs.data is not None and self.column is not None:
            values = self.inputs.data[self.column].dropna().unique()
        own = {"True": True, "False": False} | {str(v): plain(v) for v in values}
        own |= {str(int(v)): v for v in own.values() if isinstance(v, float) and v.is_integer()}
        return [own.get(label, plain(label)) for label in labels]

    @cached_property
    def seen(self) -> pd.Series:
        """The outcome of the training rows, as the model saw it."""
        endog = np.asarray(self.model.endog)
        if self.classes and (self.has_many_classes or self.levels):
            endog = pd.Series(self.classes).to_numpy()[endog.astype(int)]
        return pd.Series(endog, name=self.column or self.code)

    def left_side(self) -> LeftSide | None:
        return LeftSide(self.code, self.as_seen) if self.column is None else None

    def renamed(self) -> list[Hashable] | None:
        """What the data call each class, if the left side only renames them: `low == "no"`."""
        rows = self.inputs.rows
        if self.column is not None or not self.classes or len(self.sources) != 1 or rows is None:
            return None
        pairs = set(zip(self.seen.tolist(), rows[self.sources[0]].tolist(), strict=True))
        return [dict(pairs)[label] for label in self.classes] if len(pairs) == 2 else None

    def as_seen(self, y: pd.Series, rows: pd.DataFrame) -> pd.Series:
        """y through the left side, unless it has been through it already."""
        trained = self.inputs.rows
        if self.column is not None or trained is None:
            return y
        if (own := self.inputs.own(rows)) is not None:
            forms = [self.seen, *(trained[column] for column in self.sources)]
            if any(np.array_equal(form.to_numpy()[own], y.to_numpy()) for form in forms):
                return self.seen.iloc[own].set_axis(y.index)
        absent = [column for column in self.sources if column not in rows.columns]
        raw = y.name if y.name in self.sources else (absent or self.sources)[0]
        if _distance(y, self.seen) < _distance(y, trained[raw]):
            return y
        code = frozen(self.code, lambda part: evaluate(part, self.inputs.data), self.inputs.data)
        with suppress(Exception):
            return pd.Series(np.asarray(evaluate(code, rows.assign(**{str(raw): y}))), y.index)
        raise InputError(f"The model predicts {self.code}. Pass y as that.")

    def endog(self, y: pd.Series, rows: pd.DataFrame) -> np.ndarray:
        """y as a model of arrays takes it."""
        y = self.as_seen(y, rows)
        if self.classes is None or (not self.has_many_classes and y.nunique() > 2):
            return y.to_numpy(dtype=float)
        codes = pd.Index(self.classes, dtype=object).get_indexer(in_trained_words(y, self.classes))
        if sorted(set(codes)) != list(range(len(self.classes))):
            raise InputError("y does not hold exactly the classes that the model was fitted to.")
        return codes


def _distance(y: pd.Series, other: pd.Series) -> float:
    """Between two distributions."""
    if not (types.is_numeric_dtype(y.dtype) and types.is_numeric_dtype(other.dtype)):
        return 0.0 if y.isin(other.unique()).all() else np.inf
    ours, theirs = (np.nanquantile(v.to_numpy(dtype=float), QUANTILES) for v in (y, other))
    return float(np.abs(ours - theirs).mean())
