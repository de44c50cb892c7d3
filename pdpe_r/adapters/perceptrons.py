"""scikit-learn's multilayer perceptrons, predicted from their public weights.

Their own predict passes over each layer's whole output three times, far outside the processor's
cache. A few hundred rows at a time give the same numbers several times as fast.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from pdpe_r.adapters.columns import as_matrix

CACHED_VALUES = 2**16
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda z: z,
    "relu": lambda z: np.maximum(z, np.zeros_like(z[:1]), out=z),
    "tanh": lambda z: np.tanh(z, out=z),
    "logistic": expit,
    "exp": np.exp,
    "softmax": lambda z: softmax(z, axis=1),
}


def is_perceptron(model: Any) -> bool:
    """Subclasses are not, since they may predict in their own way."""
    return type(model).__module__.startswith("sklearn.neural_network") and hasattr(model, "coefs_")


def perceptron_output(model: Any, rows: Any) -> np.ndarray:
    matrix = as_matrix(rows) if isinstance(rows, pd.DataFrame) else rows
    first = np.vstack([model.coefs_[0], model.intercepts_[0]])
    size = max(16, CACHED_VALUES // max(layer.shape[1] for layer in model.coefs_))
    # A column of ones saves the widest layer a pass to add its bias.
    inputs = np.ones((size, len(first)), order="F")
    result = np.empty((len(matrix), model.n_outputs_))
    for start in range(0, len(matrix), size):
        part = matrix[start : start + size]
        inputs[: len(part), :-1] = part
        z = inputs[: len(part)] @ first
        for weights, bias in zip(model.coefs_[1:], model.intercepts_[1:], strict=True):
            z = ACTIVATIONS[model.activation](z) @ weights
            z += bias
        result[start : start + size] = z
    return ACTIVATIONS[model.out_activation_](result)
