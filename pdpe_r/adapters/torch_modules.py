"""PyTorch modules, which say neither what they return nor which column is which."""

import copy
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from pdpe_r.adapters.columns import as_matrix, feed_for
from pdpe_r.adapters.estimators import class_predictor, value_predictor
from pdpe_r.data.frames import as_frame, quoted
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError

BATCH_ROWS = 2**13
PROBE_ROWS = 16
# Steps in the autograd graph, by the start of their names.
RESHAPING = ("View", "UnsafeView", "Reshape", "Squeeze", "Unsqueeze", "Select", "Slice", "Clone")
SQUASHING = ("Sigmoid", "Softmax")
AFFINE = ("Addmm", "Addmv", "Mm", "Mv", "Linear", "Convolution", "NativeBatchNorm")


def flatten_sequences(array: np.ndarray) -> pd.DataFrame:
    """Rows x time steps x channels as a table, whose features are named like `X2[t3]`."""
    _, length, channels = array.shape
    names = [f"X{c + 1}[t{t + 1}]" for t in range(length) for c in range(channels)]
    frame = as_frame(array.reshape(len(array), -1)).set_axis(names, axis=1)
    frame.attrs["row_shape"] = (length, channels)
    return frame


def torch_predictor(
    module: Any,
    frame: pd.DataFrame,
    positive: Hashable | None,
    output: str | None,
    outcome_is_classes: bool | None,
) -> Predictor:
    import torch

    if text := [c for c, dtype in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(dtype)]:
        raise InputError(
            f"A PyTorch module takes numbers, but {quoted(text)} hold none. Encode them first."
        )
    module = _for_prediction(module)
    like = next(module.parameters(), torch.empty(0))
    row_shape = frame.attrs.get("row_shape", (frame.shape[1],))

    def forward(matrix: np.ndarray, traced: bool = False) -> Any:
        # TorchScript would fuse the steps that `_infer_output` reads.
        with torch.set_grad_enabled(traced), torch.jit.optimized_execution(not traced):
            inputs = torch.tensor(
                matrix, dtype=like.dtype, device=like.device, requires_grad=traced
            )
            result = module(inputs.reshape(-1, *row_shape))
        return result[0] if isinstance(result, tuple) else result

    def predict(matrix: np.ndarray) -> np.ndarray:
        values = forward(matrix).detach().cpu().numpy().reshape(len(matrix), -1)
        if output != "logit":
            return values
        # In double precision, where a logit of 17 is not yet a probability of 1.
        return expit(values.astype(float)) if width == 1 else softmax(values.astype(float), axis=1)

    feed = replace(feed_for(module, frame, frame.shape[1]), select=as_matrix)
    probe = feed.select(frame.iloc[:PROBE_ROWS])
    try:
        result = forward(probe, traced=True)
    except RuntimeError as error:
        raise InputError(f"The module failed on rows of shape {row_shape}: {error}") from error
    width = max(1, result.numel() // len(probe))
    output = output or _infer_output(result, width, outcome_is_classes)
    name = f"the PyTorch module {type(module).__name__}"
    if output == "value":
        predictor = value_predictor(predict, feed, name)
    else:
        predictor = class_predictor(predict, feed, name, range(max(2, width)), positive)
    return replace(predictor, batch_rows=BATCH_ROWS, single_precision=like.dtype != torch.float64)


def _for_prediction(module: Any) -> Any:
    """A copy, so that the caller's module stays in training mode if it was."""
    import torch

    if not isinstance(module, torch.nn.Module):
        module = module.module()
    # `weight_norm` keeps a computed weight, which cannot be copied with its history.
    held = (value for part in module.modules() for value in vars(part).values())
    computed = {id(t): t.detach() for t in held if torch.is_tensor(t) and not t.is_leaf}
    module = copy.deepcopy(module, computed)
    # An exported module is fixed in the mode that it was exported in.
    with suppress(NotImplementedError):
        module.eval()
    # Half precision would round a small step away.
    is_half = any(weight.dtype.itemsize == 2 for weight in module.parameters())
    return module.float() if is_half else module


def _infer_output(result: Any, width: int, outcome_is_classes: bool | None) -> str:
    """Read the module's last operation. The values cannot tell: logits can lie within 0 and 1."""
    step = result.grad_fn
    while step is not None and step.name().startswith(RESHAPING):
        step = step.next_functions[0][0]
    last = "" if step is None else step.name()
    if width == 1 and outcome_is_classes is False:
        return "value"
    if last.startswith(SQUASHING):
        return "probability"
    if (width > 1 or outcome_is_classes) and last.startswith(("LogSoftmax", *AFFINE)):
        return "logit"
    raise InputError(
        "Say what the PyTorch module returns: output='logit', 'probability' or 'value'."
    )
