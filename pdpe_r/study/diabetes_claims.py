"""The paper's claims about the diabetes data, judged over all splits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pdpe_r.study.findings import Claim
from pdpe_r.study.noise import decided, prediction_interval, strength, typical, with_replicates
from pdpe_r.study.protocol import DIABETES
from pdpe_r.study.records import (
    CHANGES,
    Records,
    of,
)
from pdpe_r.study.simulation_claims import NEAR, SHAP

PUBLISHED_RATES = {
    "training_accuracy": 80.03,
    "training_sensitivity": 70.12,
    "training_specificity": 85.33,
    "test_accuracy": 75.32,
    "test_sensitivity": 70.37,
    "test_specificity": 78.00,
}
PUBLISHED_FLAGGED, PAIRS = 20, 28
PUBLISHED_TERMS = ["Pregnancies:Age", "Insulin:DiabetesPedigreeFunction"]


def diabetes_claims(records: Records, splits: pd.DataFrame, kept: pd.Series) -> tuple[Claim, ...]:
    """`splits` has each split's rates and pairs flagged; `kept`, each product's count of splits."""
    relative = records.scores(DIABETES, relative=True)
    claims = (*_printed_numbers(splits), _kept_claim(records, kept), *_agreement(relative))
    return with_replicates(claims, relative["replicate"].nunique())


def _printed_numbers(splits: pd.DataFrame) -> Iterator[Claim]:
    def compared(name: str, what: str, printed: str, ours: pd.Series, most: int) -> Claim:
        low, high = prediction_interval(ours, most)
        return Claim(
            f"diabetes_{name}",
            f"Diabetes: {what}",
            printed,
            "mean, 95% prediction interval for one split",
            ours.mean(),
            "The paper's value lies in the interval.",
            None if np.isnan(low) else low <= float(printed) <= high,
            low,
            high,
            beyond_noise=decided(typical(float(printed), ours)),
        )

    for name, value in PUBLISHED_RATES.items():
        what = f"{name.replace('_', ' ')}, %"
        yield compared(name, what, f"{value:.2f}", 100 * splits[name], 100)
    what = f"pairs flagged, of {PAIRS}"
    yield compared("flagged", what, str(PUBLISHED_FLAGGED), splits["flagged"], PAIRS)


def _kept_claim(records: Records, counts: pd.Series) -> Claim:
    published = counts.reindex(PUBLISHED_TERMS, fill_value=0)
    rival = max(counts.drop(PUBLISHED_TERMS, errors="ignore"), default=0)
    ahead = int((published > rival).sum())
    screen = of(records.screen, DIABETES)
    kept = pd.crosstab(screen["replicate"], screen["term"], screen["kept"], aggfunc="sum")
    kept = kept.reindex(columns=counts.index.union(PUBLISHED_TERMS)).astype(float).fillna(0)
    others = kept.drop(columns=PUBLISHED_TERMS)
    leads = [strength(others.rsub(kept[term], axis=0), (-1, 1)) for term in PUBLISHED_TERMS]
    return Claim(
        "diabetes_terms",
        f"Diabetes: stage two keeps {' and '.join(PUBLISHED_TERMS)}",
        "2 of 2",
        "of the two, those kept in more splits than any other product",
        ahead,
        f"Both are kept more often than any other product (here in {published.iloc[0]} and "
        f"{published.iloc[1]} of {len(kept)} splits, against at most {rival}).",
        ahead == 2,
        found=f"{ahead} of 2",
        beyond_noise=decided(*leads),
    )


def _agreement(relative: pd.DataFrame) -> Iterator[Claim]:
    def over_splits(
        key: str,
        statement: str,
        published: str,
        what: str,
        limit: float,
        ours: pd.Series,
        above: bool = False,
    ) -> Claim:
        low, median, high = ours.quantile([0.025, 0.5, 0.975])
        side = 1 if above else -1
        return Claim(
            f"diabetes_{key}",
            f"Diabetes: {statement}",
            published,
            f"{what}: median, central 95% of splits",
            median,
            f"The median is {'above' if above else 'below'} {limit}.",
            side * (median - limit) > 0,
            low,
            high,
            beyond_noise=decided(strength(side * np.sign(ours - limit), (-1, 1))),
        )

    split = relative["replicate"]

    def gap(one: str, other: str) -> pd.Series:
        return (relative[one] - relative[other]).abs().groupby(split).mean()

    ranks = relative[["regression", "pdpe"]].abs().groupby(split).rank()
    yield over_splits(
        "tracks",
        "the network's changes in probability track the regression's",
        "near 0",
        "mean gap over terms",
        NEAR,
        gap(*CHANGES),
    )
    yield over_splits(
        "pdpe_closer",
        f"PDPE is closer to the regression than {SHAP} is",
        "below 1",
        "PDPE's mean gap in relative importance, over SHAP's",
        1,
        gap("pdpe", "regression") / gap("shap", "regression"),
    )
    yield over_splits(
        "ranks",
        "PDPE's ranks are consistent with the regression's",
        "near 1",
        "rank correlation",
        0.9,
        ranks["pdpe"].groupby(split).corr(ranks["regression"]),
        above=True,
    )
