"""From corner means to the tidy tables of effects, interactions and joint effects."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.features import Feature
from pdpe_r.data.sample import Subgroups
from pdpe_r.effects.estimands import Contrast, Kind, Questions
from pdpe_r.effects.sums import LOG_ODDS, Totals, relative_importance
from pdpe_r.effects.ttest import paired_t_test
from pdpe_r.inference.estimates import Estimates


@dataclass(frozen=True, eq=False)
class Tabulator:
    """The tables of one subgroup, or of all rows."""

    features: Sequence[Feature]
    questions: Questions
    means: Estimates
    totals: Totals
    scale: int
    alpha: float

    def effects(self) -> pd.DataFrame:
        effects = self._contrast("effect", "change")
        low, high = effects.interval(self.alpha)
        cells = self._cells("effect")
        return pd.DataFrame(
            {
                "feature": [name for ((name, _),) in cells],
                "contrast": [contrast for ((_, contrast),) in cells],
                "estimate": effects.values,
                "relative": relative_importance(effects.values),
                "conf_low": low,
                "conf_high": high,
                "extrapolated": self.totals.outside.mean,
                "std_error": effects.std_error,
                "mean_absolute": self.totals.absolute.mean[self.scale],
                "estimate_logit": self._in_log_odds("effect", "change"),
                "rows": self.totals.rows,
            }
        )

    def interactions(self, tests: pd.DataFrame) -> pd.DataFrame:
        """`tests` has a row for each pair, which its contrasts share."""
        cells, paper = self._cells("pair"), self.totals.paper
        number = np.repeat(tests.index, [len(pair.reported) for pair in self.questions.of("pair")])
        adjusted = tests["p_adjusted"].to_numpy(dtype=float)[number]
        t, p = paired_t_test(paper, self.totals.rounding)
        return pd.DataFrame(
            {
                "feature_1": [first[0] for first, _ in cells],
                "feature_2": [second[0] for _, second in cells],
                "joint": self._contrast("pair", "change").values,
                "estimate": self._contrast("pair", "four_corner").values,
                "estimate_logit": self._in_log_odds("pair", "four_corner"),
                "paper_contrast": np.where(paper.weight > 0, paper.mean, np.nan),
                "paper_t": t,
                "paper_p": p,
                "p_value": tests["p_value"].to_numpy(dtype=float)[number],
                "p_adjusted": adjusted,
                "flagged": adjusted < self.alpha,
                "contrast_1": [first[1] for first, _ in cells],
                "contrast_2": [second[1] for _, second in cells],
                "note": tests["note"].to_numpy()[number],
            }
        )

    def joint(self) -> pd.DataFrame:
        joint, cells = self._contrast("joint", "change"), self._cells("joint")
        low, high = joint.interval(self.alpha)
        return pd.DataFrame(
            {
                "features": [tuple(name for name, _ in cell) for cell in cells],
                "contrast": ["; ".join(f"{name} {to}" for name, to in cell) for cell in cells],
                "estimate": joint.values,
                "conf_low": low,
                "conf_high": high,
            }
        )

    def _contrast(self, kind: Kind, contrast: Contrast) -> Estimates:
        return self.means.combine(self.questions.signs(kind, contrast))

    def _in_log_odds(self, kind: Kind, contrast: Contrast) -> Floats:
        values = self.questions.signs(kind, contrast) @ self.totals.corners.mean[LOG_ODDS]
        return values * (1.0 if self.totals.all_probabilities else np.nan)

    def _cells(self, kind: Kind) -> list[list[tuple[Hashable, str]]]:
        """For each row of a table, the name and the contrast of each feature that moves."""
        named = [[(f.name, contrast) for contrast in f.contrasts] for f in self.features]
        return [
            [named[j][setting - 1] for j, setting in zip(estimand.members, corner, strict=True)]
            for estimand in self.questions.of(kind)
            for corner in estimand.reported
        ]


def stacked(tables: Sequence[pd.DataFrame], by: Subgroups) -> pd.DataFrame:
    """The subgroups' tables as one, with a first column that names the subgroup."""
    whole = pd.concat(dict(zip(by.labels, tables, strict=True)), names=["group"])
    return whole.reset_index(level=0).reset_index(drop=True)
