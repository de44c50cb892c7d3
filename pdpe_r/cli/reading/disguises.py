"""Numbers that are not measurements: identifiers, dates, codes, and stand-ins for missing."""

import re

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.cli.reading.columns import FEW_VALUES
from pdpe_r.data.screening import IDENTIFIER_NAME, are_whole, numbers_of

DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|dob|datum|fecha|timestamp|dt)($|[\W_\d]))|[a-z]Date")
PERSON_NAME = re.compile(
    r"(?i)(record|patient|subject|participant|case|sample)[\W_]?(no|nr|num|number|code|#)?\.?"
    r"|(patient|pt|subject|participant|first|last|full|family|given|sur)?[\W_]?(name|initials)"
)
# Only where no value repeats: "NO" may be nitric oxide, and "index" a score.
COUNTER_NAME = re.compile(r"(?i)(serial|row)?[\W_]?(no|nr|num|number|#)?\.?|index|key|seqn")
# 1990 to 2035, as a spreadsheet counts days.
SERIAL_DATES = (32_874, 49_674)
NINES = (9, 99, 999, 9_999, 99_999, 999_999)
# What questionnaires use for no answer: 8, 77, 98, 999.9, -9 and their like.
CODE = re.compile(r"([789])\1*(\.9+)?|9+[78]")
FEW_ROWS = 5
# Below this many rows, chance alone makes such patterns.
ENOUGH_ROWS = 30


def are_dates(numbers: Floats, name: str) -> bool:
    if not len(numbers):
        return False
    low, high = numbers.min(), numbers.max()
    if DATE_NAME.search(name):
        return bool(low > 3_000)
    if len(numbers) < ENOUGH_ROWS or not are_whole(numbers):
        return False
    if low >= 19_000_101 and high <= 20_991_231:
        spelled = pd.unique(numbers).astype(int).astype(str)
        return bool(pd.to_datetime(spelled, format="%Y%m%d", errors="coerce").notna().mean() > 0.9)
    return bool(SERIAL_DATES[0] <= low and high <= SERIAL_DATES[1])


def is_named_identifier(values: pd.Series) -> bool:
    """Whether the heading names people or records, and the values are many words or integers."""
    name = str(values.name)
    if not (PERSON_NAME.fullmatch(name) or IDENTIFIER_NAME.search(name)):
        return False
    return are_whole(numbers_of(values)) and values.nunique() > FEW_VALUES


def are_identifiers(numbers: Floats, name: str) -> bool:
    """Whole numbers that never repeat, and that are so named, ascend or have one long length."""
    if len(numbers) < ENOUGH_ROWS or not are_whole(numbers) or numbers.min() < 0:
        return False
    shortest, longest = (len(str(int(end))) for end in (numbers.min(), numbers.max()))
    if shortest == longest > 6 or COUNTER_NAME.fullmatch(name):
        return len(pd.unique(numbers)) == len(numbers)
    return bool((np.diff(numbers) > 0).all())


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
    """A 0, a -1 or a usual code that stands well apart at one end: perhaps missing, or true."""
    if len(numbers) < ENOUGH_ROWS:
        return None
    for end, sign in ((numbers.min(), 1), (numbers.max(), -1)):
        is_usual = (sign == 1 and end in (0, -1)) or CODE.fullmatch(f"{-sign * end:.10g}")
        if is_usual and np.count_nonzero(numbers == end) > 1:
            gaps = np.diff(np.unique(sign * numbers)[:12])
            if len(gaps) > 1 and gaps[0] >= 5 * np.median(gaps[1:]):
                return float(end)
    return None
