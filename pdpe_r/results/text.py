"""Numbers and names as people read them."""

from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.labels import printable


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
