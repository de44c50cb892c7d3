"""Sizes past which a request is refused before any work starts."""

import math
from numbers import Integral
from typing import Any

from pdpe_r.errors import InputError

FEW_ROWS = 5
MAX_ROWS = 50_000_000
MAX_FEATURES = 5_000
MAX_LEVELS = 200
MAX_PAIR_CONTRASTS = 200_000
MAX_SEED = 2**31 - 1
MAX_REFITS = 100_000
# Effects for each row are kept up to this many values, or as many as X has cells.
MAX_ROW_EFFECTS = 20_000_000


def whole_number(value: Any, name: str, least: int, most: int | None = None) -> int:
    """`value` as an int. 1e5 passes too, as that is how R's users write `stepmax`."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not is_whole or not least <= value <= (most or math.inf):
        span = f"of {least:,} or more" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def check_limit(count: int, limit: int, what: str, way_out: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}. {way_out}")


def fewest_rows(rows: int) -> int:
    """A level with fewer rows than this is neither analysed nor shown."""
    return max(2, min(rows // 10, FEW_ROWS))
