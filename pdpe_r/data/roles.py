"""Columns that may be no features. Values that prove it settle the matter; otherwise we ask."""

import re

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.cells import FEW_VALUES
from pdpe_r.data.columns import Column
from pdpe_r.data.levels import CODE_NAME, MANY_LEVELS
from pdpe_r.data.limits import MAX_LEVELS
from pdpe_r.data.questions import Question, in_or_out
from pdpe_r.data.screening import IDENTIFIER_NAME, MANY_VALUES, ROWS_FOR_A_COUNTER, are_whole

SUBJECT_NAME = re.compile(
    rf"{IDENTIFIER_NAME.pattern}|(?i:^((record|pat(ient)?|pt|subj(ect)?|participant|person|case"
    r"|sample|chart|serial|row|obs)[\W_]?(no|nr|num|number|code|#)?\.?|n[or]\.|seqn|u?subjid"
    r"|column 1|\.\.\.1)$)"
)
PERSON_NAME = re.compile(
    r"(?i)((.*[\W_])?(patient|pt|subject|participant|first|last|full|family|given|sur)[\W_]?)?"
    r"(name|initials)"
)
FULL_NAME = re.compile(
    r"((Dr|Mrs?|Ms)\.? )?[A-Z]([^\W\d]*[a-zà-ÿ]|\.),?( [A-Z]\.?)?( [A-Z][a-zà-ÿ'-]+)+"
)
DATE_NAME = re.compile(
    r"(?i)date|(^|[\W_])(do[bdex]|datum|fecha|dt)($|[\W_\d])|^(year|diag(nosis)?|entry|exit)$"
)
WEIGHT_NAME = re.compile(
    r"(?i).*(samp|survey|svy|final|design|pop|ipt?c?|llcp|post.?strat).*(weight|wg?t)s?\d*"
    r"|wt(int|mec|saf|dr|fa).*|(p|per|s)_?(weight|wg?t)|ip[tc]?w|weights"
    r"|(?P<any>w|pw|wg?ts?|wght|weight)"
)
DESIGN_NAME = re.compile(
    r"(?i)((?P<unit>(.*[\W_]|sdmv|var|p)?psu)|.*(stra|strat|strata|stratum|ststr|varstr))([\W_].*)?"
)
# By their number of digits, of which a leading 0 is lost.
DIGIT_DATES = {6: ("%m%d%y", "%d%m%y", "%y%m%d"), 8: ("%Y%m%d", "%m%d%Y", "%d%m%Y")}


def identifies_rows(column: Column) -> bool:
    """Whether each row has a value of its own, which is text, counts the rows or is so named."""
    values, counts = column.tally
    if len(values) <= FEW_VALUES or counts.max() > 1 or not are_whole(values):
        return False
    is_counter = len(values) >= max(ROWS_FOR_A_COUNTER, 0.8 * np.ptp(values))
    return column.has_levels or is_counter or bool(SUBJECT_NAME.search(str(column.name)))


def names_rows(column: Column) -> bool:
    is_many = len(column.tally[0]) > FEW_VALUES
    return is_many and (identifies_rows(column) or doubt_by_itself(column) is not None)


def doubt_by_itself(
    column: Column, clustered: bool = False, weighted: bool = False
) -> Question | None:
    """Judged before rare levels are pooled. No question quotes a value."""
    name, (values, counts) = column.name, column.tally
    if len(values) < 2:
        return None
    answers, text, is_many = in_or_out(name), str(name), len(values) > FEW_VALUES
    if not column.has_levels and _are_weights(column):
        role = {} if weighted else {"It is": {"weights": name}}
        return Question(name, "may be a sampling weight.", role | answers)
    if not column.has_levels and _are_dates(values, text):
        return Question(name, "may hold dates, stored as numbers.", answers)
    if column.has_levels and (counts >= 5).sum() >= MAX_LEVELS:
        del answers["Use it"]
    cluster = {"Rows that share a value belong together": {"cluster": name}}
    if clustered or counts.max() == 1:
        cluster = {}
    if (design := DESIGN_NAME.fullmatch(text)) and (design["unit"] or is_many):
        # Units numbered 1 and 2 in every stratum are no clusters, but their strata hold them.
        answers = cluster | answers if is_many else answers
        return Question(name, "may describe the study's design.", answers)
    if len(values) == 2 or not are_whole(values):
        return None
    if column.has_levels:
        names = [bool(FULL_NAME.fullmatch(str(level))) for level in column.levels[:100]]
        if counts.max() > 2 and (PERSON_NAME.fullmatch(text) or 4 < sum(names) > 0.8 * len(names)):
            return Question(name, "may hold persons' names.", answers | cluster)
        is_identifier = int((counts > 1).sum()) > max(MANY_LEVELS, len(counts) / 2)
    else:
        # Within known clusters, what counts up again and again is the day or the visit.
        is_identifier = is_many and _number_the_rows(column, clustered and float(counts.mean()) > 3)
    if is_identifier or SUBJECT_NAME.search(text):
        answers = cluster | answers if counts.mean() > 1.5 else answers | cluster
        return Question(name, "may be an identifier.", answers)
    return None


def _are_weights(column: Column) -> bool:
    """A plain "weight" is a body's, if its values allow."""
    (values, counts), named = column.tally, WEIGHT_NAME.fullmatch(str(column.name))
    if not named or values[0] < 0 or values[-1] == 1:
        return False
    mean = float(np.average(values, weights=counts))
    return not named["any"] or abs(mean - 1) < 1e-3 or (mean > 1e4 and values[-1] > 5 * values[0])


def _are_dates(values: Floats, name: str) -> bool:
    if DATE_NAME.search(name):  # A year is a feature, but 1995.43 is a day.
        return bool(np.abs(values).max() > (3_000 if are_whole(values) else 1_800))
    if len(values) <= FEW_VALUES or values[0] < 10_100 or not are_whole(values):
        return False
    width = 6 if values[-1] < 10**6 else 8
    spelled = [f"{value:0{width}.0f}" for value in values[:: len(values) // 100 + 1]]
    # Any number from 10100 to 13199 would pass for a day in January.
    forms = DIGIT_DATES[width] if np.ptp(values) > 10_000 or width == 8 else ()
    years = (pd.to_datetime(spelled, format=form, errors="coerce").year for form in forms)
    # Days from 2000 to 2030 as a spreadsheet counts them, and seconds since some epoch.
    is_serial = 36_526 <= values[0] < values[-1] <= 47_484 or values[0] > max(1e9, 0.7 * values[-1])
    return bool(is_serial or any(((year >= 1900) & (year < 2100)).mean() > 0.9 for year in years))


def _number_the_rows(column: Column, may_be_visits: bool) -> bool:
    """Whole numbers that count up, or that repeat far less than a measurement would by chance."""
    values, counts = column.tally
    steps, rows = np.diff(column.numbers()), counts.sum()
    if rows < 30 or values[0] < 0:
        return False
    if CODE_NAME.search(str(column.name)):
        return len(values) > MANY_LEVELS
    # A table may be sorted by age or by year, but those do not start at 1 or run to five digits.
    are_many = len(values) > MANY_VALUES
    from_one = values[0] <= 1 and np.ptp(values) < len(values) * (1.25 if are_many else 1)
    in_blocks = (steps >= 0).all() or (are_many and not may_be_visits and (steps == 0).mean() > 0.9)
    if in_blocks and (from_one or values[0] > 10_000):
        return True
    if (steps == 1).mean() > 0.8:
        return not may_be_visits
    repeats = rows - len(values)
    by_chance = rows**2 / (6 * (values[3 * len(values) // 4] - values[len(values) // 4]))
    one_long_length = len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}") > 6
    if not repeats and ((steps > 0).all() or one_long_length):
        return True
    return bool(repeats < rows / 20 and 8 + 10 * repeats < by_chance)
