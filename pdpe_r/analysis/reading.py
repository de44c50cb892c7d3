"""A fitted model, checked, and the sample on which it is explained."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.checks.moves import coded_as_levels
from pdpe_r.adapters.checks.probe import Probe
from pdpe_r.adapters.dispatch import checked, chosen_positive, open_model
from pdpe_r.adapters.outcomes import agreed, as_modelled, check_outcome, read_model_family
from pdpe_r.analysis.following import with_derived
from pdpe_r.analysis.options import Options
from pdpe_r.analysis.people import as_people
from pdpe_r.data.family import Censored, Count, Family, holds_outcome
from pdpe_r.data.features import as_names, by_name
from pdpe_r.data.frames import as_column, describe_missing
from pdpe_r.data.one_hot import refuse_split_groups
from pdpe_r.data.sample import Sample, column_or_values
from pdpe_r.effects.asking import ask
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

WIDE = 600


def read_model(model: Any, X: Any, y: Any, options: Options) -> tuple[Predictor, Sample]:
    """The sample's labels are y as it was given, and its numbers are y as the model saw it."""
    y, options = split_survival_outcome(y, options)
    options = replace(options, positive=chosen_positive(model, options.positive))
    frame, predictor = open_model(model, X, y, options.positive, options.output, options.horizon)
    labels = None if y is None else as_column(y, frame, "y")
    if labels is not None and predictor.follow_up and options.time is None:
        labels, time = predictor.follow_up(frame, labels) or (labels, None)
        options = replace(options, time=time)
    if labels is not None and predictor.horizon is not None and options.time is None:
        remark = f"y is not used, since it comes without its follow-up, as {option('time')}."
        labels, predictor = None, predictor.remarking(remark)
    if options.horizon is not None and predictor.horizon is None and options.time is None:
        raise InputError(f"{option('horizon')} is for survival models, and this is not one.")
    if predictor.drops_incomplete:
        frame, labels, predictor, options = _complete_rows(frame, labels, predictor, options)
    if predictor.head_counts:
        frame, labels, predictor, options = as_people(frame, labels, predictor, options)
    if frame.shape[1] > WIDE:
        # Too many pairs are refused first, since checking so wide a table takes seconds.
        unchecked = options.sample(frame, None, None, _unused(frame, labels, predictor, options))
        ask(unchecked, options.pairs, focus=options.focus)
    predictor, probe = checked(model, predictor, frame, labels is not None)
    options = _with_design(options, predictor, frame, labels)

    family = modelled = None
    if labels is not None:
        modelled = as_modelled(labels, frame, predictor)
        family = model_family(modelled, predictor, options)
        # Our own model of a count or an event may predict a rate, or a risk by a horizon.
        is_timed = isinstance(getattr(model, "target_", None), Count | Censored)
        if probe and options.time is None and not is_timed:
            predictor = _checked_against(probe, frame, modelled, family, options)
        predictor = agreed(predictor, family)
    if probe and not predictor.networks:
        settled = options.moved_as_stated
        coded = coded_as_levels(probe, {*settled, *predictor.categorical, *predictor.held})
        predictor = replace(predictor, categorical=(*predictor.categorical, *coded))
    unused = _unused(frame, labels, predictor, options)
    predictor, unused = with_derived(model, predictor, frame, unused, options)
    sample = _with_kinds(options, predictor, frame, unused).sample(frame, modelled, family, unused)
    return predictor, sample if labels is None else replace(sample, labels=labels)


def split_survival_outcome(y: Any, options: Options) -> tuple[Any, Options]:
    """scikit-survival's y holds both the event and its time."""
    if not (isinstance(y, np.ndarray) and y.dtype.names):
        return y, options
    event, time = y.dtype.names
    return pd.Series(y[event], name=event), replace(options, time=y[time])


def model_family(modelled: pd.Series, predictor: Predictor, options: Options) -> Family:
    settled = {"kind": options.family, "horizon": options.horizon}
    timed = options.time is not None
    return read_model_family(modelled, predictor, options.positive, timed=timed, **settled)


def _checked_against(
    probe: Probe, frame: pd.DataFrame, modelled: pd.Series, family: Family, options: Options
) -> Predictor:
    cluster = options.cluster
    clusters = None if cluster is None else column_or_values(cluster, frame, "cluster").nunique()
    if check_outcome(probe, modelled, family, options.output == "value", clusters):
        return probe.predictor
    remark = f"The predictions are not on the scale of {family.name!r}."
    return replace(probe.predictor, comparable=False).remarking(remark)


def _complete_rows(
    frame: pd.DataFrame, labels: pd.Series | None, predictor: Predictor, options: Options
) -> tuple[pd.DataFrame, pd.Series | None, Predictor, Options]:
    """A model that left out incomplete rows in training is explained without them."""
    used = frame[list(predictor.columns or frame.columns)]
    if labels is not None and labels.hasnans:
        used = used.assign(**{str(labels.name or "y"): labels})
    kept = used.notna().all(axis=1).to_numpy()
    if kept.all() or not kept.any():
        return frame, labels, predictor, options
    remark = (
        f"{np.count_nonzero(~kept):,} rows with missing values are left out, as such rows were "
        f"from the fit ({describe_missing(used)})."
    )
    labels = None if labels is None else labels[kept]
    options = options.for_rows(frame, kept, frame.index[kept])
    return frame[kept], labels, predictor.remarking(remark), options


def _with_design(
    options: Options, predictor: Predictor, frame: pd.DataFrame, labels: pd.Series | None
) -> Options:
    """The model's own weights, clusters and person-time, where the user gives none."""
    is_tested = labels is not None and options.pairs is not None
    is_rate = is_tested and predictor.output == "value" and predictor.exposure is not None
    is_count = is_rate and not np.any(labels % 1)  # type: ignore[operator]
    wanted = {
        "weights": predictor.weights,
        "cluster": predictor.clusters if is_tested or options.refits else None,
        "time": predictor.exposure if is_count and options.family is None else None,
    }
    found: dict[str, Any] = {}
    for name, read in wanted.items():
        if read and getattr(options, name) is None:
            try:
                found[name] = np.asarray(read(frame))
            except InputError as error:
                raise InputError(f"{error} Pass {option(name)} for these.") from error
    return replace(options, family="count" if "time" in found else options.family, **found)


def _unused(
    frame: pd.DataFrame, labels: pd.Series | None, predictor: Predictor, options: Options
) -> dict[Hashable, str]:
    """Features are the columns that the model uses or, if it does not say, those with no role."""
    unused = options.roles
    if predictor.columns is not None:
        used = set(predictor.columns)
        unused = {name: "not used by the model" for name in frame.columns if name not in used}
    elif labels is not None and holds_outcome(frame, labels):
        unused[labels.name] = "the outcome"
    named = options.moved_as_stated
    return unused | {name: why for name, why in predictor.held.items() if name not in named}


def _with_kinds(
    options: Options, predictor: Predictor, frame: pd.DataFrame, unused: dict[Hashable, str]
) -> Options:
    steps, kinds = by_name(options.steps, "steps"), by_name(options.kinds, "kinds")
    if options.groups is None and (named := {*as_names(options.exclude), *steps, *kinds}):
        refuse_split_groups(frame, named, unused)
    groups = by_name(options.groups, "groups")
    settled = {*steps, *(column for columns in groups.values() for column in columns)}
    # Stating the kind of a 0/1 column would take it out of its one-hot group.
    coded = [c for c in predictor.categorical if c not in settled and frame[c].nunique() > 2]
    return replace(options, kinds={**dict.fromkeys(coded, "categorical"), **kinds})
