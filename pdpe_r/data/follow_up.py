"""Follow-up to a horizon: whose outcome is known, and how far the data reach."""

from dataclasses import dataclass
from decimal import ROUND_DOWN, Context
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.arrays import Floats, Integers
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

CENSORED, EVENT, COMPETING = 0, 1, 2
# Past the time at which fewer remain, a few rows would stand for everyone.
MIN_FOLLOWED_ROWS, MIN_FOLLOWED_SHARE = 10, 0.1


@dataclass(frozen=True, eq=False)
class FollowUp:
    times: Floats
    # How each row's follow-up ended, however late.
    endings: Integers
    horizon: float

    def ended_by(self, ending: int) -> np.ndarray:
        """The rows that ended so in time to matter. Censoring at the horizon hides nothing."""
        in_time = self.times < self.horizon if ending == CENSORED else self.times <= self.horizon
        return in_time & (self.endings == ending)

    def exits(self, ending: int) -> tuple[Floats, Integers]:
        """The times of such endings, and at how many of them each row was at risk."""
        moments = np.unique(self.times[self.ended_by(ending)])
        at_risk = moments.searchsorted(self.times, side="right")
        if ending == CENSORED:
            # At a tie the event comes first, so its row could not have been censored.
            at_risk = np.where(self.endings == CENSORED, at_risk, moments.searchsorted(self.times))
        return moments, at_risk

    @cached_property
    def _kaplan_meier(self) -> tuple[Floats, Integers, Floats]:
        """With `exits`, the chance of being followed past none, one, two... of those times."""
        moments, at_risk = self.exits(CENSORED)
        leaving = np.bincount(at_risk, minlength=len(moments) + 1)
        lost = np.bincount(at_risk, self.ended_by(CENSORED), len(leaving))
        return moments, at_risk, np.cumprod(1 - lost / leaving[::-1].cumsum()[::-1])

    def plain_weights(self) -> Floats:
        """Inverse chances of a known outcome, if censoring does not depend on the features."""
        _, at_risk, followed = self._kaplan_meier
        known = ~self.ended_by(CENSORED)
        return known / np.where(known, followed[at_risk], 1)

    def longest_horizon(self) -> float:
        """This horizon, or the longest short of it that enough rows were followed to."""
        last_rows = np.sort(self.times)[-MIN_FOLLOWED_ROWS:]
        return min([self.followed_until(MIN_FOLLOWED_SHARE), *last_rows[:1]])

    def followed_until(self, share: float) -> float:
        """This horizon, or the time at which censoring leaves under this share."""
        moments, _, followed = self._kaplan_meier
        return min([self.horizon, *moments[followed[1:] < share][:1]])

    def shortfall(self) -> str:
        if self.longest_horizon() == self.horizon:
            return ""
        remaining = np.count_nonzero(self.times >= self.horizon)
        return f"{remaining:,} of {len(self.times):,} rows were followed to the horizon"

    def check_events(self) -> None:
        if not self.ended_by(EVENT).any():
            raise InputError(
                f"No event comes by {option('horizon', self.horizon)}: the first is at "
                f"{self.times[self.endings == EVENT].min():g}. The horizon is in the times' units."
            )


def rounded_down(time: float) -> float:
    """To four figures, so that a time which a message advises is itself accepted."""
    return float(Context(4, ROUND_DOWN).create_decimal(str(float(time))))


def read_times(column: pd.Series, may_be_zero: bool) -> Floats:
    name = option("time") if column.name is None else f"The time {column.name!r}"
    if types.is_timedelta64_dtype(column.dtype) or types.is_datetime64_any_dtype(column.dtype):
        raise InputError(f"{name} holds dates or durations. Give the time elapsed as a number.")
    if missing := column.isna().sum():
        raise InputError(f"{name} is missing in {missing:,} row(s). Drop those rows.")
    times = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    wrong = ~np.isfinite(times) | (times < 0 if may_be_zero else times <= 0)
    if wrong.any():
        raise InputError(
            f"{name} must hold numbers {'of 0 or more' if may_be_zero else 'above 0'}, but "
            f"{wrong.sum():,} of them are not, such as {column[wrong].tolist()[0]!r}."
        )
    return times
