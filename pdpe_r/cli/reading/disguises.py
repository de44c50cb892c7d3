"""Numbers that are not measurements: identifiers, dates, codes, and stand-ins for missing."""

import re

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.cli.reading.columns import FEW_VALUES
from pdpe_r.core.arrays import Floats

DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|dob|datum|fecha|timestamp|dt)($|[\W_\d]))|[a-z]Date")
RECORD_NAME = re.compile(
    r"(?i)(record|patient|subject|participant|case|sample|serial|row)[\W_]?(no|nr|num|number|#)?\.?"
    r"|(no|nr|#|index|key|seqn)\.?"
)
# 1990 to 2035, as a spreadsheet counts days.
SERIAL_DATES = (32_874, 49_674)
NINES = (9, 99, 999, 9_999, 99_999, 999_999)
FEW_ROWS = 5
# Below this many rows, chance alone makes such patterns.
ENOUGH_ROWS = 30


def numbers_of(values: pd.Series) -> Floats:
    """The values that are present; none if the column does not hold numbers."""
    if not types.is_any_real_numeric_dtype(values):
        return np.empty(0)
    numbers = values.to_numpy(dtype=float)
    return numbers[~np.isnan(numbers)] if values.hasnans else numbers


def are_whole(numbers: Floats) -> bool:
    return all((part == np.round(part)).all() for part in (numbers[:100], numbers))


def are_dates(numbers: Floats, name: str) -> bool:
    if not len(numbers):
        return False
    low, high = numbers.min(), numbers.max()
    if DATE_NAME.search(name):
        return bool(low > 3_000)
    in_range = any(a <= low and high <= b for a, b in (SERIAL_DATES, (19_000_101, 20_991_231)))
    return bool(in_range and len(numbers) >= ENOUGH_ROWS and are_whole(numbers))


def are_identifiers(numbers: Floats, name: str) -> bool:
    """Whole numbers that are so named, or that never repeat and ascend or have one long length."""
    if len(numbers) < ENOUGH_ROWS or not are_whole(numbers) or numbers.min() < 0:
        return False
    if RECORD_NAME.fullmatch(name):
        return len(pd.unique(numbers)) > FEW_VALUES
    shortest, longest = (len(str(int(end))) for end in (numbers.min(), numbers.max()))
    is_long = shortest == longest > 6 and len(pd.unique(numbers)) == len(numbers)
    return is_long or bool((np.diff(numbers) > 0).all())


def code_counts(numbers: Floats) -> np.ndarray | None:
    """The rows at each value, if these are a few whole numbers from 0 or 1, and perhaps a 9."""
    if not len(numbers) or numbers.min() not in (0, 1) or numbers.max() > 9:
        return None
    if not are_whole(numbers):
        return None
    counts = np.bincount(numbers.astype(int), minlength=10)
    # Questionnaires keep 9 for "other" or "not known".
    run = np.trim_zeros(counts[:9])
    counts = np.append(run, counts[9]) if counts[9] else run
    return counts if len(run) <= FEW_VALUES and np.count_nonzero(counts) > 2 else None


def missing_code(numbers: Floats) -> float | None:
    """A run of nines that no measurement comes near, such as 999 among ages."""
    if not len(numbers):
        return None
    for code in (numbers.min(), numbers.max()):
        if abs(code) in NINES and len(rest := numbers[numbers != code]) >= ENOUGH_ROWS / 3:
            gap = np.abs(rest - code).min()
            apart = gap > np.ptp(rest) > 0 and (code < 0 or code > 99 or rest.max() < 9 < code)
            if apart or (code < -9 and rest.min() >= 0):
                return float(code)
    return None


def doubtful_value(numbers: Floats) -> float | None:
    """A 0, -1, -9, 9 or 99 that stands well apart at one end: perhaps missing, perhaps true."""
    if len(numbers) < ENOUGH_ROWS:
        return None
    for end, sign, usual in ((numbers.min(), 1, (0, -1, -9)), (numbers.max(), -1, NINES)):
        if end in usual and np.count_nonzero(numbers == end) > 1:
            gaps = np.diff(np.unique(sign * numbers)[:12])
            if len(gaps) > 1 and gaps[0] >= 5 * np.median(gaps[1:]):
                return float(end)
    return None
