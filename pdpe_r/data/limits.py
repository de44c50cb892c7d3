"""Sizes past which a request is refused before any work starts."""

from pdpe_r.errors import InputError

MAX_ROWS = 50_000_000
MAX_FEATURES = 5_000
MAX_LEVELS = 200
MAX_PAIR_CONTRASTS = 200_000
MAX_REFITS = 100_000
# Effects for each row are kept up to this many values, or as many as X has cells.
MAX_ROW_EFFECTS = 20_000_000


def check_limit(count: int, limit: int, what: str, way_out: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}. {way_out}")
