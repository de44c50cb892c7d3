"""The units in which people read a result's estimates."""

import math
from dataclasses import dataclass

import numpy as np

from pdpe_r.data.family import Count
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.estimation_tables import EstimationTables
from pdpe_r.results.names import names_of, quantity
from pdpe_r.results.text import decimals_for, format_fixed, with_interval
from pdpe_r.results.wording import level


@dataclass(frozen=True)
class Units:
    """Probabilities become percentages, and all estimates share their decimal places."""

    factor: float
    decimals: int
    # What is averaged, in a word and in full.
    noun: str
    quantity: str
    # After a change in a sentence.
    suffix: str
    in_percent: bool = False

    @property
    def change(self) -> str:
        return f"change in {self.quantity}{' (percentage points)' * self.in_percent}"

    @property
    def ratio(self) -> str:
        return "ratio of means" if self.noun == "mean" else f"{self.noun} ratio"

    @property
    def heading(self) -> str:
        return capital(self.change)

    def number(self, value: float) -> str:
        return format_fixed(value * self.factor, self.decimals, signed=True)

    def interval(self, low: float, high: float) -> str:
        return "" if math.isnan(low) else f"{self.number(low)} to {self.number(high)}"

    def estimate(self, value: float, low: float, high: float) -> str:
        return with_interval(self.number, value, low, high)

    def mean(self, value: float) -> str:
        """A risk, rate or mean, as opposed to a change in one."""
        return format_fixed(value * self.factor, self.decimals)

    def in_heading(self, words: str) -> str:
        return f"{words}, %" if self.in_percent else words


def units_of(result: EffectTables, *, of_outcome: bool = False) -> Units:
    """`of_outcome` asks for the outcome's own units, even where effects are in log-odds."""
    effects, words = result.overall.effects, quantity(result)
    sizes = effects["estimate"][effects["conf_low"].notna() | effects["conf_low"].isna().all()]
    largest = np.nan_to_num(sizes.abs().max())
    # Two figures of a typical interval's width are all that the data give.
    shown = max(largest, 10 * (effects["conf_high"] - effects["conf_low"]).fillna(0).median())
    if result.record["scale"] == "log-odds":
        if of_outcome:
            return Units(100, 1, "risk", words.replace("log-odds", "probability", 1), "", True)
        return Units(1, decimals_for(shown), "log-odds", words, "in log-odds")
    if result.output == "probability":
        # Tenths of a point say enough, unless the outcome is rare.
        is_common = largest >= 0.02 or effects["mean_before"].max() >= 0.05
        decimals = 1 if is_common and largest >= 0.005 else decimals_for(100 * largest, 2)
        return Units(100, decimals, "risk", words, "percentage points", in_percent=True)
    if isinstance(result, EstimationTables) and isinstance(result.sample.family, Count):
        if result.sample.exposure is not None:
            return _rate_units(result, shown)
        return Units(1, decimals_for(shown), "mean", words, "events")
    unit = names_of(result).units.get(result.record["outcome"])
    return Units(1, decimals_for(shown), "mean", words, unit or f"in {words}")


def _rate_units(result: EstimationTables, size: float) -> Units:
    sample, unit = result.sample, result.record.get("time_unit")
    assert sample.exposure is not None
    rate = np.average(sample.y / sample.exposure, weights=sample.weights * sample.exposure)
    factor = 1 if rate >= 1 else 10 ** max(2, math.ceil(-math.log10(rate)))
    per = f"{factor:,} person-{unit}" if unit else f"{factor:,} units of person-time"
    if factor == 1:
        per = f"person-{unit.removesuffix('s')}" if unit else "unit of person-time"
    words = f"rate of {names_of(result)(sample.family.name)} per {per}"
    return Units(factor, decimals_for(factor * size), "rate", words, f"per {per}")


def interval_name(result: EffectTables) -> str:
    """Refits show how a model varies, which is no confidence interval for the population."""
    return f"{level(result)} {'CI' if isinstance(result, EstimationTables) else 'interval'}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
