"""What a comparison holds. Its plots are functions of this."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.attribution.comparison_scores import UNSIGNED, agreement
from pdpe_r.attribution.shapley_result import Attributions, by_player
from pdpe_r.effects.sums import relative_importance
from pdpe_r.errors import InputError
from pdpe_r.results.explanation import Explanation, Summarised
from pdpe_r.runtime.dialect import the_table

LABELS = {
    "pdpe": "PDPE",
    "shap": "SHAP",
    "lime": "LIME",
    "permutation": "Permutation",
    "logistic": "Logistic regression",
}
MOST_LISTED = 30


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonTables(Summarised):
    # A `feature` column, then each method's score in its own units.
    scores: pd.DataFrame
    # By method: its time, after warming up, and the rows that it used.
    seconds: pd.Series
    rows: pd.Series
    # PDPE's main effects, and the "shap" and "lime" values of the sampled rows.
    explanation: Explanation
    local: Mapping[str, Attributions]
    notes: tuple[str, ...]
    record: Mapping[str, Any]
    _frame: pd.DataFrame
    _explain_rows: Callable[[str, pd.DataFrame], Attributions]

    @property
    def labels(self) -> dict[str, str]:
        """The name under which each method that ran is shown."""
        linear = {"logistic": "Linear regression"} if not self.record["binary_outcome"] else {}
        return {method: linear.get(method, LABELS[method]) for method in self.seconds.index}

    @property
    def table(self) -> pd.DataFrame:
        """Relative importance: each score over the sum of its method's absolute scores."""
        table = self.scores.copy()
        for method in self.labels:
            # A shuffle that lowers the error is chance, not importance.
            scores = table[method].clip(lower=0 if method == UNSIGNED else None)
            table[method] = relative_importance(scores.to_numpy())
        return table

    @property
    def agreement(self) -> pd.DataFrame:
        """For each two methods: `same_sign`, `rank_correlation` and `same_top`."""
        directed = [feature.kind != "categorical" for feature in self.explanation.features]
        return agreement(self.table[list(self.labels)], directed)

    def largest(self, most: int) -> pd.DataFrame:
        """The rows of `table` with the largest mean size, largest first."""
        table = self.table
        return table.loc[table[list(self.labels)].abs().mean(axis=1).nlargest(most).index]

    def row(self, label: Hashable) -> pd.DataFrame:
        """One row of X, by its index label: each feature's value, PDPE, SHAP and LIME.

        PDPE is the change that `contrast` would bring, the largest if there are several. SHAP and
        LIME are what the present value contributes.
        """
        positions = np.flatnonzero(self._frame.index.isin([label]))
        if len(positions) != 1:
            raise InputError(
                f"{the_table()} has {len(positions)} rows labelled {label!r}; it must have one."
            )
        patient, features = self._frame.iloc[positions], self.explanation.features
        names = [feature.name for feature in features]
        effects = self.explanation.effects[["feature", "contrast"]].assign(
            pdpe=self.explanation.row_effects.iloc[positions[0]].to_numpy()
        )
        by_size = effects.sort_values("pdpe", key=abs, ascending=False, kind="stable")
        table = by_size.drop_duplicates("feature").sort_index().reset_index(drop=True)
        values = by_player(patient, {feature.name: feature.columns for feature in features})
        table.insert(1, "value", pd.Series([values[name].iloc[0] for name in names], dtype=object))
        for method, local in self.local.items():
            known = local.values[local.values.index.isin([label])]
            found = known if len(known) else self._explain_rows(method, patient).values
            table[method] = found[names].to_numpy()[0]
        return table

    def summary(self) -> str:
        positive, shown = self.explanation.positive, self.largest(MOST_LISTED)
        of_class = "" if positive is None else f" for the probability of {positive!r}"
        cut = f", the {len(shown)} largest" if len(shown) < len(self.scores) else ""
        costs = (
            f"{label} {self.seconds[method]:.3g} s ({self.rows[method]:,} rows)"
            for method, label in self.labels.items()
        )
        parts = [
            f"Relative importance{of_class}{cut}\n{_as_text(shown.rename(columns=self.labels))}"
        ]
        if len(self.labels) > 1:
            named = self.agreement.replace(dict.fromkeys(("method_1", "method_2"), self.labels))
            named["same_top"] = np.where(named["same_top"], "yes", "no")
            parts.append(f"Agreement\n{_as_text(named)}")
        return "\n\n".join([*parts, "\n".join([f"Time: {', '.join(costs)}.", *self.notes])])


def _as_text(table: pd.DataFrame) -> str:
    return table.to_string(index=False, na_rep="", float_format="{:z.3f}".format)
