"""The sample that a model is to be fitted to."""

from dataclasses import replace
from typing import Any

import pandas as pd

from pdpe_r.analysis.options import Options
from pdpe_r.data.family import holds_outcome, read_family
from pdpe_r.data.features import as_names
from pdpe_r.data.frames import as_column, as_frame
from pdpe_r.data.sample import Sample
from pdpe_r.errors import InputError


def sample_for_fitting(X: Any, y: Any, options: Options) -> Sample:
    """Its table holds the features' columns alone."""
    frame = as_frame(X)
    labels, roles = as_column(y, frame, "y"), options.roles
    family = read_family(labels, options.positive)
    if holds_outcome(frame, labels) and labels.name not in [*as_names(options.exclude), *roles]:
        raise InputError(f"X holds the outcome {labels.name!r}. Drop that column.")
    sample = options.sample(frame, labels, family, roles)
    used = {column for feature in sample.features for column in feature.columns}
    # Categories coded as numbers must not be fitted as quantities.
    coded = {
        feature.name: "category"
        for feature in sample.features
        if feature.kind == "categorical"
        and len(feature.columns) == 1
        and pd.api.types.is_numeric_dtype(frame[feature.name])
    }
    return replace(sample, frame=frame[[c for c in frame.columns if c in used]].astype(coded))
