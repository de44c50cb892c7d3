"""What R needs to repeat an estimation: its rows as numbers, its questions, and our answers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.family import Count
from pdpe_r.data.features import Feature
from pdpe_r.data.sample import Sample
from pdpe_r.effects.asking import ask
from pdpe_r.effects.estimands import Estimand
from pdpe_r.inference.correction.folds import deal_folds, features_by_name
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.estimation import Estimation

SCRIPTS = ("shapes.R", "jumps.R", "smooth.R", "correction.R", "estimates.R")
# R solves each pair's correction afresh, so only the pairs with most evidence are repeated.
MOST_PAIRS = 50
INTERVAL = ["estimate", "std_error", "conf_low", "conf_high", "p_value"]
RATIOS = [name + end for name in ("ratio", "odds_ratio") for end in ("", "_low", "_high")]
COLUMNS = {
    "effects": [*INTERVAL, "mean_before", "mean_after", *RATIOS],
    "interactions": [*INTERVAL[:-1], "joint"],
    "joint": INTERVAL,
    "curves": INTERVAL[:-1],
    "differences": INTERVAL,
}
Plan = dict[str, Any]


def plan_estimates(result: Estimation) -> tuple[pd.DataFrame, Plan]:
    """R takes the folds, the imputed values and the censoring weights as they are."""
    sample, overall = result.sample, result.overall
    tested = overall.interactions.dropna(subset="estimate").sort_values("p_value", kind="stable")
    pairs = tested[["feature_1", "feature_2"]].drop_duplicates().head(MOST_PAIRS).sort_index()
    points = overall.curves.groupby("feature", sort=False)["value"].agg(list)
    levelled = {feature.name for feature in sample.features if feature.levels}
    questions = ask(
        sample,
        list(pairs.itertuples(index=False, name=None)),
        overall.joint["features"].unique(),
        {name: None if name in levelled else values for name, values in points.items()},
        result.record["focus"],
    )
    plan = _plan(result, sample, questions.estimands) | {"corrected": True}
    plan["python"] = dict(_answers(result, pairs))
    tables = [_in_folds(table, result.record["seed"]) for table in result.cohort.completed()]
    return pd.concat(table.assign(table=k) for k, table in enumerate(tables)), plan


def plan_model(explanation: EffectTables, sample: Sample) -> tuple[pd.DataFrame, Plan]:
    """For a smooth regression that was fitted to `sample`: its own effects alone."""
    questions = ask(sample, focus=explanation.record["focus"])
    plan = _plan(explanation, sample, questions.estimands) | {"corrected": False}
    plan["python"] = {"model": {"estimate": explanation.overall.effects["estimate"].to_numpy()}}
    return _as_numbers(sample).assign(table=0), plan


def _as_numbers(sample: Sample) -> pd.DataFrame:
    numbered = enumerate(features_by_name(sample), start=1)
    features = {f"x{j}": f.numbers(sample.frame) for j, f in numbered}
    return pd.DataFrame(features).assign(
        y=sample.y,
        response=sample.response,
        weight=sample.weights,
        observed=1 if sample.observed is None else sample.observed,
        exposure=1 if sample.exposure is None else sample.exposure,
        cluster=0 if sample.clusters is None else sample.clusters,
        group=sample.by.codes if sample.by else 0,
    )


def _in_folds(sample: Sample, seed: int) -> pd.DataFrame:
    positions, folds = deal_folds(sample, seed)
    return _as_numbers(sample).assign(position=positions, fold=folds)


def _plan(result: EffectTables, sample: Sample, estimands: Any) -> Plan:
    family, features = sample.family, features_by_name(sample)
    kind = "binary" if family.binary else "count" if isinstance(family, Count) else "continuous"
    number = {feature.name: j for j, feature in enumerate(features, start=1)}
    return {
        "scripts": np.array(SCRIPTS),
        "run": "repeat_estimates",
        "outcome": result.record["quantity"],
        "family": kind,
        "features": [
            {"name": str(f.name), "levels": float(len(f.levels)), "one_hot": _one_hot(f)}
            for f in features
        ],
        "questions": [_question(estimand, sample, number) for estimand in estimands],
        "groups": len(sample.by.labels) if sample.by else 0,
        "clustered": sample.clusters is not None,
        "log_odds": result.record["scale"] == "log-odds",
        "alpha": result.record["alpha"],
    }


def _one_hot(feature: Feature) -> np.ndarray | None:
    """The positions of the levels that have a column of their own."""
    own = [at for at, level in enumerate(feature.levels) if level in feature.columns]
    return np.array(own) if len(feature.columns) > 1 else None


def _question(estimand: Estimand, sample: Sample, number: dict[Any, int]) -> Plan:
    moves = [(sample.features[move.feature], move) for move in estimand.moves]
    settings = [m.values or (range(m.count) if f.levels else (0, f.step)) for f, m in moves]
    return {
        "kind": estimand.kind,
        "label": " with ".join(str(feature.name) for feature, _ in moves),
        "moved": np.array([number[feature.name] for feature, _ in moves]),
        "stepped": np.array([not (feature.levels or move.values) for feature, move in moves]),
        "corners": [
            np.array([values[at] for values, at in zip(settings, corner, strict=True)], float)
            for corner in estimand.corners
        ],
    }


def _answers(result: Estimation, pairs: pd.DataFrame) -> Iterator[tuple[str, Plan]]:
    """Our tables in R's order. NaN marks a number that is withheld, or clipped to its range."""
    for name, columns in COLUMNS.items():
        table = getattr(result, name)
        if name == "differences" and len(table):
            keys = ["group", "feature", "contrast"]
            later = result.effects[result.effects["group"] != table["reference"].iloc[0]]
            table = later[keys].merge(table, how="left")
        elif "group" in table:
            table = pd.concat([getattr(result.overall, name), table])
        if name == "interactions" and len(table):
            table = table.merge(pairs)
        if len(table):
            values = table.filter(columns).mask(table["std_error"].isna(), axis=0)
            values = values.mask(values.isin([-2, -1, 0, 1, 2, np.inf]))
            yield name, {str(column): values[column].to_numpy() for column in values}
    if "mean_absolute" in result.effects:
        yield "model", {"estimate": result.overall.effects["model_estimate"].to_numpy()}
