"""Numbers and names as people read them."""

import math
from collections.abc import Callable, Sequence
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


def with_minus(number: str) -> str:
    return number.replace("-", "−")


def p_equals(value: float) -> str:
    """Such as "= 0.012" or "< 0.001"."""
    return f"= {format_p(value)}".replace("= <", "< ")


def decimals_for(size: float, figures: int = 3) -> int:
    """The decimal places that show this many figures of a number of this size."""
    if not 0 < size < math.inf:
        return 1
    return min(10, max(0, figures - 1 - math.floor(math.log10(size))))


def format_fixed(value: float, decimals: int, *, signed: bool = False) -> str:
    return "" if math.isnan(value) else with_minus(f"{value:{'+' * signed}z,.{decimals}f}")


def format_ratio(value: float) -> str:
    return format_fixed(value, decimals_for(value, 2) if value < 0.1 else 2 if value < 10 else 1)


def with_interval(show: Callable[[float], str], value: float, low: float, high: float) -> str:
    """Such as "0.62 (0.48 to 0.81)"."""
    return show(value) + ("" if math.isnan(low) else f" ({show(low)} to {show(high)})")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_share(share: float) -> str:
    return "" if math.isnan(share) else with_minus(f"{share:+z.0%}")


def listed(names: Sequence[str], last: str = " and ", most: int = 4) -> str:
    """Such as "a, b and c", or "a, b, c, d and 3 more"."""
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return last.join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
