"""An R model as a plain description and plain callables, from rpy2 or from reticulate.

The R side is `r_scripts/pdpe/R/model-*.R`. Nothing here imports rpy2.
"""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.frames import as_column, as_frame, plain, select_columns
from pdpe_r.data.labels import choose_positive, conventional_positive
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError


@dataclass(frozen=True, eq=False)
class BridgedModel:
    """Each callable is the R function of the same name, bound to what `prepare_model` gave."""

    description: Mapping[str, Any]
    predict_model: Callable[[pd.DataFrame, int | None], Any]
    # Unlike its R function, this returns the new model ready to be explained.
    refit_model: Callable[[pd.DataFrame, pd.DataFrame, list[str], int], Any]
    transform_outcome: Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]
    model_training: Callable[[], Mapping[str, pd.DataFrame | None]]
    model_fitted: Callable[[int | None], Any]
    model_design: Callable[[pd.DataFrame], pd.DataFrame]

    is_r_model = True

    def all_of(self, key: str) -> list[Any]:
        """R has no scalars, and each bridge has its own idea of a vector with one element."""
        value = self.description.get(key)
        return [] if value is None else np.atleast_1d(value).tolist()

    def one(self, key: str) -> Any:
        return next(iter(self.all_of(key)), None)

    def as_predictor(
        self,
        frame: pd.DataFrame,
        positive: Hashable | None = None,
        *,
        y: Any = None,
        horizon: float | None = None,
    ) -> Predictor:
        if self.one("gives_link"):
            raise InputError(
                "The predict function returns the model's link, such as log-odds, and not its "
                "outcome. Leave `predict` out: this class of model needs none. For effects on "
                "log-odds, pass scale='log-odds'."
            )
        if self.one("survival") and not self.one("by_function") and self.one("horizon") is None:
            raise InputError(
                "A survival model is explained as the risk of the event by a given time. Pass "
                "`horizon`, in the units of its follow-up."
            )
        label_of = {str(label): label for label in frame.columns}

        def labels(key: str) -> tuple[Hashable, ...]:
            return tuple(label_of.get(name, name) for name in self.all_of(key))

        columns = None if self.one("by_function") else labels("columns")
        select_columns(frame.head(0), columns or ())
        positive, number = self.choose_class(frame, positive, y)
        note = f" ({self.one('note')})" if columns and self.one("note") else ""
        return Predictor(
            partial(self._predict, columns, number),
            f"an R model of class {self.one('class')}{note}",
            self._output(number),
            positive,
            columns,
            categorical=tuple(label for label in labels("factors") if label in frame.columns),
            single_precision=bool(self.one("single_precision")),
        )

    def _output(self, number: int | None) -> Literal["probability", "value", "unknown"]:
        if self.one("by_function"):
            return "unknown"
        if self.one("probabilities"):
            return "probability"
        return "value" if number is None else "unknown"

    def choose_class(
        self, frame: pd.DataFrame, positive: Hashable | None, y: Any
    ) -> tuple[Hashable | None, int | None]:
        """The positive class, and its place among the model's classes, counted from 1."""
        classes = [_python_label(text) for text in self.all_of("classes")]
        if not classes:
            return positive, None
        wanted = _python_label(positive) if isinstance(positive, str) else positive
        if raw := self._raw_labels(classes, frame, y):
            if wanted is None and conventional_positive(raw) is None:
                # The formula itself has named a class.
                wanted = conventional_positive(classes)
            if wanted in classes and wanted not in raw:
                wanted = raw[classes.index(wanted)]
            classes = raw
        chosen = choose_positive(classes, wanted)
        return chosen, classes.index(chosen) + 1

    def _raw_labels(
        self, classes: Sequence[Hashable], frame: pd.DataFrame, y: Any
    ) -> list[Hashable] | None:
        """What y calls each class, where the left side only renames them, as `low == "no"` does."""
        if y is None or not self.one("transformed"):
            return None
        given = as_column(y, frame, "y").dropna()
        if given.nunique() != len(classes):
            return None
        seen = self._as_modelled(frame.loc[as_column(y, frame, "y").notna()], given)
        pairs = set(zip(seen.tolist(), given.tolist(), strict=True))
        raw = {_python_label(k) if isinstance(k, str) else k: plain(v) for k, v in pairs}
        if len(pairs) != len(classes) or raw.keys() != set(classes):
            return None
        return [raw[label] for label in classes]

    def _as_modelled(self, frame: pd.DataFrame, y: pd.Series) -> pd.Series:
        table = self.transform_outcome(_outcome_table(y), frame)
        return table.iloc[:, 0].set_axis(y.index)

    def _predict(self, columns: tuple | None, number: int | None, rows: pd.DataFrame) -> Floats:
        data = rows if columns is None else select_columns(rows, columns)
        return np.atleast_1d(np.asarray(self.predict_model(data, number), dtype=float))

    @property
    def can_refit(self) -> bool:
        return self.one("refit_obstacle") is None

    def refit(self, X: Any, y: Any, seed: int = 0) -> Any:
        """The same model on other rows. Terms whose columns X lacks are dropped, and columns
        named as products of two others ("a:b") are added."""
        frame = as_frame(X)
        names = [str(label) for label in frame.columns]
        products = [name for name in names if _is_product(name, set(names))]
        outcome = _outcome_table(as_column(y, frame, "y"))
        return self.refit_model(frame, outcome, products, seed % 2**31)


def _outcome_table(y: pd.Series) -> pd.DataFrame:
    return y.to_frame(".y" if y.name is None else str(y.name))


def _python_label(text: str) -> Hashable:
    """R names every class by text. Truth values and whole numbers get their own types back."""
    if text in ("FALSE", "TRUE"):
        return text == "TRUE"
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]*", text) else text


def _is_product(name: str, columns: set[str]) -> bool:
    colons = (match.start() for match in re.finditer(":", name))
    return any(name[:at] in columns and name[at + 1 :] in columns for at in colons)
