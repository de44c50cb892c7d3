"""What the same run shows about the paper's own choices."""

import pandas as pd

from pdpe_r.study.findings import Chart, Section, Table, chart_frame
from pdpe_r.study.records import SHAP_SUMMARIES, Records, of, summarise, t_quantile
from pdpe_r.study.scenarios import Scenario
from pdpe_r.study.simulation_exhibits import INTERVALS, RELATIVE_AXIS

SUMMARY_NAMES = {
    "regression": "logistic regression, for comparison",
    "shap": "mean phi over rows predicted positive (inferred for the paper)",
    "shap_fair": "mean |phi|, signed by its correlation with the feature (fair)",
    "shap_mean": "mean phi",
    "shap_cases": "mean phi over rows with Y = 1",
    "shap_square": "mean squared phi",
    "shap_variance": "mean of iml's phi.var",
}
CHART_NAMES = {
    "regression": "Logistic regression",
    "pdpe": "PDPE",
    "shap": "SHAP, summary inferred for the paper",
    "shap_fair": "SHAP, fair summary",
}


def audit(records: Records, scenarios: list[Scenario]) -> Section:
    exhibits: list[Table | Chart] = []
    if scenarios:
        exhibits += _false_positives(records, scenarios) + _binary_pairs(records, scenarios)
        exhibits.append(_row_intervals(records, scenarios))
    if with_terms := [each for each in scenarios if each.terms]:
        exhibits += _shap_summaries(records, with_terms)
    text = (
        "The replication repeats the paper's method as it stands. This part measures some of its "
        "choices on the same fits, where the truth is known. pdpe_r.explain and "
        "pdpe_r.estimate rest on none of them: they test pairs by calibrated tests, report the "
        "four-corner contrast, and give intervals that include the noise of fitting.",
        "One setting needs no table: rprop- takes no learning rate, so the paper's two rates "
        "have no effect on its networks.",
        "The paper's last paragraph says that importance scores are z-scored. Its methods and the "
        "titles of its tables divide them by their absolute sum, which gives its printed values. "
        "We read the remark as being about the diabetes features, and z-score those.",
    )
    return Section("Audit", text, exhibits=tuple(exhibits))


def _span(values: pd.Series) -> str:
    least, most = f"{values.min():.0%}", f"{values.max():.0%}"
    return least if least == most else f"{least} to {most}"


def _false_positives(records: Records, scenarios: list[Scenario]) -> list[Table]:
    parts = []
    for scenario in scenarios:
        pairs = of(records.pairs, scenario.name)
        flagged = pairs[~pairs["pair"].isin(scenario.interactions)].groupby("replicate")["flagged"]
        shares = {"share_flagged": flagged.mean(), "any_flagged": flagged.any().astype(float)}
        parts.append(pd.DataFrame(shares).assign(scenario=scenario.name))
    shares = pd.concat(parts)
    table = summarise(shares, "scenario", ["share_flagged"])
    table["share_of_replicates_with_any"] = shares.groupby("scenario")["any_flagged"].mean()
    exhibit = Table(
        "audit_false_positives",
        "The paper's t-test on pairs that have no product in the outcome",
        table.reset_index(),
        f"A test at the 5% level should flag 5% of these pairs; this one flags "
        f"{_span(table['share_flagged'])}. It treats rows as independent evidence about one "
        "fitted network, and a model that is additive in log-odds is not additive in "
        f"probability. {INTERVALS}",
    )
    return [exhibit] if len(table) else []


def _binary_pairs(records: Records, scenarios: list[Scenario]) -> list[Table]:
    parts = []
    for scenario in scenarios:
        pairs = of(records.pairs, scenario.name)
        binary = [f"{a}:{b}" for a in scenario.binary for b in scenario.binary]
        parts.append(pairs[pairs["pair"].isin(binary)])
    pairs = pd.concat(parts)
    sizes = pairs[["contrast", "four_corner"]].abs().groupby(pairs["dataset"], sort=False).mean()
    table = Table(
        "audit_binary_pairs",
        "Mean size of the two contrasts, for pairs of binary features",
        sizes.assign(ratio=sizes["contrast"] / sizes["four_corner"]).reset_index(names="scenario"),
        "The four-corner contrast is the paper's equation 1 less its equation 2. The contrast that "
        "it tests leaves the other feature as observed in each main effect, so for two balanced "
        "binary features it averages to about zero, whatever interaction the network holds.",
    )
    return [table] if len(sizes) else []


def _row_intervals(records: Records, scenarios: list[Scenario]) -> Table:
    rows = []
    for scenario in scenarios:
        terms = of(records.terms, scenario.name).query("stage == 1")
        half = t_quantile(scenario.n) * terms["pdpe_row_error"]
        spread = terms.groupby("term")[["network_change", "regression_change"]].std().mean()
        rows.append(
            {
                "scenario": scenario.name,
                "coverage": ((terms["pdpe"] - terms["true_change"]).abs() <= half).mean(),
                "error_from_rows": terms["pdpe_row_error"].mean(),
                "network_sd": spread["network_change"],
                "regression_sd": spread["regression_change"],
            }
        )
    table = pd.DataFrame(rows)
    return Table(
        "audit_intervals",
        "Uncertainty of a main effect: from rows, and over replicates",
        table,
        "A 95% interval from the spread over rows covers the true effect in "
        f"{_span(table['coverage'])} of cases, since it leaves out the noise of fitting. The last "
        "two columns give that noise: the SD of an effect over replicates, averaged over features.",
    )


def _shap_summaries(records: Records, scenarios: list[Scenario]) -> list[Table | Chart]:
    columns = ["regression", "pdpe", *SHAP_SUMMARIES]
    tables = {each.name: records.relative_means(each.name, columns) for each in scenarios}
    true = pd.concat(tables[each.name].filter(list(each.terms), axis=0) for each in scenarios)
    name, first = next(iter(tables.items()))
    top = first["regression"].abs().idxmax()
    rows = [
        {
            "summary": label,
            "relative_importance": first.loc[top, column],
            "relative_importance_low": first.loc[top, f"{column}_low"],
            "relative_importance_high": first.loc[top, f"{column}_high"],
            "same_signs": int((true[column] * true["regression"] > 0).sum()),
        }
        for column, label in SUMMARY_NAMES.items()
    ]
    both = pd.concat(tables, names=["scenario"]).filter(
        regex="^(regression|shap|shap_fair)(_low|_high)?$"
    )
    return [
        Table(
            "audit_shap_summaries",
            f"Six summaries of the same Shapley values: {top}, the top feature of scenario {name}",
            pd.DataFrame(rows),
            f"Same signs counts agreement with the regression among the {len(true)} true terms of "
            f"{', '.join(tables)}. The paper does not say how it turns each row's values (phi) "
            "into one score. The summary used here is inferred: of about a dozen candidates, it "
            "best gave the paper's one printed value and the symptoms that it describes, so "
            "agreement with those is not independent evidence.",
        ),
        Chart(
            "audit_shap",
            f"Scenario {name}: SHAP under the inferred and the fair summary",
            chart_frame(first, CHART_NAMES),
            RELATIVE_AXIS,
        ),
        Table(
            "audit_shap",
            "Relative importance under the inferred and the fair summary",
            both.reset_index(),
            INTERVALS,
        ),
    ]
