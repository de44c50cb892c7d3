"""`explain`: PDPE for any model."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.dispatch import chosen_positive, read_inputs
from pdpe_r.adapters.learner import refitter
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.features import FeatureSet, as_names, by_name, read_features
from pdpe_r.data.frames import as_column
from pdpe_r.data.limits import MAX_REFITS, MAX_ROW_EFFECTS, check_limit
from pdpe_r.data.one_hot import refuse_split_groups
from pdpe_r.data.outcome import holds_outcome
from pdpe_r.data.sample import (
    Design,
    read_clusters,
    read_questions,
    read_subgroups,
    read_weights,
)
from pdpe_r.effects.perturbation import Table
from pdpe_r.effects.predictor import Predictor
from pdpe_r.effects.sums import LOG_ODDS, RESPONSE, Totals
from pdpe_r.errors import InputError
from pdpe_r.inference.subgroup_tests import tests_by_subgroup
from pdpe_r.networks.engine import Engine
from pdpe_r.networks.engines import choose_engine
from pdpe_r.results.explanation import Explanation
from pdpe_r.results.tables import estimate_vector, sum_by_subgroup, tidy_tables
from pdpe_r.runtime.parallel import check_jobs
from pdpe_r.runtime.progress import progress_bar
from pdpe_r.runtime.provenance import record

NOT_USED = "not used by the model"
SCALES = {"response": RESPONSE, "probability": RESPONSE, "log-odds": LOG_ODDS, "logit": LOG_ODDS}


def explain(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    positive: Hashable | None = None,
    steps: Mapping[Hashable, float] | None = None,
    by: Any = None,
    pairs: str | Sequence[Sequence[Hashable]] | None = "all",
    refits: int = 0,
    seed: int = 0,
    kinds: Mapping[Hashable, str] | None = None,
    reference: Mapping[Hashable, Hashable] | None = None,
    groups: Mapping[Hashable, Sequence[Hashable]] | None = None,
    exclude: Collection[Hashable] = (),
    joint: Sequence[Sequence[Hashable]] = (),
    weights: Any = None,
    cluster: Any = None,
    scale: str = "response",
    output: str | None = None,
    adjust: str = "holm",
    alpha: float = 0.05,
    fit: Callable[[pd.DataFrame, pd.Series], Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
    engine: str = "auto",
) -> Explanation:
    """Move each feature and each pair of features, and average the change in prediction.

    Args:
        model: A fitted model, or a function from a DataFrame to one number a row.
        X: The rows to average over: pandas, polars or an array.
        y: The outcome. It gives each pair a calibrated p-value, and `refits` needs it.
        positive: The class to explain, where 0/1, true/false or yes/no does not decide it.
        steps: Steps in a feature's own units, such as `{"age": 10}`. The default is one SD.
        by: A column's name, or a label a row, for effects in each subgroup.
        pairs: `"all"`, a list of pairs of names, or None.
        refits: How many bootstrap samples to refit the model on, for intervals.
        seed: Seeds the bootstrap.
        kinds: `"continuous"`, `"binary"` or `"categorical"` for columns that are misjudged.
        reference: The level that a feature's other levels are compared with.
        groups: One-hot columns that move as one feature. By default they are found by name.
        exclude: Columns that the model gets but that are not moved.
        joint: Sets of features to move together.
        weights: A column's name, or a weight a row, for the averages.
        cluster: A column's name, or a label a row, if rows are not independent.
        scale: `"response"` (probability, for a classifier) or `"log-odds"`.
        output: What a function or PyTorch module returns: `"probability"`, `"logit"`, `"value"`.
        adjust: `"holm"` or `"fdr"`.
        alpha: The level of the tests; intervals have level 1 - alpha.
        fit: A function of X and y that returns a fitted model, if `model` cannot refit itself.
        jobs: Processes for the refits. By default all cores, if the work is long enough.
        scheduler: The address of a Dask scheduler to run the refits on.
        progress: Whether to show progress. By default, on a terminal or in a notebook.
        engine: `"r"` has neuralnet make a `Network`'s predictions.
    """
    _check_options(scale, adjust, alpha, refits, seed)
    check_jobs(jobs)
    if refits and y is None:
        raise InputError("Refitting needs the outcome: pass y.")
    frame, predictor, outcome = read_inputs(model, X, y, positive=positive, output=output)
    predictor, used_engine = _on_engine(model, frame, predictor, engine)
    if SCALES[scale] == LOG_ODDS and predictor.output == "value":
        raise InputError(f"{predictor.description} gives no probabilities, so it has no log-odds.")
    refit = refitter(model, fit) if refits else None

    labels = None if y is None else as_column(y, frame, "y")
    roles = {"the weights": weights, "the cluster": cluster}
    if labels is not None and holds_outcome(frame, labels):
        roles["the outcome"] = labels.name
    found = model_features(frame, predictor, roles, exclude, steps, kinds, reference, groups)
    design = Design(
        frame,
        found.features,
        read_questions(found, pairs, joint),
        read_weights(weights, frame),
        read_subgroups(by, frame),
        read_clusters(cluster, frame),
        SCALES[scale],
    )
    totals, row_effects = _sum_with_progress(predictor, design, progress)
    _check_probabilities(predictor, totals[0], design)
    tests = tests_by_subgroup(design, outcome, adjust, progress)

    estimates = estimate_vector(totals, design.scale)
    intervals = np.full((3, len(estimates)), np.nan)
    failures: dict[str, int] = {}
    cluster_count = None if design.clusters is None else int(design.clusters.max()) + 1
    if refit and labels is not None:
        from pdpe_r.inference.refits import Bootstrap, refit_spread

        columns = list(frame.columns if fit or not predictor.columns else predictor.columns)
        # Pairs get no intervals: fitting shrinks their contrasts by more than refits vary.
        without_pairs = replace(design, questions=replace(design.questions, pairs=()))
        positive = chosen_positive(model, positive)
        bootstrap = Bootstrap(without_pairs, refit, columns, labels, positive, output, seed)
        spread = refit_spread(bootstrap, estimates, refits, jobs, scheduler, progress)
        intervals, failures = spread.intervals(alpha, cluster_count), dict(spread.failures)

    tables = [
        tidy_tables(part, design, limits, tested, alpha)
        for part, limits, tested in zip(
            totals, np.hsplit(intervals, len(totals)), tests, strict=True
        )
    ]
    overall = Explanation(
        *tables[0],
        features=found.features,
        excluded=found.excluded,
        output="probability" if totals[0].all_probabilities else "value",
        positive=predictor.positive if totals[0].all_probabilities else None,
        record=record(
            used_engine,
            model=predictor.description,
            rows=len(frame),
            outcome=outcome.name if outcome else None,
            binary_outcome=outcome.binary if outcome else None,
            scale="log-odds" if design.scale == LOG_ODDS else "response",
            steps=by_name(steps, "steps"),
            by=None
            if by is None
            else str(by if np.ndim(by) == 0 else getattr(by, "name", None) or "group"),
            weighted=weights is not None,
            clusters=cluster_count,
            adjust=adjust,
            alpha=alpha,
            refits=refits,
            failed_refits=sum(failures.values()),
            refit_failures=failures,
            seed=seed,
        ),
        _row_effects=row_effects,
    )
    if by is None:
        return overall
    effects, interactions, joint_effects = (
        pd.concat(dict(zip(design.subgroups, parts, strict=True)), names=["group"])
        .reset_index(level=0)
        .reset_index(drop=True)
        for parts in zip(*tables[1:], strict=True)
    )
    return replace(
        overall, effects=effects, interactions=interactions, joint=joint_effects, _overall=overall
    )


def model_features(
    frame: pd.DataFrame,
    predictor: Predictor,
    roles: Mapping[str, Any],
    exclude: Collection[Hashable],
    steps: Mapping[Hashable, float] | None,
    kinds: Mapping[Hashable, str] | None,
    reference: Mapping[Hashable, Hashable] | None,
    groups: Mapping[Hashable, Sequence[Hashable]] | None,
) -> FeatureSet:
    """The columns that the model uses or, if it does not say, those with no other role."""
    unused: dict[Hashable, str]
    if predictor.columns is None:
        unused = {name: role for role, name in roles.items() if isinstance(name, str | int)}
    else:
        used = set(predictor.columns)
        unused = {name: NOT_USED for name in frame.columns if name not in used}
    named = {*as_names(exclude), *by_name(steps, "steps"), *by_name(kinds, "kinds")}
    if groups is None and named:
        refuse_split_groups(frame, named, unused)
    grouped = {column for columns in by_name(groups, "groups").values() for column in columns}
    settled = {*by_name(steps, "steps"), *grouped}
    # Stating the kind of a 0/1 column would take it out of its one-hot group.
    coded = [c for c in predictor.categorical if c not in settled and frame[c].nunique() > 2]
    found = read_features(
        frame,
        steps=steps,
        kinds={**dict.fromkeys(coded, "categorical"), **by_name(kinds, "kinds")},
        reference=reference,
        groups=groups,
        exclude=[*as_names(exclude), *(name for name in unused if name in frame.columns)],
    )
    return replace(
        found, excluded={name: unused.get(name, why) for name, why in found.excluded.items()}
    )


def _check_options(scale: str, adjust: str, alpha: float, refits: int, seed: int) -> None:
    if scale not in SCALES:
        raise InputError(f"scale must be 'response' or 'log-odds', not {scale!r}.")
    if adjust not in ("holm", "fdr"):
        raise InputError(f"adjust must be 'holm' or 'fdr', not {adjust!r}.")
    if not (isinstance(alpha, Real) and 0 < float(alpha) < 1):
        raise InputError(f"alpha must lie between 0 and 1, not {alpha!r}.")
    if not isinstance(refits, Integral) or refits < 0 or refits == 1:
        raise InputError(f"refits must be 0, or a whole number of 2 or more, not {refits!r}.")
    check_limit(refits, MAX_REFITS, "refits", "A few hundred are enough.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number of 0 or more, not {seed!r}.")


def _on_engine(
    model: Any, frame: pd.DataFrame, predictor: Predictor, name: str
) -> tuple[Predictor, Engine | None]:
    """Only our networks have a choice of engine. Every other model predicts for itself."""
    if name in ("auto", "native"):
        return predictor, None
    engine = choose_engine(name)
    from pdpe_r.networks.ensemble import NetworkEnsemble
    from pdpe_r.networks.network import Network

    if not isinstance(model, Network | NetworkEnsemble):
        return predictor, None
    in_r = model.as_predictor(frame, predictor.positive, engine)
    return replace(predictor, function=in_r.function, batch_rows=Predictor.batch_rows), engine


def _sum_with_progress(
    predictor: Predictor, design: Design, progress: bool | None
) -> tuple[list[Totals], pd.DataFrame | None]:
    frame = design.frame
    labels = [
        feature.name if feature.setting_count == 2 else f"{feature.name}: {contrast}"
        for feature in design.features
        for contrast in feature.contrasts
    ]
    keep = len(labels) * len(frame) <= max(MAX_ROW_EFFECTS, frame.size)
    values = np.empty((len(labels), len(frame) if keep else 0))
    with progress_bar("Moving features", len(frame), progress) as advance:

        def on_block(rows: Integers, effects: Floats) -> None:
            if keep:
                values[:, rows] = effects[design.scale]
            advance(len(rows))

        totals = sum_by_subgroup(predictor, Table(frame, design.features), design, None, on_block)
    return totals, pd.DataFrame(values.T, frame.index, labels, copy=False) if keep else None


def _check_probabilities(predictor: Predictor, totals: Totals, design: Design) -> None:
    needed = predictor.output == "probability" or design.scale == LOG_ODDS
    if needed and not totals.all_probabilities:
        raise InputError(
            "The model returned values outside 0 to 1, which are not probabilities. "
            "If they are logits, pass output='logit'."
        )
    if design.scale == LOG_ODDS and not np.isfinite(totals.sums["main.effect"]).all():
        raise InputError(
            "The model predicts probabilities of exactly 0 or 1, whose log-odds are infinite. "
            "Use the response scale."
        )
