"""The largest difference between Python and R in each quantity, against its tolerance."""

from typing import Any

import numpy as np
import pandas as pd

EXACT = 0.0
ROUNDING = 1e-12
EFFECTS = 1e-10
RELATIVE = 1e-8
# A fit in many steps magnifies rounding: to 1e-13 on small tables, and 3e-8 on a large skewed one.
ESTIMATES = 1e-6


class Agreement:
    def __init__(self) -> None:
        self._worst: dict[str, dict[str, Any]] = {}

    def compare(
        self,
        check: str,
        ours: Any,
        theirs: Any,
        tolerance: float,
        relative: bool = False,
        **labels: Any,
    ) -> None:
        """Keep the worst difference under the name `check`, with the `labels` of where it arose."""
        difference = largest_difference(ours, theirs, relative)
        if check not in self._worst or difference > self._worst[check]["difference"]:
            self._worst[check] = {
                "check": check,
                "difference": difference,
                "tolerance": tolerance,
                "agrees": difference <= tolerance,
                **labels,
            }

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self._worst.values())


def largest_difference(ours: Any, theirs: Any, relative: bool = False) -> float:
    """Infinite where the shapes differ or a value is missing, so that neither can pass."""
    ours, theirs = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    if ours.shape != theirs.shape:
        return np.inf
    with np.errstate(invalid="ignore"):
        # Below the smallest normal number, a p-value has too few digits to compare.
        scale = np.maximum(np.abs(theirs), np.finfo(float).tiny / RELATIVE) if relative else 1.0
        gaps = np.where(ours == theirs, 0.0, np.abs(ours - theirs) / scale)
    return float(np.where(np.isnan(gaps), np.inf, gaps).max(initial=0.0))


def flat(weights: Any) -> np.ndarray:
    return np.concatenate([layer.ravel() for layer in weights])
