"""The units in which people read an explanation's estimates."""

import math
from dataclasses import dataclass

import numpy as np

from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.wording import quantity


@dataclass(frozen=True)
class Units:
    """Probabilities become percentage points, and all estimates share their decimal places."""

    factor: float
    decimals: int
    # After a number in a sentence, and as the heading of an axis.
    suffix: str
    heading: str

    def number(self, value: float) -> str:
        if math.isnan(value):
            return ""
        return f"{value * self.factor:+z,.{self.decimals}f}".replace("-", "−")

    def interval(self, low: float, high: float) -> str:
        return "" if math.isnan(low) else f"{self.number(low)} to {self.number(high)}"


def units_of(result: EffectTables) -> Units:
    on_log_odds = result.record["scale"] == "log-odds"
    in_points = result.output == "probability" and not on_log_odds
    factor = 100 if in_points else 1
    largest = factor * np.nan_to_num(result.overall.effects["estimate"].abs().max())
    # Three figures of the largest effect, but tenths of a point where those say enough.
    decimals = min(10, max(0, 2 - math.floor(math.log10(largest)))) if largest else 1
    heading = f"Change in {quantity(result)}"
    if in_points:
        decimals = 1 if largest >= 2 else decimals
        return Units(factor, decimals, "points of probability", f"{heading} (percentage points)")
    suffix = "in log-odds" if on_log_odds else f"in {quantity(result)}"
    return Units(factor, decimals, suffix, heading)


def interval_name(result: EffectTables) -> str:
    return f"{100 * (1 - result.record['alpha']):g}% interval"
