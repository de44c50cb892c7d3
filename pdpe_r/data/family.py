"""The kinds of outcome, each with its link, noise and words, and how labels decide the kind."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.special import expit, logit

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.counts import is_plain_count
from pdpe_r.data.events import Labels, read_events
from pdpe_r.data.follow_up import CENSORED, COMPETING, EVENT
from pdpe_r.data.frames import quoted
from pdpe_r.data.labels import choose_positive, find_label, in_order, label_text
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option, spelled

KINDS = ("binary", "continuous", "count", "censored")
# The class of all the rest, where several are merged into the positive one.
REST = "other"
# Beside a time, fewer distinct whole numbers may be the causes of an event.
MIN_TIMED_COUNTS = 6


@dataclass(frozen=True)
class Family:
    """A continuous outcome, and the base of the others. Every link is the canonical one."""

    name: str
    classes: tuple[Hashable, ...] = ()
    # The class that counts as 1; every other counts as 0.
    positive: Hashable | None = None
    # Where several of the user's classes count as 1, these are they, and `positive` names them.
    merged: tuple[Hashable, ...] = ()

    binary: ClassVar[bool] = False
    regression: ClassVar[str] = "linear regression"
    # The scale on which features that do not interact add up, that of effects, and its range.
    link_scale: ClassVar[str] = "the outcome's own scale"
    effect_scale: ClassVar[str] = link_scale
    bounds: ClassVar[tuple[float, float]] = (-np.inf, np.inf)

    @property
    def quantity(self) -> str:
        """What effects are changes in."""
        return self.name

    def numbers(self, labels: pd.Series) -> Floats:
        return labels.to_numpy(dtype=float)

    def coded(self, labels: pd.Series, y: Floats) -> pd.Series:
        """The labels that a model is to be fitted to."""
        return labels

    def link(self, mean: Floats) -> Floats:
        return mean

    def mean(self, index: Floats) -> Floats:
        return index

    def variance(self, mean: Floats) -> Floats:
        """Up to a constant. It is also the slope of the mean in the index."""
        return np.ones_like(mean)


class Binary(Family):
    binary = True
    regression = "logistic regression"
    link_scale, effect_scale = "the log-odds scale", "the probability scale"
    bounds = (0.0, 1.0)

    @property
    def _positive_text(self) -> str:
        is_logical = isinstance(self.positive, bool)
        return spelled(self.positive) if is_logical else label_text(self.positive)

    @property
    def quantity(self) -> str:
        return f"probability of {self.name} = {self._positive_text}"

    def numbers(self, labels: pd.Series) -> Floats:
        return labels.isin([self.positive, *self.merged]).to_numpy(dtype=float)

    def coded(self, labels: pd.Series, y: Floats) -> pd.Series:
        return self._two_classes(labels, y) if self.merged else labels

    def _two_classes(self, labels: pd.Series, y: Floats) -> pd.Series:
        negative = next(label for label in self.classes if label != self.positive)
        both = pd.Series([negative, self.positive], name=labels.name)
        return both.take(y.astype(int)).set_axis(labels.index)

    def link(self, mean: Floats) -> Floats:
        return logit(mean)

    def mean(self, index: Floats) -> Floats:
        return expit(index)

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)


@dataclass(frozen=True)
class Censored(Binary):
    """Whether the event comes by the horizon, which is unknown for rows censored before it."""

    horizon: float = np.inf
    # The user's labels for follow-up that ended without any event, and with another event.
    censored: tuple[Hashable, ...] = ()
    competing: tuple[Hashable, ...] = ()

    link_scale = "the log-hazard or log-odds scale"

    @property
    def quantity(self) -> str:
        return f"risk of {self.name} = {self._positive_text} by time {self.horizon:g}"

    def coded(self, labels: pd.Series, y: Floats) -> pd.Series:
        return self._two_classes(labels, y)

    def endings(self, labels: pd.Series) -> Integers:
        others = np.where(labels.isin(self.censored), CENSORED, COMPETING)
        return np.where(self.numbers(labels), EVENT, others)


@dataclass(frozen=True)
class Count(Family):
    """Its mean is a rate for each unit of the sample's exposure."""

    timed: bool = False

    regression = "Poisson regression"
    link_scale, effect_scale = "the log scale", "the scale of rates"
    bounds = (0.0, np.inf)

    @property
    def quantity(self) -> str:
        return f"rate of {self.name} per unit of time" if self.timed else f"count of {self.name}"

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, index: Floats) -> Floats:
        return np.exp(index)

    def variance(self, mean: Floats) -> Floats:
        return mean


def read_family(
    labels: pd.Series,
    positive: Any = None,
    *,
    kind: str | None = None,
    horizon: float | None = None,
    timed: bool = False,
) -> Family:
    """The family that `kind` names, or else the one that the labels and the options show."""
    name = "y" if labels.name is None else str(labels.name)
    if missing := labels.isna().sum():
        raise InputError(f"The outcome {name!r} has {missing} missing value(s). Drop those rows.")
    distinct = labels.unique()
    kind = _kind(labels, len(distinct), positive, kind, horizon, timed)
    if kind == "censored":
        return _censored(name, tuple(in_order(distinct)), positive, horizon)
    if len(distinct) < 2:
        raise InputError(
            f"The outcome {name!r} has only one class, {quoted(distinct)}: "
            "there is nothing to predict."
        )
    if kind == "binary":
        classes = tuple(in_order(distinct))
        named = _named(classes, positive)
        if len(named) == len(classes):
            raise InputError(f"{option('positive')} names every class of {name!r}.")
        if len(named) > 1:
            return Binary(name, (REST, _either(named)), _either(named), named)
        return Binary(name, classes, named[0] if named else choose_positive(classes, None))
    if not types.is_numeric_dtype(labels.dtype):
        raise InputError(f"A {kind} outcome needs numbers, but {name!r} has {quoted(distinct)}.")
    values = labels.to_numpy(dtype=float)
    if np.isinf(values).any():
        raise InputError(f"The outcome {name!r} has infinite values.")
    if kind == "continuous":
        return Family(name)
    if len(wrong := values[(values < 0) | (values % 1 != 0)]):
        raise InputError(f"Counts are whole numbers of 0 or more, but {name!r} has {wrong[0]:g}.")
    return Count(name, timed=timed)


def _kind(
    labels: pd.Series, distinct: int, positive: Any, kind: str | None, horizon: Any, timed: bool
) -> str:
    if kind not in (None, *KINDS):
        raise InputError(f"{option('family')} must be one of {quoted(KINDS)}, not {kind!r}.")
    numbers = distinct > 2 and positive is None and types.is_numeric_dtype(labels.dtype)
    if kind is None and horizon is not None:
        kind = "censored"
    elif kind is None and not numbers:
        kind = "censored" if timed else "binary"
    elif kind is None and timed:
        kind = "count" if distinct >= MIN_TIMED_COUNTS else "censored"
    elif kind is None:
        kind = "count" if is_plain_count(labels.to_numpy(dtype=float)) else "continuous"

    if kind == "censored" and not timed:
        raise InputError(f"A risk by a horizon needs each row's follow-up, as {option('time')}.")
    idle = {
        "time": timed and kind in ("binary", "continuous"),
        "horizon": horizon is not None and kind != "censored",
        "positive": positive is not None and kind in ("count", "continuous"),
    }
    if name := next(filter(idle.get, idle), None):
        raise InputError(f"{option(name)} has no meaning with {option('family', kind)}.")
    return kind


def _censored(name: str, classes: Labels, positive: Any, horizon: Any) -> Censored:
    if horizon is None:
        raise InputError(
            f"With {option('time')}, pass {option('horizon')} for the risk of an event by then, "
            f"or {option('family', 'count')} for a rate over that person-time."
        )
    if isinstance(horizon, bool) or not (isinstance(horizon, Real) and 0 < float(horizon) < np.inf):
        raise InputError(f"{option('horizon')} must be a number above 0, not {horizon!r}.")
    events, censored = read_events(name, classes, _named(classes, positive))
    competing = tuple(label for label in classes if label not in (*events, *censored))
    merged = events if len(events) > 1 else ()
    both = (REST, _either(events)) if merged else ((*censored, REST)[0], events[0])
    return Censored(name, both, both[1], merged, float(horizon), censored, competing)


def _named(classes: tuple[Hashable, ...], positive: Any) -> tuple[Hashable, ...]:
    """The classes that `positive` names, in their own order."""
    wanted = [] if positive is None else positive if types.is_list_like(positive) else [positive]
    found = [find_label(classes, label, "The positive class") for label in wanted]
    return tuple(label for label in classes if label in found)


def _either(labels: tuple[Hashable, ...]) -> str:
    return " or ".join(map(label_text, labels))


def holds_outcome(frame: pd.DataFrame, y: pd.Series) -> bool:
    """Whether `frame` has a column of y's name and values, in whichever dtype."""
    return y.name in frame.columns and frame[y.name].tolist() == y.tolist()
