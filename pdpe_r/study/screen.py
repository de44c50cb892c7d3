"""A study's verdicts on one screen, 80 columns wide."""

import textwrap
from collections import Counter

from pdpe_r.study.findings import Claim
from pdpe_r.study.report_text import our_value
from pdpe_r.study.result import Replication

WIDTH = 80
_LINE = "{:<10}{:<47}{:>11}{:>12}"
# Each claim in a few words that say what its two values are.
BRIEF = {
    "x1_regression": "X1's importance in 2-1, regression",
    "x1_shap": "X1's importance in 2-1, SHAP (inferred)",
    "null_regression": "No signal: largest score, regression",
    "null_pdpe": "No signal: largest score, PDPE",
    "null_shap": "No signal: largest score, SHAP",
    "null_joint": "No signal: largest joint effect",
    "null_pdpe_smaller": "No signal: PDPE's scores over SHAP's",
    "network_tracks": "Largest gap between network and regression",
    "pdpe_signs": "PDPE has the regression's signs",
    "pdpe_ranks": "PDPE has the regression's ranks",
    "shap_signs": "SHAP misses negative signs",
    "shap_top": "Top feature: SHAP's share over regression's",
    "shap_ranks": "SHAP keeps rank 1, reorders ranks 2 to 5",
    "interaction_found": "Stage one selects the true pairs alone",
    "stable": "Gap from 100 to 500 replicates (needs 500)",
    "pdpe_faster": "Time for a row in R: iml over PDPE",
    "strict_threshold": "Networks not converged at threshold 0.01",
    "diabetes_flagged": "Pairs flagged, of 28",
    "diabetes_terms": "The paper's two products are kept most often",
    "diabetes_tracks": "Gap between network and regression",
    "diabetes_pdpe_closer": "Gap to the regression: PDPE's over SHAP's",
    "diabetes_ranks": "Rank correlation of PDPE and regression",
    "breast_cancer_worst_pdpe": "The 'worst' measurements lead, by PDPE",
    "breast_cancer_worst_shap": "The 'worst' measurements lead, by SHAP",
    "breast_cancer_worst_lime": "The 'worst' measurements lead, by LIME",
}


def screen(result: Replication) -> str:
    lines = []
    for section in result.sections:
        if section.claims:
            lines.append(f"{section.title:<57}{'Published':>11}{'Ours':>12}")
            lines += [*map(_line, section.claims), ""]
    count = Counter(result.claims["verdict"])
    lines.append(
        f"Claims that hold: {count['holds']}; fail: {count['fails']}; "
        f"undecided: {count['undecided']}."
    )
    for note in (*result.notes, result.what_r_did):
        lines += textwrap.wrap(note, WIDTH, break_on_hyphens=False)
    return "\n".join(lines)


def _line(claim: Claim) -> str:
    brief = BRIEF.get(claim.key) or claim.statement.rpartition(": ")[2].capitalize()
    published = claim.published.partition(" (")[0]
    return _LINE.format(claim.verdict, brief, published, our_value(claim, interval=False)).rstrip()
