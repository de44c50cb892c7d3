"""The kinds of outcome, each with its link, its noise and the words for it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.special import expit, logit

from pdpe_r.arrays import Floats
from pdpe_r.data.frames import quoted
from pdpe_r.data.labels import choose_positive, in_order
from pdpe_r.errors import InputError


@dataclass(frozen=True)
class Family:
    """A continuous outcome, and the base of the others. Every link is the canonical one."""

    name: str
    classes: tuple[Hashable, ...] = ()
    # The class that counts as 1; every other counts as 0.
    positive: Hashable | None = None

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
    def quantity(self) -> str:
        return f"probability of {self.name} = {self.positive}"

    def numbers(self, labels: pd.Series) -> Floats:
        return (labels == self.positive).to_numpy(dtype=float)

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

    @property
    def quantity(self) -> str:
        return f"risk of {self.name} = {self.positive} by time {self.horizon:g}"


class Count(Family):
    """Its mean is a rate for each unit of the sample's exposure."""

    regression = "Poisson regression"
    link_scale, effect_scale = "the log scale", "the scale of rates"
    bounds = (0.0, np.inf)

    @property
    def quantity(self) -> str:
        return f"rate of {self.name}"

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, index: Floats) -> Floats:
        return np.exp(index)

    def variance(self, mean: Floats) -> Floats:
        return mean


def read_family(labels: pd.Series, positive: Hashable | None = None) -> Family:
    """Numbers with more than two values are continuous, unless `positive` names one of them."""
    name = "y" if labels.name is None else str(labels.name)
    if missing := labels.isna().sum():
        raise InputError(f"The outcome {name!r} has {missing} missing value(s). Drop those rows.")
    distinct = labels.unique()
    if len(distinct) < 2:
        raise InputError(
            f"The outcome {name!r} has only one class, {quoted(distinct)}: "
            "there is nothing to predict."
        )
    if len(distinct) > 2 and positive is None and types.is_numeric_dtype(labels.dtype):
        if labels.abs().max() == float("inf"):
            raise InputError(f"The outcome {name!r} has infinite values.")
        return Family(name)
    classes = tuple(in_order(distinct))
    return Binary(name, classes, choose_positive(classes, positive))


def holds_outcome(frame: pd.DataFrame, y: pd.Series) -> bool:
    """Whether `frame` has a column of y's name and values, in whichever dtype."""
    return y.name in frame.columns and frame[y.name].tolist() == y.tolist()
