"""The result of `two_stage`."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from pdpe_r.inference.correction.folds import FOLDS
from pdpe_r.results.explanation import Explanation, Presented, Summarised
from pdpe_r.results.wording import paragraph, text_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Gaps in AUC or R² that are worth a note.
CLEARLY_WORSE = 0.03
NEAR_CHANCE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class TwoStage(Summarised):
    """Report stage one's effects. In stage two a product moves alone, as no real row can."""

    # What the data show or, for a model that came fitted, what it does.
    first: Presented
    # What `first_model` does.
    explanation: Explanation
    first_model: Any
    # Cross-validated scores of stage one's model, beside those of a plain regression.
    quality: pd.DataFrame
    pairs: tuple[tuple[Hashable, ...], ...] = ()
    # None if no pair was chosen.
    second: Explanation | None = None
    second_model: Any = None
    # For a `NetworkEnsemble`: how much each effect differs between its starts.
    start_spread: pd.DataFrame | None = None
    centred: bool = True
    remarks: tuple[str, ...] = ()

    @property
    def effects(self) -> pd.DataFrame:
        return self.first.effects

    @property
    def interactions(self) -> pd.DataFrame:
        return self.first.interactions

    @property
    def curves(self) -> pd.DataFrame:
        return self.first.curves

    @property
    def differences(self) -> pd.DataFrame:
        """Empty without subgroups, or for a model that came fitted."""
        return getattr(self.first, "differences", pd.DataFrame())

    @property
    def flagged_pairs(self) -> list[tuple[Hashable, Hashable]]:
        return self.first.flagged_pairs

    @property
    def record(self) -> Mapping[str, Any]:
        return self.first.record

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.first.notes, *self._own_notes())

    @property
    def caveats(self) -> tuple[str, ...]:
        return (*self.first.caveats, *self._own_notes())

    def _own_notes(self) -> list[str]:
        notes = list(self.remarks)
        # Corrected estimates hold whether or not the model predicts well.
        if len(self.quality) and isinstance(self.first, Explanation):
            score, chance = ("auc", 0.5) if "auc" in self.quality else ("r_squared", 0.0)
            model, baseline = self.quality[score]
            if model < chance + NEAR_CHANCE:
                notes.append(
                    "On held-out rows the model does little better than chance, so its effects "
                    "are mostly noise."
                )
            elif model < baseline - CLEARLY_WORSE:
                notes.append(
                    f"On held-out rows the model does worse than {self.quality['model'][1]}, "
                    "which may suit these data better."
                )
        return notes

    def summary(self) -> str:
        parts = ["Stage one", self.first.summary()]
        if len(self.quality):
            parts += [
                f"Held-out quality ({FOLDS}-fold cross-validation):",
                text_table(self.quality),
            ]
        if self.start_spread is not None:
            between, left = self.start_spread[["sd_between_starts", "seed_error"]].max()
            parts.append(
                paragraph(
                    f"Between starts an effect's SD is at most {between:.2g}; "
                    f"in their mean, at most {left:.2g}."
                )
            )
        if self.second is not None:
            columns = ["feature", "contrast", "estimate", "conf_low", "conf_high", "relative"]
            parts += [
                "Stage two: the model's effects, refitted with each chosen product as a feature",
                text_table(self.second.effects[columns]),
            ]
        elif not self.pairs:
            parts.append("No pair was chosen, so there is no stage two.")
        return "\n\n".join([*parts, *(paragraph(f"- {note}") for note in self._own_notes())])

    def methods(self) -> str:
        """A paragraph for a methods section that states what was done."""
        sentences = [self.first.methods()]
        if len(self.quality):
            sentences.append(f"Predictive quality was assessed by {FOLDS}-fold cross-validation.")
        if self.second is not None:
            listed = "; ".join(" and ".join(map(str, pair)) for pair in self.pairs)
            centred = ", with continuous factors centred," if self.centred else ""
            sentences.append(
                f"In a second stage the product of each chosen pair ({listed}){centred} was added "
                "as an input, the model was refitted, and each product was moved as a feature of "
                "its own."
            )
            if self.second.record["refits"]:
                sentences.append("Second-stage intervals do not allow for the choice of pairs.")
        return " ".join(sentences)

    def plot(self, kind: str = "effects") -> "Figure":
        """Stage one's plots; see `Explanation.plot`."""
        return self.first.plot(kind)
