"""Plain weights to and from neuralnet's `nn` objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdpe_r.arrays import Floats
from pdpe_r.errors import InputError
from pdpe_r.r.session import call, call_for_object


@dataclass(frozen=True)
class NnParts:
    # Each layer is (inputs + 1) x units, bias row first.
    weights: list[Floats]
    input_names: tuple[str, ...]
    response: str
    linear_output: bool
    steps: int
    gradient: float


def to_r_nn(
    weights: Sequence[Floats],
    input_names: Sequence[str],
    *,
    response: str = "y",
    linear_output: bool = False,
    steps: int = 0,
    gradient: float = np.nan,
) -> Any:
    """An rpy2 object of class `nn` that R's `predict` and `plot` accept, with no training rows."""
    return call_for_object(
        "network_from_weights",
        weights=list(weights),
        inputs=np.array([str(name) for name in input_names]),
        response=response,
        linear_output=linear_output,
        steps=steps,
        gradient=gradient,
    ).sexp


def from_r_nn(network: Any) -> NnParts:
    """The parts of an `nn` object (rpy2's, or an `RModel`) with logistic units and one output."""
    parts = call("network_parts", network=getattr(network, "r_object", network))
    if parts["activation"][0] != "logistic" or parts["weights"][-1].shape[1] != 1:
        raise InputError(
            "Only a network with logistic units and one output can be converted. "
            "Any other can still be explained: pass the R object itself as the model."
        )
    return NnParts(
        weights=[np.ascontiguousarray(layer) for layer in parts["weights"]],
        input_names=tuple(parts["inputs"]),
        response=parts["response"][0],
        linear_output=bool(parts["linear_output"][0]),
        steps=int(np.nan_to_num(parts["steps"][0])),
        gradient=float(parts["gradient"][0]),
    )
