"""Predictions of models that are made of logistic layers."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.frames import select_columns
from pdpe_r.effects.predictor import DenseNetwork, Predictor
from pdpe_r.networks.engine import Engine
from pdpe_r.networks.table_estimator import TableEstimator


class DenseEstimator(TableEstimator):
    """Predicts the mean of `networks_`."""

    networks_: tuple[DenseNetwork, ...]

    def as_predictor(
        self, frame: pd.DataFrame, positive: Hashable | None = None, engine: Engine | None = None
    ) -> Predictor:
        """Predictions are native, whichever engine trained the model, unless `engine` is R."""
        positive = self._explained_class(positive)
        encoding, networks, classes = self.encoding_, self.networks_, self.target_.classes
        select_columns(frame, encoding.names)
        if positive != self.target_.positive:
            networks = tuple(map(_complement, networks))
        forward = _forward_pass(networks, engine)
        return Predictor(
            lambda rows: forward(encoding.matrix(rows)),
            self.description,
            output="probability" if classes else "value",
            positive=positive,
            columns=encoding.names,
            networks=networks if encoding.is_numeric else (),
        )

    def _output(self, X: Any) -> Floats:
        forward = _forward_pass(self.networks_, None)
        # Checking a table costs more than predicting from it, and any fault shows as NaN.
        x = self.encoding_.as_they_are(X)
        if x is not None and len(x) and not np.isnan(output := forward(x)).any():
            return output
        return forward(self.encoding_.matrix(self._named(X)))


def _forward_pass(
    networks: Sequence[DenseNetwork], engine: Engine | None
) -> Callable[[Floats], Floats]:
    if engine is not None and engine.name != "native":
        return partial(engine.predict, networks)
    from pdpe_r.networks.kernels.forward import prepare

    return prepare(networks)


def _complement(network: DenseNetwork) -> DenseNetwork:
    """The network that gives 1 - p."""
    return replace(network, weights=[*network.weights[:-1], -network.weights[-1]])
