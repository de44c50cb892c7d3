"""Python's side of `r_scripts/pdpe_r.R`, where R is the host and calls us through reticulate.

Models and tables cross through our own bridge: reticulate would take a model apart into lists,
and turn an integer's NA into a number.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

from pdpe_r.r.models import RModel
from pdpe_r.r.session import call, call_for_object


def receive(name: str) -> Any:
    return call("receive_from_host", name=name)


def send(name: str, value: Any) -> None:
    call("send_to_host", name=name, value=value)


def receive_model() -> RModel:
    return RModel(call_for_object("receive_from_host", name="model"), receive("predict"))


def receive_fit() -> Callable[[pd.DataFrame, pd.Series], RModel]:
    """The host's function of data and an outcome, as `explain` takes it."""
    fit, predict = receive("fit"), receive("predict")
    return lambda X, y: RModel(call_for_object("do.call", what=fit, args=[X, y]), predict)
