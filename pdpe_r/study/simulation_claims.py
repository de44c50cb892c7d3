"""The paper's claims about its simulation, each with the rule that decides it.

A claim is judged on whichever scenarios of its kind were run, so users' own get verdicts too.
"""

from collections.abc import Iterator, Sequence
from math import nan

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.study.findings import Claim
from pdpe_r.study.noise import alike, decided, strength, with_replicates, within
from pdpe_r.study.protocol import ALPHA
from pdpe_r.study.records import CHANGES, METHODS, Records, of, summarise, with_interval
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


class _Scored:
    """One scenario's relative importances: their table, and each method's replicates x terms."""

    def __init__(self, records: Records, scenario: Scenario) -> None:
        self.name, self.table = scenario.name, importance(records, scenario)
        self.true = self.table.filter(list(scenario.terms), axis=0)
        scores = records.scores(scenario.name, relative=True)
        self.replicates = {method: _wide(scores, method) for method in METHODS}

    def sign(self, method: str) -> Floats:
        """The strength of each true term being positive."""
        return strength(self.replicates[method][self.true.index])

    def sizes(self, method: str) -> pd.DataFrame:
        return self.replicates[method] * np.sign(self.table[method])

    def same_order(self, method: str, terms: Sequence[str]) -> Floats:
        """The strength of `method` and the regression ordering each of `terms` and each other."""

        def leads(sizes: pd.DataFrame) -> Floats:
            gaps = [strength(sizes.drop(columns=term).rsub(sizes[term], axis=0)) for term in terms]
            return np.hstack([[], *gaps])

        return alike(leads(self.sizes(method)), leads(self.sizes("regression")))


def simulation_claims(
    records: Records, scenarios: list[Scenario], replicates: int
) -> tuple[Claim, ...]:
    counts = (records.scores(each.name)["replicate"].nunique() for each in scenarios)
    return with_replicates(_claims(records, scenarios, replicates), min(counts, default=0))


def _claims(records: Records, scenarios: list[Scenario], replicates: int) -> Iterator[Claim]:
    scored = {each.name: _Scored(records, each) for each in scenarios if each.terms}
    additive = [each for each in scenarios if each.terms and not each.interactions]
    if "2-1" in scored:
        yield from _printed_numbers(scored["2-1"])
    if null := [each for each in scenarios if not each.terms]:
        yield from _null_claims(records, null)
    if scenarios:
        yield _tracking_claim(records, scenarios)
    if scored:
        yield from _agreement_claims(list(scored.values()))
    if additive:
        yield from _shap_claims([scored[each.name] for each in additive])
    if interacting := [each for each in scenarios if each.interactions]:
        yield _selection_claim(records, interacting)
    if additive:
        yield _stability_claim(records, additive, replicates)


def _names(scenarios: Sequence[Scenario | _Scored]) -> str:
    return ", ".join(each.name for each in scenarios)


def _wide(frame: pd.DataFrame, column: str, by: str = "term") -> pd.DataFrame:
    return frame.pivot(index="replicate", columns=by, values=column)


def _printed_numbers(scored: _Scored) -> Iterator[Claim]:
    for method, (value, least, most) in PUBLISHED_X1.items():
        ours, low, high = scored.table.loc["X1", with_interval(method)]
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
            beyond_noise=decided(within(scored.replicates[method]["X1"], least, most)),
        )


def _near_zero(key: str, statement: str, what: str, values: list[pd.DataFrame]) -> Claim:
    """A claim that the mean of every column, in each table of replicates, is near zero."""
    table = pd.concat(values, axis=1, ignore_index=True)
    means = summarise(table.melt(), "variable", ["value"])
    ours, low, high = means.iloc[means["value"].abs().fillna(-1).to_numpy().argmax()]
    measure = f"largest mean {what}, 95% interval"
    rule = f"The largest mean is within {NEAR} of zero."
    sure = decided(within(table, -NEAR, NEAR))
    return Claim(
        key, statement, "near 0", measure, ours, rule, abs(ours) < NEAR, low, high, "", sure
    )


def _null_claims(records: Records, scenarios: list[Scenario]) -> Iterator[Claim]:
    where = f"In {_names(scenarios)}, with no signal,"
    scores = {m: [_wide(records.scores(each.name), m) for each in scenarios] for m in METHODS}
    scores["regression"] = [table * LOGISTIC_SLOPE for table in scores["regression"]]
    for method, label in _LABELS.items():
        what = "coefficient / 4" if method == "regression" else "score"
        statement = f"{where} scores are near zero: {label}"
        yield _near_zero(f"null_{method}", statement, what, scores[method])
    joint = [_wide(of(records.pairs, each.name), "joint", "pair") for each in scenarios]
    yield _near_zero("null_joint", f"{where} joint effects are near zero", "joint effect", joint)
    pdpe, shap = (pd.concat(scores[m], axis=1).mean().abs().mean() for m in ("pdpe", "shap"))
    # PDPE's means are all noise here, so their size says how few the replicates are.
    yield Claim(
        "null_pdpe_smaller",
        f"{where} PDPE is closer to zero than {SHAP}",
        "below 1",
        "average size of PDPE's mean scores, over SHAP's",
        pdpe / shap,
        "The ratio is below 1.",
        pdpe < shap,
    )


def _tracking_claim(records: Records, scenarios: list[Scenario]) -> Claim:
    regression, network = CHANGES
    scores = (records.scores(each.name) for each in scenarios)
    gaps = [_wide(each, network) - _wide(each, regression) for each in scores]
    statement = "The network's changes in probability track the regression's"
    return _near_zero("network_tracks", statement, "gap of any term", gaps)


def _in_every_case(
    key: str, statement: str, what: str, agree: pd.Series, strengths: Sequence[Floats]
) -> Claim:
    count = len(agree)
    return Claim(
        key,
        statement,
        f"{count} of {count}",
        what,
        int(agree.sum()) if count else nan,
        f"The count reaches {count}.",
        bool(agree.all()),
        found=f"{agree.sum()} of {count}",
        beyond_noise=decided(*strengths),
    )


def _agreement_claims(scored: list[_Scored]) -> Iterator[Claim]:
    true, where = pd.concat(each.true for each in scored), f"In {_names(scored)},"
    strengths = {
        "sign": [alike(each.sign("pdpe"), each.sign("regression")) for each in scored],
        "rank": [each.same_order("pdpe", list(each.true.index)) for each in scored],
    }
    for aspect in strengths:
        yield _in_every_case(
            f"pdpe_{aspect}s",
            f"{where} PDPE's {aspect}s agree with the regression's",
            f"true terms with the same {aspect}",
            ~true["pdpe_differs"].str.contains(aspect),
            strengths[aspect],
        )
    missed = [-alike(each.sign("shap"), each.sign("regression")) for each in scored]
    negative = (true["regression"] < 0).to_numpy()
    yield _in_every_case(
        "shap_signs",
        f"{where} {SHAP} misses negative signs",
        "negative true terms that SHAP makes positive",
        true.loc[negative, "shap"] > 0,
        [np.concatenate(missed)[negative]],
    )


def _shap_claims(scored: list[_Scored]) -> Iterator[Claim]:
    ranked = [each.table.sort_values("regression_rank") for each in scored]
    top = pd.concat(table.iloc[:1] for table in ranked)
    shap, regression = (top[[f"{m}_low", f"{m}_high"]].abs() for m in ("shap", "regression"))
    above = shap.min(axis=1) > regression.max(axis=1)
    heavier, reordered = [], []
    for each, table in zip(scored, ranked, strict=True):
        first, *next_four = table.index[:5]
        heavier.append(strength((each.sizes("shap") - each.sizes("regression"))[first]))
        swapped = -each.same_order("shap", next_four).min(initial=np.inf)
        reordered.append(np.append(each.same_order("shap", [first]), swapped))
    yield Claim(
        "shap_top",
        f"In {_names(scored)}, {SHAP} overweights the top feature",
        "above 1",
        "SHAP's share over the regression's, at its smallest",
        (top["shap"] / top["regression"]).abs().min(),
        "In each scenario, SHAP's 95% interval lies wholly above the regression's.",
        None if shap.isna().any(axis=None) else bool(above.all()),
        beyond_noise=decided(*heavier),
    )
    moved = [(table["shap_rank"] != table["regression_rank"]).fillna(True) for table in ranked]
    yield _in_every_case(
        "shap_ranks",
        f"In {_names(scored)}, {SHAP} keeps rank 1 but reorders ranks 2 to 5",
        "scenarios where it does",
        pd.Series([not each.iloc[0] and each.iloc[1:5].any() for each in moved]),
        reordered,
    )


def _selection_claim(records: Records, scenarios: list[Scenario]) -> Claim:
    pairs = ", ".join(dict.fromkeys(pair for each in scenarios for pair in each.interactions))
    strengths = []
    for each in scenarios:
        p = _wide(of(records.pairs, each.name), "p", "pair")
        selected = strength(ALPHA - p, bounds=(ALPHA, ALPHA - 1))
        strengths.append(np.where(p.columns.isin(each.interactions), selected, -selected))
    return _in_every_case(
        "interaction_found",
        f"In {_names(scenarios)}, stage one selects {pairs} and no other pair",
        "scenarios where it does",
        pd.Series([set(records.selected_pairs(s.name)) == set(s.interactions) for s in scenarios]),
        strengths,
    )


def _stability_claim(records: Records, scenarios: list[Scenario], replicates: int) -> Claim:
    gap = nan
    if replicates >= 500:
        tables = (stability(records, each, replicates)[METHODS] for each in scenarios)
        gap = max(table.groupby("term").diff().abs().max(axis=None) for table in tables)
    return Claim(
        "stable",
        f"In {_names(scenarios)}, 100 and 500 replicates give close results",
        "near 0",
        "largest gap in relative importance between the first fifth and all",
        gap,
        "The gap is below 0.01. Only a run of 500 replicates or more decides.",
        gap < 0.01,
    )
