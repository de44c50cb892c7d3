"""Numbers and names as people read them."""

import re
from typing import Any

import numpy as np
import pandas as pd

# Control characters break XML and steer terminals; direction marks reorder their neighbours.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(value: Any) -> str:
    return _UNPRINTABLE.sub(" ", str(value))


def format_number(value: float, digits: int = 3, *, signed: bool = False) -> str:
    """`digits` significant figures, with every digit before the point kept."""
    sign = "+" if signed else ""
    if 10**digits <= abs(value) + 0.5 < 1e15:
        return f"{value:{sign},.0f}"
    return f"{value:{sign}z.{digits}g}"


def format_p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def format_cell(value: Any, digits: int = 3) -> str:
    """Any value of a table; a missing one is blank."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    return (
        format_number(float(value), digits)
        if isinstance(value, float | np.floating)
        else printable(value)
    )
