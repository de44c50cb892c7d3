"""Sizes past which a request is refused before any work starts."""

from pdpe_r.core.errors import InputError

MAX_ROWS = 50_000_000
MAX_FEATURES = 5_000
MAX_LEVELS = 200
MAX_PAIR_CONTRASTS = 200_000


def check_limit(count: int, limit: int, what: str, way_out: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}. {way_out}")
