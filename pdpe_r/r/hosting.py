"""Python's side of `r_scripts/pdpe_r.R`, where R is the host and calls us through reticulate.

Models and tables cross through our own bridge: reticulate would take a model apart into lists,
and turn an integer's NA into a number.
"""

import sys
from collections.abc import Callable
from typing import Any

import pandas as pd

from pdpe_r.r.models import RModel
from pdpe_r.r.session import call, call_for_object

# R exits without shutting Python down. joblib's tracker process then tidies up after the workers,
# and need not say so.
sys.warnoptions.append("ignore:resource_tracker:UserWarning")


def receive(name: str) -> Any:
    return call("receive_from_host", name=name)


def send(name: str, value: Any) -> None:
    call("send_to_host", name=name, value=value)


class _PackedModel(RModel):
    """Pickled at once, since tasks are pickled in a thread from which a host R cannot be called."""

    def __init__(self, r_object: Any, predict: Any) -> None:
        super().__init__(r_object, predict)
        self._reduced = super().__reduce__()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduced


def receive_model(for_workers: bool) -> RModel:
    model = call_for_object("receive_from_host", name="model")
    return (_PackedModel if for_workers else RModel)(model, receive("predict"))


def receive_fit() -> Callable[[pd.DataFrame, pd.Series], RModel]:
    """The host's function of data and an outcome, as `explain` takes it."""
    fit, predict = receive("fit"), receive("predict")
    return lambda X, y: RModel(call_for_object("do.call", what=fit, args=[X, y]), predict)
