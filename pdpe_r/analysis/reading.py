"""From a table and the user's options to a `Sample`, for a fitted model or for one to be fitted."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from pdpe_r.analysis.options import Options
from pdpe_r.data.family import Family, holds_outcome, read_family
from pdpe_r.data.features import FeatureSet, as_names, by_name, read_features
from pdpe_r.data.frames import as_column, as_frame
from pdpe_r.data.one_hot import refuse_split_groups
from pdpe_r.data.sample import Sample
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError


def sample_for_model(
    frame: pd.DataFrame, y: Any, family: Family | None, predictor: Predictor, options: Options
) -> Sample:
    """Features are the columns that the model uses or, if it does not say, those with no role."""
    unused = _roles(options)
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
    return _read(frame, y, family, unused, replace(options, kinds=kinds))


def sample_for_fitting(X: Any, y: Any, options: Options) -> Sample:
    """Its table holds the features' columns alone."""
    frame = as_frame(X)
    labels, roles = as_column(y, frame, "y"), _roles(options)
    family = read_family(labels, options.positive)
    if holds_outcome(frame, labels) and labels.name not in [*as_names(options.exclude), *roles]:
        raise InputError(f"X holds the outcome {labels.name!r}. Drop that column.")
    sample = _read(frame, labels, family, roles, options)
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


def _roles(options: Options) -> dict[Hashable, str]:
    named = {"the weights": options.weights, "the cluster": options.cluster}
    return {name: role for role, name in named.items() if isinstance(name, str | int)}


def _read(
    frame: pd.DataFrame,
    y: Any,
    family: Family | None,
    unused: Mapping[Hashable, str],
    options: Options,
) -> Sample:
    found = read_features(
        frame,
        steps=options.steps,
        kinds=options.kinds,
        reference=options.reference,
        groups=options.groups,
        exclude=[*as_names(options.exclude), *(name for name in unused if name in frame.columns)],
    )
    found = FeatureSet(found.features, {n: unused.get(n, why) for n, why in found.excluded.items()})
    roles = {"weights": options.weights, "cluster": options.cluster, "by": options.by}
    return Sample.read(frame, found, y, family, **roles)
