"""Logistic regression as R's `glm` fits it: the benchmark that a network is set beside."""

from collections.abc import Hashable
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.labels import choose_positive
from pdpe_r.effects.predictor import DenseNetwork
from pdpe_r.networks.dense_estimator import DenseEstimator
from pdpe_r.networks.encoding import Encoding
from pdpe_r.networks.engines import choose_engine
from pdpe_r.networks.training import read_target

INTERCEPT = "(Intercept)"


@dataclass(eq=False)
class LogisticModel(DenseEstimator):
    """An unpenalised regression on the columns in their own units. Options are as in `Network`."""

    engine: str = "auto"
    positive: Hashable | None = None

    def _fit(self, frame: pd.DataFrame, y: Any, like: Encoding | None) -> None:
        engine = choose_engine(self.engine)
        target, values = read_target(y, frame, self.positive, continuous=False)
        encoding, x = Encoding.fit(frame, scale=False, like=like)
        self.regression_ = engine.logistic(x, values)
        self.encoding_, self.target_, self.engine_ = encoding, target, engine.name
        # It is a network with no hidden layer. As in R, an aliased term adds nothing.
        weights = np.nan_to_num(self.regression_.coefficients)[:, None]
        self.networks_ = (DenseNetwork([weights], encoding.centre, encoding.spread, False),)

    @property
    def description(self) -> str:
        return "a logistic regression"

    @property
    def table(self) -> pd.DataFrame:
        """Wald tests by term, intercept first; NaN for a term that the others determine."""
        self._require_fit()
        # The signs mean nothing until it is clear which class they are for.
        choose_positive(self.target_.classes, self.positive)
        terms = pd.Index([INTERCEPT, *self.encoding_.input_names], name="term")
        columns = ["coefficient", "std_error", "p_value"]
        return pd.DataFrame(np.transpose(astuple(self.regression_)), terms, columns)


def fit_logistic(X: Any, y: Any, engine: str = "auto", **options: Any) -> LogisticModel:
    return LogisticModel(engine, **options).fit(X, y)
