"""An R model as a plain description and plain callables, from rpy2 or from reticulate.

The R side is `r_scripts/pdpe/R/model-*.R`. Nothing here imports rpy2.
"""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.arrays import Floats
from pdpe_r.data.frames import as_column, as_frame, plain, select_columns
from pdpe_r.data.labels import choose_positive, conventional_positive
from pdpe_r.effects.predictor import HeadCounts, LeftSide, Predictor, TrainingRows
from pdpe_r.errors import InputError
from pdpe_r.r.linear import INVERSE_LINKS, LinearTerms
from pdpe_r.runtime.dialect import option

HELD = {
    "groups": "the model's groups",
    "offsets": "an offset",
    "passive": "not used by the model",
}


@dataclass(frozen=True)
class _Classes:
    positive: Hashable | None
    # Its place among the model's classes, counted from 1.
    number: int | None = None
    # What y calls the model's classes, if it has other names for them, and y's own name.
    renamed: Mapping[Hashable, Hashable] = field(default_factory=dict)
    name: Hashable | None = None

    def relabel(self, y: pd.Series) -> pd.Series:
        """The model's own outcome, under the labels by which `positive` names a class."""
        own = {label: _python_label(label) for label in y.unique()}
        labels = y.map({label: self.renamed.get(own[label], own[label]) for label in own})
        return labels.rename(self.name) if self.renamed else labels


@dataclass(frozen=True, eq=False)
class BridgedModel:
    """Each callable is the R function of the same name, bound to what `prepare_model` gave."""

    description: Mapping[str, Any]
    predict_model: Callable[[pd.DataFrame, int | None], Any]
    # Unlike its R function, this returns the new model ready to be explained.
    refit_model: Callable[[pd.DataFrame, pd.DataFrame, list[str], int], Any]
    transform_outcome: Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]
    model_training: Callable[[], Mapping[str, Any]]
    model_fitted: Callable[[int | None], Any]
    model_design: Callable[[pd.DataFrame], pd.DataFrame]
    model_counts: Callable[[pd.DataFrame, pd.DataFrame | None], pd.DataFrame | None]
    model_follow_up: Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame | None]
    linear_rest: Callable[[pd.DataFrame], Any]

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
        """R was told the horizon when it prepared the model."""
        self._check()
        by_function = self.one("by_function")
        columns = None if by_function else self._labels("columns", frame)
        select_columns(frame.head(0), columns or ())
        classes = self.classes(frame, positive, y)
        note = f" ({self.one('note')})" if self.one("note") and not by_function else ""
        is_transformed = self.one("transformed") and not classes.renamed
        has_training = self.one("has_training") and not by_function
        return Predictor(
            partial(self._predict, columns, classes.number, self._linear(frame)),
            f"an R model of class {self.one('class')}{note}",
            self._output(classes),
            classes.positive,
            columns,
            categorical=tuple(c for c in self._labels("factors", frame) if c in frame.columns),
            single_precision=bool(self.one("single_precision")),
            training=cache(partial(self._training, classes, frame.columns))
            if has_training
            else None,
            left_side=LeftSide(self.one("outcome"), self._as_modelled) if is_transformed else None,
            weights=self._of_design("weights"),
            clusters=self._of_design("cluster"),
            exposure=self._of_design("exposure"),
            held=self._held(frame),
            levels={} if by_function else self._levels(frame),
            terms=self._by_column("terms", frame),
            drops_incomplete=bool(self.one("drops_incomplete")) and not by_function,
            horizon=self.one("horizon"),
            head_counts=self._head_counts if self.one("most_people") else None,
            follow_up=self._follow_up if self.one("survival") else None,
            remarks=(_own_weights(),) if self.one("has_other_weights") else (),
        )

    def _check(self) -> None:
        if self.one("gives_link"):
            way_out = (
                f"pass {option('horizon')} for the risk by that time"
                if self.one("survival")
                else f"for effects on log-odds pass {option('scale', 'log-odds')}"
            )
            raise InputError(
                "The predict function returns the model's link, such as log-odds, and not its "
                f"outcome. This class of model needs no {option('predict')}: leave it out, and "
                f"{way_out}."
            )
        if self.one("survival") and not self.one("by_function") and self.one("horizon") is None:
            raise InputError(
                "A survival model is explained as the risk of the event by a given time. Pass "
                f"{option('horizon')}, in the units of its follow-up."
            )

    def _labels(self, key: str, frame: pd.DataFrame) -> tuple[Hashable, ...]:
        """R knows every column by text, and the frame may not."""
        label_of = {str(label): label for label in frame.columns}
        return tuple(label_of.get(name, name) for name in self.all_of(key))

    def _held(self, frame: pd.DataFrame) -> dict[Hashable, str]:
        held = {c: reason for key, reason in HELD.items() for c in self._labels(key, frame)}
        # From R a date comes as a number of days, which can move.
        dates = (c for c in self._labels("dates", frame) if c in frame.columns)
        held |= {c: "a date" for c in dates if not types.is_numeric_dtype(frame[c])}
        return {column: reason for column, reason in held.items() if column in frame.columns}

    def _by_column(self, key: str, frame: pd.DataFrame) -> dict[Hashable, list[str]]:
        found: dict[Hashable, list[str]] = {}
        for column, text in zip(self._labels(f"{key}_of", frame), self.all_of(key), strict=True):
            found.setdefault(column, []).append(text)
        return found

    def _levels(self, frame: pd.DataFrame) -> dict[Hashable, list[Hashable]]:
        """R matches levels as text, so a code is known both as text and as a number."""
        return {
            column: list(dict.fromkeys([*map(_python_label, texts), *texts]))
            for column, texts in self._by_column("levels", frame).items()
        }

    def _of_design(self, name: str) -> Callable[[pd.DataFrame], Any] | None:
        if name not in self.all_of("design"):
            return None
        return lambda rows: self.model_design(rows)[name].set_axis(rows.index)

    def _head_counts(self, frame: pd.DataFrame, y: pd.Series | None) -> HeadCounts | None:
        found = self.model_counts(frame, None if y is None else _outcome_table(y))
        if found is None:
            return None
        return HeadCounts(
            found["people"].to_numpy(dtype=float),
            found["events"].rename(self.one("event")) if "events" in found else None,
            self._labels("count_columns", frame),
            bool(self.one("are_independent")),
            self.one("most_people"),
        )

    def _follow_up(self, frame: pd.DataFrame, y: pd.Series) -> tuple[pd.Series, pd.Series] | None:
        if (found := self.model_follow_up(frame, _outcome_table(y))) is None:
            return None
        found = found.set_axis(frame.index)
        return found["event"].rename(self.one("outcome")), found["time"]

    def _output(self, classes: _Classes) -> Literal["probability", "value", "unknown"]:
        if self.one("by_function"):
            return "unknown"
        if self.one("probabilities"):
            return "probability"
        return "value" if classes.number is None else "unknown"

    def _training(self, classes: _Classes, columns: pd.Index) -> TrainingRows:
        tables = self.model_training()
        rows = tables["data"].rename(columns={str(label): label for label in columns})
        # A survival model's table is its time and then its event.
        y = None if tables["y"] is None else tables["y"].iloc[:, -1]
        if y is not None and self.one("survival"):
            y = y.rename(self.one("outcome"))
        elif y is not None and (classes.renamed or isinstance(y.dtype, pd.CategoricalDtype)):
            y = classes.relabel(y)
            # A binomial model may pool several levels into a class that y has no name for.
            y = y if (y == classes.positive).any() else None
        fitted = self.model_fitted(classes.number)
        return TrainingRows(rows, y, None if fitted is None else np.asarray(fitted, dtype=float))

    def classes(self, frame: pd.DataFrame, positive: Hashable | None, y: Any) -> _Classes:
        own = [_python_label(text) for text in self.all_of("classes")]
        if not own:
            return _Classes(positive)
        wanted = _python_label(positive)
        if y is None or not self.one("transformed"):
            renamed = {}
        else:
            renamed = self._raw_labels(own, frame, as_column(y, frame, "y"))
        labels = [renamed.get(label, label) for label in own]
        if wanted is None and conventional_positive(labels) is None:
            # The formula itself may have named a class.
            wanted = conventional_positive(own)
        if wanted not in labels:
            wanted = renamed.get(wanted, wanted)
        chosen = choose_positive(labels, wanted)
        return _Classes(chosen, labels.index(chosen) + 1, renamed, getattr(y, "name", None))

    def _raw_labels(
        self, classes: Sequence[Hashable], frame: pd.DataFrame, y: pd.Series
    ) -> dict[Hashable, Hashable]:
        """What y calls each class, where the left side only renames them, as `low == "no"` does."""
        known = y.notna().to_numpy()
        if y.nunique() != len(classes):
            return {}
        seen = self._as_modelled(y[known], frame[known])
        pairs = set(zip(seen.tolist(), y[known].tolist(), strict=True))
        raw = {_python_label(own): plain(given) for own, given in pairs}
        is_one_to_one = len(pairs) == len(classes) and raw.keys() == set(classes)
        return raw if is_one_to_one and any(own != raw[own] for own in raw) else {}

    def _as_modelled(self, y: pd.Series, frame: pd.DataFrame) -> pd.Series:
        return self.transform_outcome(_outcome_table(y), frame).iloc[:, 0].set_axis(y.index)

    def _linear(self, frame: pd.DataFrame) -> LinearTerms | None:
        if self.one("linear_link") not in INVERSE_LINKS:
            return None
        return LinearTerms.unpack(
            self._labels("linear_columns", frame),
            self.all_of("linear_orders"),
            self.all_of("linear_values"),
            self._by_column("levels", frame),
            self.one("linear_link"),
            self._labels("linear_rest", frame),
            self.linear_rest,
        )

    def _predict(
        self,
        columns: tuple | None,
        number: int | None,
        linear: LinearTerms | None,
        rows: pd.DataFrame,
    ) -> Floats:
        data = rows if columns is None else select_columns(rows, columns)
        if linear and (values := linear.predict(data)) is not None:
            return 1 - values if number == 1 else values
        return np.atleast_1d(np.asarray(self.predict_model(data, number), dtype=float))

    @property
    def refit_obstacle(self) -> str | None:
        return self.one("refit_obstacle")

    @property
    def can_refit(self) -> bool:
        return self.refit_obstacle is None

    def refit(self, X: Any, y: Any, seed: int = 0) -> Any:
        """The same model on other rows. Terms whose columns X lacks are dropped, and columns
        named as products of two others ("a:b") are added."""
        frame = as_frame(X)
        names = [str(label) for label in frame.columns]
        products = [name for name in names if _is_product(name, set(names))]
        outcome = _outcome_table(as_column(y, frame, "y"))
        return self.refit_model(frame, outcome, products, seed % 2**31)


def _own_weights() -> str:
    return (
        "The model's own weights shape its fit and refits, and are not read as counts of people. "
        f"Only those passed as {option('weights')} enter the averages and the tests."
    )


def _outcome_table(y: pd.Series) -> pd.DataFrame:
    return y.to_frame(".y" if y.name is None else str(y.name))


def _python_label(text: Hashable) -> Hashable:
    """R names every class by text. Truth values and whole numbers get their own types back."""
    if not isinstance(text, str):
        return text
    if text in ("FALSE", "TRUE"):
        return text == "TRUE"
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]*", text) else text


def _is_product(name: str, columns: set[str]) -> bool:
    """Either side of the colon is a column, or one of its levels as "race=black"."""

    def is_factor(text: str) -> bool:
        return text in columns or any(text.startswith(f"{c}=") for c in columns - {name})

    colons = (match.start() for match in re.finditer(":", name))
    return any(is_factor(name[:at]) and is_factor(name[at + 1 :]) for at in colons)
