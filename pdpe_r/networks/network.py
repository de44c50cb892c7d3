"""One neuralnet network, trained by R or natively, with the same weights either way."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.family import Binary, Family
from pdpe_r.data.features import as_names, check_names
from pdpe_r.effects.predictor import DenseNetwork
from pdpe_r.networks import network_file
from pdpe_r.networks.dense_estimator import DenseEstimator
from pdpe_r.networks.encoding import Encoding, InputColumn
from pdpe_r.networks.engine import Trained
from pdpe_r.networks.engines import choose_engine
from pdpe_r.networks.training import (
    in_outcome_units,
    read_scale,
    read_target,
    read_training,
    refuse_constant_predictor,
    train_with_progress,
)


@dataclass(eq=False)
class Network(DenseEstimator):
    """R's `neuralnet` with logistic units, as a scikit-learn estimator.

    A two-class outcome is fitted by cross-entropy, and a continuous one by squared error.

    hidden: the units of one hidden layer, a tuple for several layers, or 0 for none.
    threshold: training ends once no weight's gradient, summed over rows, is larger.
    stepmax, time_limit: the steps and seconds after which it fails with ConvergenceError.
    seed: the starting weights are those that R draws after `set.seed(seed)`.
    scale: train on standardised columns (and outcome, if continuous). False is bare neuralnet.
        A number k divides each column by k SDs.
    positive: the class whose probability is modelled and explained.
    linear_output: True for a continuous outcome, False for classes; None decides from y.
    keep: columns to use although they look like identifiers.
    progress: show a bar during a long fit; None shows it on a terminal or in a notebook.
    """

    hidden: int | Sequence[int] = 2
    threshold: float = 0.05
    stepmax: int = 100_000
    seed: int = 3
    scale: bool | float = True
    _: KW_ONLY
    algorithm: str = "rprop-"
    engine: str = "auto"
    positive: Hashable | None = None
    time_limit: float | None = 600
    linear_output: bool | None = None
    keep: Collection[Hashable] = ()
    progress: bool | None = None

    def _fit(self, frame: pd.DataFrame, y: Any, like: Encoding | None) -> None:
        engine = choose_engine(self.engine)
        keep = as_names(self.keep)
        if like is None:
            check_names(keep, frame.columns, "keep")
        target, values = read_target(y, frame, self.positive, self.linear_output)
        scale = read_scale(self.scale)
        encoding, x = Encoding.fit(frame, scale=scale, keep=keep, like=like)
        linear = not target.classes
        training = read_training(self, x.shape[1], linear)
        centre, spread = (values.mean(), values.std(ddof=1)) if linear and scale else (0, 1)
        scaled = (values - centre) / spread
        trained = train_with_progress(engine, x, scaled, training, self.progress)
        trained = in_outcome_units(trained, centre, spread)
        refuse_constant_predictor(trained, linear, encoding, x, values)
        self.adopt(trained, encoding, target, engine.name)

    def adopt(self, trained: Trained, encoding: Encoding, target: Family, engine: str) -> Self:
        """Become a network that `engine` has trained on the inputs that `encoding` gives."""
        self.trained_, self.engine_ = trained, engine
        self.encoding_, self.target_ = encoding, target
        linear = not target.classes
        self.networks_ = (DenseNetwork(trained.weights, encoding.centre, encoding.spread, linear),)
        return self

    @property
    def weights(self) -> list[Floats]:
        """For each layer, (inputs + 1) x units with the bias row first. They take scaled inputs."""
        self._require_fit()
        return self.trained_.weights

    @property
    def steps(self) -> int:
        self._require_fit()
        return self.trained_.steps

    @property
    def description(self) -> str:
        units = " and ".join(str(layer.shape[1]) for layer in self.weights[:-1]) or "no"
        return f"a neuralnet network with {units} hidden unit{'' if units == '1' else 's'}"

    def to_dict(self) -> dict[str, Any]:
        """The options, encoding and weights as plain data. It holds no training row."""
        self._require_fit()
        parts = self.trained_, self.encoding_, self.target_, self.engine_
        return network_file.to_document(self.get_params(), *parts)

    @classmethod
    def from_dict(cls, document: Any) -> Self:
        options, trained, encoding, target, engine = network_file.from_document(document)
        with network_file.reading(document, network_file.FORMAT, network_file.VERSION):
            return cls(**options).adopt(trained, encoding, target, engine)

    def save(self, path: str | PathLike[str]) -> None:
        network_file.write_json(path, self.to_dict())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        return cls.from_dict(network_file.read_json(path))

    @property
    def weights_in_own_units(self) -> list[Floats]:
        """As `weights`, for inputs that are not scaled."""
        first, *rest = self.weights
        slopes = first[1:] / self.encoding_.spread[:, None]
        return [np.vstack([first[0] - self.encoding_.centre @ slopes, slopes]), *rest]

    def to_r(self) -> Any:
        """An R `nn` object that takes the inputs in their own units. Needs R and rpy2."""
        from pdpe_r.r.networks import to_r_nn

        return to_r_nn(
            self.weights_in_own_units,
            self.encoding_.input_names,
            response=self.target_.name,
            linear_output=not self.target_.classes,
            steps=self.steps,
            gradient=self.trained_.gradient,
        )

    @classmethod
    def from_r(cls, network: Any) -> Self:
        """An `nn` object, live or from `load_r_model`, as a Network that no longer needs R."""
        from pdpe_r.r.networks import from_r_nn

        parts = from_r_nn(network)
        names, count = parts.input_names, len(parts.input_names)
        encoding = Encoding(
            tuple(map(InputColumn, names)), np.zeros(count), np.ones(count), names, {}
        )
        linear = parts.linear_output
        target = Family(parts.response) if linear else Binary(parts.response, (0, 1), 1)
        hidden = tuple(layer.shape[1] for layer in parts.weights[:-1])
        return cls(hidden or 0, scale=False, linear_output=linear).adopt(
            Trained(parts.weights, parts.steps, parts.gradient), encoding, target, "r"
        )


def fit_network(X: Any, y: Any, *options: Any, **named_options: Any) -> Network:
    """A fitted `Network`, which lists the options."""
    return Network(*options, **named_options).fit(X, y)
