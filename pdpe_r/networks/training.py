"""Training on either engine: options checked beforehand, and the result checked afterwards."""

import math
from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.arrays import Floats
from pdpe_r.data.family import Binary, Family, read_family
from pdpe_r.data.frames import as_column, quoted
from pdpe_r.data.labels import conventional_positive, in_order
from pdpe_r.data.limits import MAX_SEED, check_limit, whole_number
from pdpe_r.effects.predictor import DenseNetwork
from pdpe_r.errors import ConvergenceError, InputError
from pdpe_r.networks.encoding import Encoding
from pdpe_r.networks.engine import Engine, Trained, Training
from pdpe_r.runtime.dialect import option
from pdpe_r.runtime.progress import progress_bar

MAX_WEIGHTS = 1_000_000
MAX_STEPS = 10**12
# Predictions closer than this share of the outcome's SD count as the same.
SAME_PREDICTION = 1e-6
# Times a starting weight near 1, an input of this size leaves a logistic unit no slope.
SATURATING_INPUT = 50


def read_target(
    y: Any, frame: pd.DataFrame, positive: Hashable | None, continuous: bool | None
) -> tuple[Family, Floats]:
    """A number, or exactly two classes, and its values. `continuous=None` decides from y."""
    labels = as_column(y, frame, "y")
    distinct = labels.dropna().unique()
    if positive is None and len(distinct) == 2:
        # Either class will do for a fit. Explaining it asks which one is meant.
        conventional = conventional_positive(in_order(distinct))
        positive = in_order(distinct)[1] if conventional is None else conventional
    family = read_family(labels, positive)
    if continuous:
        if not types.is_numeric_dtype(labels.dtype):
            raise InputError(f"A linear output needs numbers, not {quoted(distinct)}.")
        family = Family(family.name)
    elif continuous is not None and not family.binary:
        raise InputError(
            f"The outcome {family.name!r} has {len(distinct)} values, but this model needs "
            "two classes. Pass `positive` to set one class against the rest."
        )
    elif len(family.classes) > 2:
        family = Binary(family.name, (f"not {family.positive}", family.positive), family.positive)
    return family, family.numbers(labels)


def read_training(options: Any, inputs: int, linear_output: bool) -> Training:
    """The settings among a model's attributes, checked."""
    hidden = read_hidden(options.hidden)
    weights = sum((fan_in + 1) * units for fan_in, units in pairwise((inputs, *hidden, 1)))
    check_limit(weights, MAX_WEIGHTS, "weights", "Use fewer hidden units or columns.")
    if options.algorithm not in ("rprop-", "rprop+"):
        raise InputError(f"algorithm must be 'rprop-' or 'rprop+', not {options.algorithm!r}.")
    time_limit = options.time_limit
    return Training(
        hidden,
        options.algorithm,
        linear_output,
        threshold=above_zero(options.threshold, "threshold"),
        stepmax=whole_number(options.stepmax, "stepmax", 1, MAX_STEPS),
        seed=whole_number(options.seed, "seed", -MAX_SEED, MAX_SEED),
        time_limit=None if time_limit is None else above_zero(time_limit, "time_limit"),
    )


def read_hidden(given: Any) -> tuple[int, ...]:
    """The units of each hidden layer; none for 0."""
    layers = np.array(given, dtype=object, ndmin=1)
    hidden = tuple(whole_number(units, "hidden", int(len(layers) > 1)) for units in layers)
    return () if hidden == (0,) else hidden


def read_scale(scale: Any) -> float:
    """The number of SDs that an input is divided by; 0 for no scaling."""
    if isinstance(scale, bool | np.bool_):
        return float(scale)
    return above_zero(scale, "scale, unless true or false,")


def above_zero(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a finite number above 0, not {value!r}.")
    return float(value)


def train_with_progress(
    engine: Engine, x: Floats, y: Floats, training: Training, show: bool | None
) -> Trained:
    with progress_bar("Training the network", training.stepmax, show) as advance:
        shown = 0

        def report(steps: int, gradient: float) -> None:
            nonlocal shown
            goal = f"gradient {gradient:.3g}, stops at {training.threshold:g}"
            advance(steps - shown, f"step {steps:,}, {goal}")
            shown = steps

        return engine.train(x, y, training, report)


def in_outcome_units(trained: Trained, centre: float, spread: float) -> Trained:
    """A linear-output fit to `(y - centre) / spread`, as one that predicts y."""
    output = trained.weights[-1] * spread
    output[0] += centre
    return replace(trained, weights=[*trained.weights[:-1], output])


def refuse_constant_predictor(
    trained: Trained, linear_output: bool, encoding: Encoding, x: Floats, y: Floats
) -> None:
    """Saturated units have no gradient, so training "converges" having learnt only the mean."""
    from pdpe_r.networks.kernels.forward import predict

    inputs = x.shape[1]
    network = DenseNetwork(trained.weights, np.zeros(inputs), np.ones(inputs), linear_output)
    predictions = predict([network], x)
    same = np.abs(predictions - np.median(predictions)) <= SAME_PREDICTION * y.std()
    if same.mean() < 0.9:
        return
    large = np.array(encoding.input_names)[np.abs(x).mean(axis=0) > SATURATING_INPUT]
    if len(large):
        remedy = option("scale", True)
        cause = f"The values of {quoted(large)} are too large for its units: use {remedy}."
    elif same.all():
        cause = "Try another seed or more hidden units."
    else:
        return
    raise ConvergenceError(
        f"The network stopped as a constant predictor: it gives {same.mean():.0%} of the rows "
        f"the same prediction. {cause}",
        trained.steps,
        trained.gradient,
    )
