"""The sample on which a fitted model is explained."""

from dataclasses import replace
from typing import Any

import pandas as pd

from pdpe_r.analysis.options import Options
from pdpe_r.data.family import Family, holds_outcome
from pdpe_r.data.features import as_names, by_name
from pdpe_r.data.frames import as_column
from pdpe_r.data.one_hot import refuse_split_groups
from pdpe_r.data.sample import Sample
from pdpe_r.effects.predictor import Predictor


def sample_for_model(
    frame: pd.DataFrame, y: Any, family: Family | None, predictor: Predictor, options: Options
) -> Sample:
    """Features are the columns that the model uses or, if it does not say, those with no role."""
    unused = options.roles
    if predictor.columns is not None:
        used = set(predictor.columns)
        unused = {name: "not used by the model" for name in frame.columns if name not in used}
    elif y is not None and holds_outcome(frame, labels := as_column(y, frame, "y")):
        unused[labels.name] = "the outcome"
    steps, kinds = by_name(options.steps, "steps"), by_name(options.kinds, "kinds")
    if options.groups is None and (named := {*as_names(options.exclude), *steps, *kinds}):
        refuse_split_groups(frame, named, unused)
    groups = by_name(options.groups, "groups")
    settled = {*steps, *(column for columns in groups.values() for column in columns)}
    # Stating the kind of a 0/1 column would take it out of its one-hot group.
    coded = [c for c in predictor.categorical if c not in settled and frame[c].nunique() > 2]
    kinds = {**dict.fromkeys(coded, "categorical"), **kinds}
    return replace(options, kinds=kinds).sample(frame, y, family, unused)
