"""Columns that are never features (empty, constant, dates, identifiers), and tests of numbers."""

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.arrays import Floats
from pdpe_r.errors import InputError

# Whole words only, so that "lipid" and "fluid" are not identifiers.
IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|mrn|uuid|identifier|rownames?)$|^id[\W_]|^unnamed: 0$|^(pat|subj)id$)"
    r"|[a-z](Id|ID)$"
)
# Below this many rows a run of whole numbers may well be ages or doses.
ROWS_FOR_A_COUNTER = 100
MANY_VALUES = 20
TIME_TYPES = {"date", "datetime", "datetime64", "period", "time", "timedelta", "timedelta64"}


class Reason(StrEnum):
    """Why a column is no feature. Saved networks hold these words."""

    EMPTY = "every value is missing"
    DATE = "a date or time; turn it into a number, such as years since entry, to use it"
    CONSTANT = "constant"
    IDENTIFIER = "looks like an identifier; state its kind to use it"


def numbers_of(values: pd.Series) -> Floats:
    """The values that are present; none if the column does not hold numbers."""
    if not types.is_any_real_numeric_dtype(values):
        return np.empty(0)
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    gaps = np.isnan(numbers)
    return numbers[~gaps] if gaps.any() else numbers


def are_whole(numbers: Floats) -> bool:
    return all((part == np.round(part)).all() for part in (numbers[:100], numbers))


def are_rounded(numbers: Floats, decimals: int = 2) -> bool:
    """Whether they have few decimals, as recorded values do and computed ones do not."""
    return np.allclose(numbers[:200], numbers[:200].round(decimals), rtol=1e-7, atol=0)


def reason_to_exclude(values: pd.Series, overridden: bool, has_step: bool) -> Reason | None:
    """Why the column is no feature, or None. The user's word (`overridden`) beats a guess."""
    if len(numbers := numbers_of(values)):
        if numbers.min() == numbers.max() and not has_step:
            return Reason.CONSTANT
        is_identifier = not overridden and _numbers_identify_rows(numbers, str(values.name))
    elif (present := values.dropna() if values.hasnans else values).empty:
        return Reason.EMPTY
    elif types.infer_dtype(present) in TIME_TYPES:
        return Reason.DATE
    else:
        count = present.nunique()
        if count == 1:
            return Reason.CONSTANT
        is_identifier = not overridden and _text_identifies_rows(count, len(present), values.name)
    return Reason.IDENTIFIER if is_identifier else None


def nothing_left(excluded: Mapping[Any, str]) -> InputError:
    reasons = "; ".join(f"{name!r}: {why}" for name, why in list(excluded.items())[:5])
    return InputError(f"No column can be used. {reasons}.")


def _numbers_identify_rows(numbers: np.ndarray, name: str) -> bool:
    named = IDENTIFIER_NAME.search(name) is not None
    spans_a_counter = len(numbers) >= ROWS_FOR_A_COUNTER and np.ptp(numbers) == len(numbers) - 1
    if not (named or spans_a_counter) or not are_whole(numbers):
        return False
    count = len(pd.unique(numbers))
    return count > 2 if named else count == len(numbers)


def _text_identifies_rows(count: int, rows: int, name: object) -> bool:
    if IDENTIFIER_NAME.search(str(name)):
        return count > MANY_VALUES or count == rows
    return count > MANY_VALUES and count > rows / 2
