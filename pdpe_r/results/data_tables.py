"""The tables of `estimate`: corrected values, with the model's own beside them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.sample import Sample
from pdpe_r.effects.estimands import Contrast, Kind, Questions
from pdpe_r.inference.estimates import Estimates
from pdpe_r.results.tables import Tabulator, empty_table

NOT_CORRECTED = "with so many pairs, only flagged or requested ones are estimated"
FIXED_IN_SUBGROUP = "the feature defines the subgroups"
PAIR_COLUMNS = (
    *("feature_1", "feature_2", "estimate", "conf_low", "conf_high", "p_value", "p_adjusted"),
    *("flagged", "std_error", "joint", "joint_low", "joint_high", "model_estimate"),
    *("contrast_1", "contrast_2", "note", "withheld"),
)
DIFFERENCE_COLUMNS = (
    *("group", "reference", "feature", "contrast", "estimate", "std_error", "conf_low"),
    *("conf_high", "p_value", "withheld", "p_any"),
)
VALUE_COLUMNS = r"^(estimate|relative|mean_|ratio|odds_ratio|std_error|conf_|joint)"


@dataclass(frozen=True, eq=False)
class DataTables:
    sample: Sample
    # It holds the questions that were answered; `asked` may hold more pairs.
    tabulator: Tabulator
    asked: Questions

    def of_rows(
        self, rows: Integers, means: Estimates, own: Floats, tests: pd.DataFrame
    ) -> dict[str, pd.DataFrame]:
        """`own` holds the model's uncorrected means."""
        tabulator = self.tabulator

        def uncorrected(kind: Kind, contrast: Contrast) -> dict[str, Floats]:
            return {"model_estimate": tabulator.questions.signs(kind, contrast) @ own}

        effects = pd.DataFrame(tabulator.effects(means) | uncorrected("effect", "change"))
        effects["rows"] = self._rows_with_feature(rows)
        if len(tabulator.questions.of("effect")) < len(self.sample.features):
            effects["relative"] = np.nan
        pairs = tabulator.interactions(means) | uncorrected("pair", "four_corner")
        curves = pd.DataFrame(tabulator.curves(means) | uncorrected("curve", "after"))
        return {
            "effects": effects,
            "interactions": self._all_pairs(pd.DataFrame(pairs).drop(columns="p_value"), tests),
            "joint": pd.DataFrame(tabulator.joint(means) | uncorrected("joint", "change")),
            "curves": curves.drop(columns="p_value"),
        }

    def differences(self, means: Estimates) -> pd.DataFrame:
        """From the means of all rows and of each subgroup. Empty without subgroups."""
        if self.sample.by is None or len(self.sample.by.labels) < 2:
            return empty_table(DIFFERENCE_COLUMNS).copy()
        table = pd.DataFrame(self.tabulator.differences(means, self.sample.by))
        return table[~table["feature"].isin(self.fixed)].reset_index(drop=True)

    def without_fixed(self, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """A subgroup holds no evidence on the effect of the feature that defines it."""
        blanked = {name: table.copy() for name, table in tables.items()}
        for table in blanked.values():
            fixed = table.filter(regex="^feature(_[12])?$").isin(self.fixed).any(axis=1)
            table.loc[fixed, table.filter(regex=VALUE_COLUMNS).columns] = np.nan
            table.loc[fixed, "withheld"] = FIXED_IN_SUBGROUP
        return blanked

    @property
    def fixed(self) -> list[object]:
        by = self.sample.by
        return [f.name for f in self.sample.features if by and f.levels and str(f.name) == by.name]

    def _rows_with_feature(self, rows: Integers) -> list[int]:
        counted, counts = rows[self.sample.weights[rows] > 0], []
        for effect in self.tabulator.questions.of("effect"):
            apart = self.sample.set_apart.get(self.sample.features[effect.members[0]].name)
            lost = 0 if apart is None else int(apart[counted].sum())
            counts += [len(counted) - lost] * len(effect.reported)
        return counts

    def _all_pairs(self, answered: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
        done, asked = set(self.tabulator.questions.of("pair")), self.asked.of("pair")
        is_done = np.repeat([pair in done for pair in asked], [len(p.reported) for p in asked])
        tested = pd.DataFrame(replace(self.tabulator, questions=self.asked).tested_pairs(tests))
        table = tested.join(answered.set_axis(np.flatnonzero(is_done)))
        return table.fillna({"withheld": NOT_CORRECTED})[list(PAIR_COLUMNS)]


def with_models_own(corrected: pd.DataFrame, own: pd.DataFrame, name: str) -> pd.DataFrame:
    """The columns of `explain`'s table in their order, with corrected values, and then the rest."""
    if name == "interactions":
        # A wide table's `own` holds only the pairs that were corrected.
        done = set(_pair_names(own))
        own = own.set_axis(corrected.index[[pair in done for pair in _pair_names(corrected)]])
    added = {column: own[column] for column in own.columns.difference(corrected.columns)}
    added["model_estimate"] = own["estimate"]
    if "conf_low" in own and own["conf_low"].notna().any():
        added |= {"model_conf_low": own["conf_low"], "model_conf_high": own["conf_high"]}
    table = corrected.assign(**added)
    return table[list(dict.fromkeys([*own.columns, *table.columns]))]


def _pair_names(table: pd.DataFrame) -> list[tuple[object, object]]:
    return list(zip(table["feature_1"], table["feature_2"], strict=True))
