"""The default model for a user's data: many early-stopped networks, averaged."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import pairwise
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.limits import MAX_SEED, whole_number
from pdpe_r.effects.predictor import DenseNetwork
from pdpe_r.errors import ConvergenceError
from pdpe_r.networks import network_file
from pdpe_r.networks.dense_estimator import DenseEstimator
from pdpe_r.networks.encoding import Encoding
from pdpe_r.networks.engine import Engine, Trained, Training
from pdpe_r.networks.engines import choose_engine
from pdpe_r.networks.network import Network
from pdpe_r.networks.training import in_outcome_units, read_target, read_training
from pdpe_r.runtime.progress import progress_bar

FORMAT = "pdpe-r network ensemble"
VERSION = 1
MAX_STARTS = 1000
STEPMAX = 5000
# Inputs are divided by this many SDs times the root of their number. Starting weights are standard
# normal, so each unit then starts in its near-linear range and bends only as the data demand.
SHRINK, LINEAR_SHRINK = 2, 4
PILOT_FITS = 3
# As a share of the outcome's SD. Without it, a noise-free outcome would train for ever.
LEAST_NOISE = 0.02


@dataclass(eq=False)
class NetworkEnsemble(DenseEstimator):
    """The mean of `starts` neuralnet networks, so that no result hangs on one seed.

    neuralnet has no weight penalty, so each start is regularised by stopping early: when no
    gradient exceeds `tolerance` times sqrt(n) times the residual SD times the inputs' SD,
    the size that noise alone gives a gradient. Each of `members_` is a fit that R repeats exactly.
    The other options are as in `Network`.
    """

    hidden: int | Sequence[int] = 6
    starts: int = 30
    tolerance: float = 0.6
    seed: int = 0
    _: KW_ONLY
    engine: str = "auto"
    positive: Hashable | None = None
    linear_output: bool | None = None
    keep: Collection[Hashable] = ()
    progress: bool | None = None

    def _fit(self, frame: pd.DataFrame, y: Any, like: Encoding | None) -> None:
        engine = choose_engine(self.engine)
        starts = whole_number(self.starts, "starts", 1, MAX_STARTS)
        seeds = np.random.default_rng(whole_number(self.seed, "seed", 0)).choice(MAX_SEED, starts)
        target, values = read_target(y, frame, self.positive, self.linear_output)
        # Starting weights go to inputs by position, so a fixed order makes X's order irrelevant.
        by_name = frame[sorted(frame.columns, key=str)]
        encoding, x = Encoding.fit(by_name, keep=self.keep, like=like)
        linear = not target.classes
        centre, spread = (values.mean(), values.std(ddof=1)) if linear else (0, 1)
        scaled = (values - centre) / spread

        shrink = round(float((LINEAR_SHRINK if linear else SHRINK) * np.sqrt(x.shape[1])), 2)
        encoding = replace(encoding, spread=encoding.spread * shrink)
        x /= shrink

        template = Network(
            self.hidden,
            # With many inputs the biases' gradients, which do not shrink, are the last to settle.
            threshold=self.tolerance / shrink * max(1, np.sqrt(x.shape[1] / 10)),
            scale=shrink,
            stepmax=STEPMAX,
            positive=self.positive,
            linear_output=linear,
            time_limit=None,
            keep=self.keep,
        )
        training = read_training(template, x.shape[1], linear)
        training = _at_noise_level(engine, x, scaled, training)
        members = []
        with progress_bar("Training the networks", starts, self.progress) as advance:
            for seed in seeds.tolist():
                trained, threshold = _train(engine, x, scaled, replace(training, seed=seed))
                member = replace(template, seed=seed, threshold=threshold)
                trained = in_outcome_units(trained, centre, spread)
                members.append(member.adopt(trained, encoding, target, engine.name))
                advance()
        self._adopt(members, tuple(frame.columns))

    def _adopt(self, members: list[Network], table_columns: tuple[Hashable, ...]) -> Self:
        first = members[0]
        self.members_, self.target_, self.engine_ = members, first.target_, first.engine_
        self.encoding_ = replace(first.encoding_, table_columns=table_columns)
        self.networks_ = tuple(member.networks_[0] for member in members)
        return self

    @property
    def description(self) -> str:
        each = self.members_[0].description.partition(" with ")[2]
        return f"the mean of {len(self.members_)} early-stopped neuralnet networks with {each}"

    def save(self, path: str | PathLike[str]) -> None:
        self._require_fit()
        document = {
            "format": FORMAT,
            "version": VERSION,
            "options": {
                name: np.asarray(value, object).tolist()
                for name, value in self.get_params().items()
            },
            "columns": self.encoding_.table_columns,
            "members": [member.to_dict() for member in self.members_],
        }
        network_file.write_json(path, document)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        return cls.from_dict(network_file.read_json(path))

    @classmethod
    def from_dict(cls, document: Any) -> Self:
        with network_file.reading(document, FORMAT, VERSION):
            members = [Network.from_dict(member) for member in document["members"]]
            shapes = {(m.encoding_.columns, m.target_) for m in members}
            if len(shapes) != 1 or set(document["columns"]) != set(members[0].feature_names_in_):
                raise ValueError("its members must share their columns and outcome")
            return cls(**document["options"])._adopt(members, tuple(document["columns"]))


def load_network(path: str | PathLike[str]) -> Network | NetworkEnsemble:
    """Whichever of the two a JSON file holds."""
    document = network_file.read_json(path)
    is_ensemble = isinstance(document, dict) and document.get("format") == FORMAT
    return (NetworkEnsemble if is_ensemble else Network).from_dict(document)


def _at_noise_level(engine: Engine, x: Floats, y: Floats, training: Training) -> Training:
    """Scale the threshold by sqrt(n) times the residual SD, which a few pilot fits estimate.

    The outcome's own SD would stop too early wherever the features explain most of it.
    """
    rows, inputs = x.shape
    weights_a_row = sum((a + 1) * b for a, b in pairwise((inputs, *training.hidden, 1))) / rows
    # The fewer rows there are for each weight, the sooner a network starts to fit their noise.
    per_unit_noise = training.threshold * np.sqrt(rows) * min(2, 1 + weights_a_row)
    noise = y.std()
    for _ in range(PILOT_FITS):
        pilot, _ = _train(engine, x, y, replace(training, threshold=per_unit_noise * noise))
        network = DenseNetwork(
            pilot.weights, np.zeros(inputs), np.ones(inputs), training.linear_output
        )
        # As in generalised cross-validation, each weight is charged for what it can overfit.
        free = 1 - weights_a_row
        error = np.sqrt(np.mean((engine.predict([network], x) - y) ** 2))
        if error > 0.9 * noise * free:
            break
        noise = max(error / free, LEAST_NOISE * y.std())
    # Rounded, so that the engines' last digits cannot set different thresholds.
    return replace(training, threshold=float(f"{per_unit_noise * noise:.3g}"))


def _train(engine: Engine, x: Floats, y: Floats, training: Training) -> tuple[Trained, float]:
    """A start that wanders without meeting its threshold is run again with twice the threshold."""
    for _ in range(6):
        try:
            return engine.train(x, y, training), training.threshold
        except ConvergenceError:
            training = replace(training, threshold=2 * training.threshold)
    return engine.train(x, y, training), training.threshold
