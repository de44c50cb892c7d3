"""R objects and labels as Python holds them."""

from collections import deque
from typing import Any

import numpy as np

# Python may drop an object in any thread, even while R is running in another. So objects wait
# here, and the session releases them when it holds R's lock.
unreferenced: deque[Any] = deque()


class RObject:
    """An R object that stays in R, such as a model or a function."""

    def __init__(self, sexp: Any) -> None:
        self.sexp = sexp

    def __del__(self, pending: deque[Any] = unreferenced) -> None:
        pending.append(self.__dict__.pop("sexp"))


def r_label(value: Any) -> str:
    """A class or level as R spells it in a factor: TRUE for True, and 1 for 1.0."""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, float | np.floating):
        return f"{value:.15g}"
    return str(value)
