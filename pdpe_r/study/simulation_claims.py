"""The paper's claims about its simulation, each with the rule that decides it.

A claim is judged on whichever scenarios of its kind were run, so users' own get verdicts too.
"""

from collections.abc import Iterator
from math import nan

import pandas as pd

from pdpe_r.study.findings import Claim
from pdpe_r.study.records import CHANGES, METHODS, Records, summarise, with_interval
from pdpe_r.study.scenarios import Scenario
from pdpe_r.study.simulation_exhibits import importance, stability

# The relative importance of X1 in scenario 2-1, with its interval.
PUBLISHED_X1 = {"regression": (0.2609, 0.2579, 0.2640), "shap": (0.5058, 0.4979, 0.5137)}
# What "near" means for a change in probability.
NEAR = 0.02
# A coefficient b moves a probability of one half by about b / 4.
LOGISTIC_SLOPE = 0.25
# Every verdict on SHAP rests on a summary that the paper does not state.
SHAP = "SHAP (inferred summary)"
_LABELS = {"regression": "regression", "pdpe": "PDPE", "shap": SHAP}


def simulation_claims(
    records: Records, scenarios: list[Scenario], replicates: int
) -> Iterator[Claim]:
    tables = {each.name: importance(records, each) for each in scenarios if each.terms}
    additive = [each for each in scenarios if each.terms and not each.interactions]
    if "2-1" in tables:
        yield from _printed_numbers(tables["2-1"].loc["X1"])
    if null := [each for each in scenarios if not each.terms]:
        yield from _null_claims(records, null)
    if scenarios:
        yield _tracking_claim(records, scenarios)
    if tables:
        true = pd.concat(
            tables[each.name].filter(list(each.terms), axis=0) for each in scenarios if each.terms
        )
        yield from _agreement_claims(true, ", ".join(tables))
    if additive:
        yield from _shap_claims([tables[each.name] for each in additive], _names(additive))
    if interacting := [each for each in scenarios if each.interactions]:
        yield _selection_claim(records, interacting)
    if additive:
        yield _stability_claim(records, additive, replicates)


def _names(scenarios: list[Scenario]) -> str:
    return ", ".join(each.name for each in scenarios)


def _printed_numbers(x1: pd.Series) -> Iterator[Claim]:
    for method, (value, least, most) in PUBLISHED_X1.items():
        ours, low, high = x1[with_interval(method)]
        yield Claim(
            f"x1_{method}",
            f"Scenario 2-1: relative importance of X1, {_LABELS[method]}",
            f"{value:.4f} ({least:.4f}, {most:.4f})",
            "mean, 95% interval",
            ours,
            "The two intervals overlap.",
            None if pd.isna(low) else low <= most and high >= least,
            low,
            high,
        )


def _largest(key: str, statement: str, what: str, summary: pd.DataFrame, column: str) -> Claim:
    """A claim that even the largest mean of `column` is near zero."""
    sizes = summary[column].abs().fillna(-1).to_numpy()
    ours, low, high = summary[with_interval(column)].iloc[sizes.argmax()]
    measure = f"largest mean {what}, 95% interval"
    rule = f"The largest mean is within {NEAR} of zero."
    return Claim(key, statement, "", measure, ours, rule, abs(ours) < NEAR, low, high)


def _null_claims(records: Records, scenarios: list[Scenario]) -> Iterator[Claim]:
    names = _names(scenarios)
    scores = pd.concat(summarise(records.scores(each.name), "term", METHODS) for each in scenarios)
    scores[with_interval("regression")] *= LOGISTIC_SLOPE
    for method, label in _LABELS.items():
        what = "coefficient / 4" if method == "regression" else "score"
        statement = f"In {names}, with no signal, scores are near zero: {label}"
        yield _largest(f"null_{method}", statement, what, scores, method)
    joint = pd.concat(records.pair_summary(each.name) for each in scenarios)
    statement = f"In {names}, with no signal, joint effects are near zero"
    yield _largest("null_joint", statement, "joint effect", joint, "joint")
    ratio = scores["pdpe"].abs().mean() / scores["shap"].abs().mean()
    yield Claim(
        "null_pdpe_smaller",
        f"In {names}, with no signal, PDPE is closer to zero than {SHAP}",
        "",
        "average size of PDPE's mean scores, over SHAP's",
        ratio,
        "The ratio is below 1.",
        ratio < 1,
    )


def _tracking_claim(records: Records, scenarios: list[Scenario]) -> Claim:
    regression, network = CHANGES
    scores = (records.scores(each.name) for each in scenarios)
    gaps = pd.concat(
        summarise(each.assign(gap=each[network] - each[regression]), "term", ["gap"])
        for each in scores
    )
    statement = "The network's changes in probability track the regression's"
    return _largest("network_tracks", statement, "gap of any term", gaps, "gap")


def _share(key: str, statement: str, what: str, agree: pd.Series) -> Claim:
    """A claim that something is so in every case."""
    measure = f"{what}, of {len(agree)}"
    ours = int(agree.sum()) if len(agree) else nan
    rule = f"The count reaches {len(agree)}."
    return Claim(key, statement, "", measure, ours, rule, bool(agree.all()))


def _agreement_claims(true: pd.DataFrame, names: str) -> Iterator[Claim]:
    for aspect in ("sign", "rank"):
        yield _share(
            f"pdpe_{aspect}s",
            f"In {names}, PDPE's {aspect}s agree with the regression's",
            f"true terms with the same {aspect}",
            ~true["pdpe_differs"].str.contains(aspect),
        )
    yield _share(
        "shap_signs",
        f"In {names}, {SHAP} misses negative signs",
        "negative true terms that SHAP makes positive",
        true.loc[true["regression"] < 0, "shap"] > 0,
    )


def _shap_claims(tables: list[pd.DataFrame], names: str) -> Iterator[Claim]:
    ranked = [table.sort_values("regression_rank") for table in tables]
    top = pd.concat(table.iloc[:1] for table in ranked)
    shap, regression = (top[[f"{m}_low", f"{m}_high"]].abs() for m in ("shap", "regression"))
    ratio = (top["shap"] / top["regression"]).abs().min()
    above = shap.min(axis=1) > regression.max(axis=1)
    yield Claim(
        "shap_top",
        f"In {names}, {SHAP} overweights the top feature",
        "",
        "SHAP's share over the regression's, at its smallest",
        ratio,
        "In each scenario, SHAP's 95% interval lies wholly above the regression's.",
        None if shap.isna().any(axis=None) else bool(above.all()),
    )
    moved = [(table["shap_rank"] != table["regression_rank"]).fillna(True) for table in ranked]
    yield _share(
        "shap_ranks",
        f"In {names}, {SHAP} keeps rank 1 but reorders ranks 2 to 5",
        "scenarios where it does",
        pd.Series([not each.iloc[0] and each.iloc[1:5].any() for each in moved]),
    )


def _selection_claim(records: Records, scenarios: list[Scenario]) -> Claim:
    pairs = ", ".join(dict.fromkeys(pair for each in scenarios for pair in each.interactions))
    return _share(
        "interaction_found",
        f"In {_names(scenarios)}, stage one selects {pairs} and no other pair",
        "scenarios where it does",
        pd.Series([set(records.selected_pairs(s.name)) == set(s.interactions) for s in scenarios]),
    )


def _stability_claim(records: Records, scenarios: list[Scenario], replicates: int) -> Claim:
    gap = nan
    if replicates >= 500:
        tables = (stability(records, each, replicates)[METHODS] for each in scenarios)
        gap = max(table.groupby("term").diff().abs().max(axis=None) for table in tables)
    return Claim(
        "stable",
        f"In {_names(scenarios)}, 100 and 500 replicates give close results",
        "",
        "largest gap in relative importance between the first fifth and all",
        gap,
        "The gap is below 0.01. Only a run of 500 replicates or more decides.",
        gap < 0.01,
    )
