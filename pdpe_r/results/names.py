"""What people read in place of column names: labels, units, moves and the outcome."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from pdpe_r.data.features import Feature
from pdpe_r.data.labels import label_text
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.text import format_number, with_minus

# Classes that add nothing to a label such as "Death".
PLAIN_YES = ("1", "true", "yes")


@dataclass(frozen=True)
class Names:
    labels: Mapping[Hashable, str]
    units: Mapping[Hashable, str]
    features: Mapping[Hashable, Feature]

    def __call__(self, name: Hashable) -> str:
        return self.labels.get(name, self.labels.get(str(name), str(name)))

    def with_unit(self, name: Hashable) -> str:
        label, unit = self(name), self.units.get(name)
        return f"{label} ({unit})" if unit and f"({unit})" not in label else label

    def level(self, name: Hashable, level: Hashable) -> str:
        return self.features[name].level_text(level)

    def move(self, name: Hashable, contrast: str) -> str:
        """Such as "+10 years", "+1 SD (12.3 years)" or "drug vs placebo"."""
        feature = self.features[name]
        if feature.levels:
            return contrast
        size = format_number(feature.step, 3 if feature.step_is_sd else 6, signed=True)
        amount = f"{with_minus(size)} {self.units.get(name, '')}".strip()
        return f"+1 SD ({amount.removeprefix('+')})" if feature.step_is_sd else amount

    def moved(self, name: Hashable, contrast: str) -> str:
        return f"{self(name)}, {self.move(name, contrast)}"


def names_of(result: EffectTables) -> Names:
    account, settings = result.account, result.record
    return Names(
        {**getattr(account, "labels", {}), **settings["labels"]},
        settings.get("units", {}),
        {feature.name: feature for feature in result.features},
    )


def time_text(result: EffectTables, time: float) -> str:
    unit = result.record.get("time_unit")
    return f"{time:,g} {unit}" if unit else f"time {time:g}"


def quantity(result: EffectTables) -> str:
    """What the estimates are changes in, with the outcome's label and the horizon's unit."""
    settings, names = result.record, names_of(result)
    words, outcome = settings["quantity"], settings["outcome"]
    if horizon := settings["horizon"]:
        words = words.replace(f"time {horizon:g}", time_text(result, horizon))
    if outcome is None or (label := names.with_unit(outcome)) == outcome:
        return words
    if label_text(result.positive).lower() in PLAIN_YES:
        words = words.replace(f"{outcome} = {result.positive}", outcome)
    before, found, after = words.partition(f" of {outcome}")
    if found:
        return f"{before} of {label}{after}"
    return words.removesuffix(outcome) + label if words.endswith(outcome) else words
