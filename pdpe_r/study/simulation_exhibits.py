"""The simulation's tables and charts, numbered as in the paper."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pdpe_r.study.findings import Chart, Table, chart_frame
from pdpe_r.study.records import CHANGES, METHODS, Records, summarise, with_interval
from pdpe_r.study.scenarios import Scenario

METHOD_NAMES = {"regression": "Logistic regression", "pdpe": "PDPE", "shap": "SHAP"}
CHANGE_NAMES = {"regression_change": "Logistic regression", "network_change": "Neural network"}
RELATIVE_AXIS = "Relative importance"
CHANGE_AXIS = "Change in probability (+1 SD, or from 0 to 1)"
INTERVALS = "Means over replicates, with 95% t intervals."

# Where the paper shows each kind of exhibit. Scenarios that share a number share a table.
_NUMBERS = {
    "table_scores": {"1-1": "1", "1-2": "2", "2-1": "3", "2-2": "4", "3-1": "6", "3-2": "7"},
    "table_pairs": {"3-1": "5", "3-2": "5"},
    "table_changes": {"1-1": "s2", "1-2": "s2", "2-1": "s4", "2-2": "s4"},
    "table_joint": {"1-1": "s3", "1-2": "s3", "2-1": "s5", "2-2": "s5"},
    "table_stability": {"2-1": "s8", "2-2": "s9"},
    "figure_changes": {"1-1": "4", "1-2": "5", "2-1": "6", "2-2": "7", "3-1": "12", "3-2": "13"},
    "figure_scores": {"2-1": "8", "2-2": "10", "3-1": "14", "3-2": "15"},
    "figure_ranks": {"2-1": "9", "2-2": "11"},
    "figure_stability": {"2-1": "s1", "2-2": "s2"},
}


def importance(records: Records, scenario: Scenario) -> pd.DataFrame:
    """Relative importance and ranks by term, marking true terms that differ from regression."""
    table = records.relative_means(scenario.name, METHODS)
    for method in METHODS:
        table[f"{method}_rank"] = table[method].abs().rank(ascending=False, method="min")
        table[f"{method}_rank"] = table[f"{method}_rank"].astype("Int64")
    true = table.index.isin(list(scenario.terms))
    for method in METHODS[1:]:
        sign = true & (table[method] * table["regression"] < 0)
        rank = true & (table[f"{method}_rank"] != table["regression_rank"]).fillna(False)
        sign, rank = sign.to_numpy(bool), rank.to_numpy(bool)
        marks = np.select([sign & rank, sign, rank], ["sign and rank", "sign", "rank"], "")
        table[f"{method}_differs"] = marks
    return table


def stability(records: Records, scenario: Scenario, replicates: int) -> pd.DataFrame:
    """Relative importance from the first fifth of the replicates, and from all."""
    scores = records.scores(scenario.name, relative=True)
    parts = [
        summarise(scores[scores["replicate"] <= count], "term", METHODS).assign(replicates=count)
        for count in (max(1, replicates // 5), replicates)
    ]
    return pd.concat(parts)[["replicates", *with_interval(*METHODS)]]


def simulation_exhibits(
    records: Records, scenarios: list[Scenario], replicates: int
) -> tuple[list[Table | Chart], list[Table | Chart]]:
    """Those of the main text, and those of the supplement."""
    main = _merged([item for each in scenarios for item in _main(records, each)])
    extra = _merged([item for each in scenarios for item in _extra(records, each, replicates)])
    return main, sorted(extra, key=supplement_order)


def supplement_order(exhibit: Table | Chart) -> tuple[int, bool]:
    number = re.fullmatch(r"(table|figure)_s(\d+)", exhibit.key)
    is_chart = isinstance(exhibit, Chart)
    return (int(number[2]) + 7 * is_chart if number else 99), is_chart


def _key(kind: str, scenario: Scenario) -> str:
    number = _NUMBERS[kind].get(scenario.name)
    form, _, subject = kind.partition("_")
    return f"{form}_{number}" if number else f"{subject}_{scenario.name}"


def _main(records: Records, scenario: Scenario) -> Iterator[Table | Chart]:
    where = f"Scenario {scenario.name}" + (", stage two" if scenario.interactions else "")
    scores = records.scores(scenario.name)
    if scenario.interactions:
        pairs = records.pair_summary(scenario.name).drop(columns=with_interval("joint"))
        yield Table(
            _key("table_pairs", scenario),
            "Stage one: the paper's test of each pair",
            _labelled(pairs, scenario),
            "The contrast is the joint effect less the two main effects; p is from a t-test over "
            f"rows. Stage two adds the pairs whose mean p is below 0.05. {INTERVALS}",
        )
    if scenario.terms:
        table = importance(records, scenario)
        yield Table(
            _key("table_scores", scenario),
            f"{where}: relative importance",
            table.reset_index(),
            f"{INTERVALS} Ranks follow the order of the columns. Marks show where a term of the "
            "true outcome differs from the regression in sign or in rank."
            + _spurious(table, scenario),
        )
    else:
        raw = summarise(scores, "term", METHODS).reset_index()
        yield Table(_key("table_scores", scenario), f"{where}: raw scores", raw, INTERVALS)
    yield Chart(
        _key("figure_changes", scenario),
        f"{where}: change in probability",
        chart_frame(summarise(scores, "term", CHANGES), CHANGE_NAMES),
        CHANGE_AXIS,
    )
    if scenario.terms:
        yield Chart(
            _key("figure_scores", scenario),
            f"{where}: relative importance",
            chart_frame(table, METHOD_NAMES),
            RELATIVE_AXIS,
        )
    if scenario.terms and not scenario.interactions:
        ranks = {f"{method}_rank": label for method, label in METHOD_NAMES.items()}
        yield Chart(
            _key("figure_ranks", scenario),
            f"{where}: ranks of importance",
            chart_frame(table[list(ranks)].astype(float), ranks),
            "Rank",
            "ranks",
        )


def _spurious(table: pd.DataFrame, scenario: Scenario) -> str:
    extra = table.index.difference([*scenario.columns, *scenario.interactions], sort=False)
    if extra.empty:
        return ""
    return (
        f" The outcome has no {', '.join(extra)}: the paper's test flags many such pairs, and only "
        "a mean over enough replicates keeps them out of stage two."
    )


def _extra(records: Records, scenario: Scenario, replicates: int) -> Iterator[Table | Chart]:
    changes = summarise(records.scores(scenario.name), "term", CHANGES)
    alone = "" if scenario.name in _NUMBERS["table_joint"] else f" in scenario {scenario.name}"
    yield Table(
        _key("table_changes", scenario),
        f"Change in probability{alone}, regression beside network",
        _labelled(changes, scenario),
        INTERVALS,
    )
    joint = records.pair_summary(scenario.name)[with_interval("joint")]
    yield Table(
        _key("table_joint", scenario),
        f"Joint effects{alone}",
        _labelled(joint, scenario),
        INTERVALS,
    )
    if scenario.terms and not scenario.interactions and replicates > 1:
        table = stability(records, scenario, replicates)
        few = max(1, replicates // 5)
        title = f"Scenario {scenario.name}: {few} against {replicates} replicates"
        yield Table(_key("table_stability", scenario), title, table.reset_index(), INTERVALS)
        parts = [
            chart_frame(part, {method: f"{label}, {count}"})
            for method, label in METHOD_NAMES.items()
            for count, part in table.groupby("replicates")
        ]
        yield Chart(_key("figure_stability", scenario), title, pd.concat(parts), RELATIVE_AXIS)


def _labelled(table: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    frame = table.reset_index()
    frame.insert(0, "scenario", scenario.name)
    return frame


def _merged(exhibits: list[Table | Chart]) -> list[Table | Chart]:
    merged: dict[tuple[type, str], Table | Chart] = {}
    for exhibit in exhibits:
        if earlier := merged.get(place := (type(exhibit), exhibit.key)):
            frame = pd.concat([earlier.frame, exhibit.frame], ignore_index=True)
            exhibit = replace(earlier, frame=frame)
        merged[place] = exhibit
    return list(merged.values())
