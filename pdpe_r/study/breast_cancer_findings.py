"""The breast-cancer study's claims, tables and charts."""

from collections.abc import Sequence

import pandas as pd

from pdpe_r.attribution.comparison import Comparison
from pdpe_r.study.breast_cancer_network import CREDIT, WIDTHS
from pdpe_r.study.findings import Chart, Claim, Section, Table, chart_frame
from pdpe_r.study.noise import prediction_interval
from pdpe_r.study.protocol import ALPHA
from pdpe_r.study.records import summarise

PUBLISHED_ACCURACY = 97
# Fewer splits than this decide no claim.
SPLITS = 10
MOST_SHOWN = 12
KINDS = ("worst", "mean", "error")
ESTIMATORS = {"sampled": "the shap package's permutation explainer", "iml": "iml's estimator"}


def breast_cancer_findings(
    rates: pd.DataFrame, comparisons: Sequence[Comparison], pairs: pd.DataFrame
) -> Section:
    """From a row of `rates`, and a comparison, for each split, and the first split's `pairs`."""
    first, count = comparisons[0], len(comparisons)
    labels, methods = first.labels, list(first.labels)
    relative = pd.concat(each.table.assign(split=s) for s, each in enumerate(comparisons))
    importance = summarise(relative, "feature", methods)
    ranks = importance[methods].abs().rank(ascending=False, method="min").astype(int)
    importance = importance.join(ranks.add_suffix("_rank")).sort_values("pdpe_rank", kind="stable")
    leading = importance.loc[ranks.mean(axis=1).nsmallest(MOST_SHOWN).index]
    # Each of ten measurements of the nuclei comes as its mean, its standard error and its worst.
    kind = relative["feature"].str.extract(f"({'|'.join(KINDS)})")[0].rename("kind")
    shares = relative[methods].abs().groupby([kind, relative["split"]]).sum().reset_index()
    by_kind = summarise(shares, "kind", methods).loc[list(KINDS)]

    over = f"mean of {count} splits, with its 95% interval"
    exhibits = (
        Table(
            "breast_cancer_accuracy",
            "Breast cancer: accuracy on each split's test rows",
            rates,
            CREDIT,
        ),
        Chart(
            "breast_cancer_leading",
            f"Breast cancer: the {MOST_SHOWN} leading features ({over})",
            chart_frame(leading, labels),
            "Relative importance for malignancy",
        ),
        Chart(
            "breast_cancer_kinds",
            f"Breast cancer: importance by kind of measurement ({over})",
            chart_frame(by_kind.rename({"error": "standard error"}), labels),
            "Share of absolute importance",
        ),
        Table(
            "breast_cancer_importance",
            f"Breast cancer: relative importance for malignancy ({over})",
            importance.reset_index(),
            "SHAP and LIME are mean absolute values, signed by correlation with the feature.",
        ),
        Table(
            "breast_cancer_agreement",
            f"Breast cancer: agreement between methods ({over})",
            _agreement(comparisons),
        ),
        Table(
            "breast_cancer_pairs",
            "Breast cancer, split 1: every pair, by the size of its four-corner contrast",
            _pair_table(pairs),
        ),
    )
    claims = (
        _accuracy_claim(100 * rates["accuracy"]),
        *(_worst_claim(by_kind, method, labels[method], count) for method in methods),
    )
    left_out = "LIME in the breast-cancer study: it needs the package 'lime' (extra 'compare')."
    text = _text(first, count, pairs)
    return Section("Breast cancer", text, claims, exhibits, (left_out,) * ("lime" not in methods))


def _text(first: Comparison, count: int, pairs: pd.DataFrame) -> tuple[str, ...]:
    adjusted = pairs["p_adjusted"].dropna()
    calibrated = f"covers {len(adjusted)}, and flags {(adjusted < ALPHA).sum()} after adjustment."
    if adjusted.empty:
        calibrated = f"cannot be run: {pairs['note'].mode()[0]}."
    return (
        "Sathyan, Weinberg and Cohen (Complex Eng Syst 2022;2:18) fit three ReLU layers and a "
        "softmax to 80% of the rows, and explain the network with SHAP and LIME. The layers' "
        f"widths ({', '.join(map(str, WIDTHS))}), the standardised inputs and the seeds are ours.",
        f"On each of {count} splits, PDPE uses all {first.rows['pdpe']} rows and the other methods "
        f"{first.rows['shap']} random rows. Shapley values come from "
        f"{ESTIMATORS[first.record['shapley_method']]}.",
        f"In split 1 the paper's t-test flags {(pairs['paper_p'] < ALPHA).sum()} of {len(pairs)} "
        f"pairs. The calibrated test {calibrated}",
    )


def _accuracy_claim(accuracy: pd.Series) -> Claim:
    count, mean = len(accuracy), accuracy.mean()
    low, high = prediction_interval(accuracy, 100)
    return Claim(
        "breast_cancer_accuracy",
        "Breast cancer: test accuracy, %",
        str(PUBLISHED_ACCURACY),
        f"mean of {count} splits, 95% prediction interval for one split",
        mean,
        f"The source's value lies in the interval, over {SPLITS} splits.",
        bool(low <= PUBLISHED_ACCURACY <= high) if count >= SPLITS else None,
        low,
        high,
    )


def _worst_claim(by_kind: pd.DataFrame, method: str, label: str, count: int) -> Claim:
    worst, rival = by_kind.loc["worst"], by_kind[method].drop("worst").max()
    return Claim(
        f"breast_cancer_worst_{method}",
        f"Breast cancer: the ten 'worst' measurements matter most, by {label}",
        "rank 1",
        f"rank among three kinds, by share of absolute importance: mean of {count} splits, 95% "
        "interval",
        worst[method],
        f"Over {SPLITS} splits, the interval lies above the next kind's share ({rival:.3f}).",
        bool(worst[f"{method}_low"] > rival) if count >= SPLITS else None,
        worst[f"{method}_low"],
        worst[f"{method}_high"],
        found=f"rank {by_kind[method].rank(ascending=False)['worst']:.0f}",
    )


def _agreement(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    table, labels = pd.concat(each.agreement for each in comparisons), comparisons[0].labels
    table["methods"] = table["method_1"].map(labels) + " and " + table["method_2"].map(labels)
    return summarise(table, "methods", ["same_sign", "rank_correlation"]).clip(-1, 1).reset_index()


def _pair_table(pairs: pd.DataFrame) -> pd.DataFrame:
    table = pairs.assign(
        pair=pairs["feature_1"] + ":" + pairs["feature_2"], four_corner=pairs["estimate"]
    )
    table = table.sort_values("four_corner", key=abs, ascending=False, kind="stable")
    columns = ["pair", "joint", "four_corner", "paper_p", "p_value", "p_adjusted"]
    return table[columns].dropna(axis=1, how="all").reset_index(drop=True)
