"""A sample's table for a learner that knows nothing of values set apart, or of codes as levels.

The estimates still treat both as levels, since the correction does.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import pandas as pd

from pdpe_r.effects.predictor import Predictor


@dataclass(frozen=True)
class StandIns:
    # Columns of codes that the learner gets as numbers, as its user gave them.
    numbers: tuple[Hashable, ...] = ()

    def table(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A gap takes its column's middle or commonest value."""
        return self._changed(rows, _usual_values(rows))

    def predictor(self, plain: Predictor, like: pd.DataFrame) -> Predictor:
        usual = _usual_values(like)
        if not (usual or self.numbers):
            return plain
        return replace(plain, function=lambda rows: plain(self._changed(rows, usual)), networks=())

    def _changed(self, rows: pd.DataFrame, usual: dict[Hashable, object]) -> pd.DataFrame:
        rows = rows.fillna(usual) if usual else rows
        coded = [name for name in self.numbers if rows[name].dtype == "category"]
        return (
            rows.astype({name: rows[name].cat.categories.dtype for name in coded})
            if coded
            else rows
        )


def _usual_values(frame: pd.DataFrame) -> dict[Hashable, object]:
    gappy = ((name, values.dropna()) for name, values in frame.items() if values.hasnans)
    return {
        name: values.quantile(interpolation="lower")
        if values.dtype.kind in "fi"
        else values.mode().iloc[0]
        for name, values in gappy
    }
