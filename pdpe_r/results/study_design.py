"""The horizon, the weighting, the imputing and the counting, as facts and in words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pdpe_r.data.family import Censored, Count
from pdpe_r.data.follow_up import CENSORED, COMPETING, EVENT
from pdpe_r.data.frames import quoted
from pdpe_r.data.labels import label_text
from pdpe_r.data.sample import Sample, effective_rows
from pdpe_r.inference.cohort import Cohort
from pdpe_r.results.text import decimals_for
from pdpe_r.runtime.dialect import option

Facts = Mapping[str, Any]

MOST_NAMED = 6
# Past this share of gaps, a feature's effect rests more on the imputing than on its own values.
MOSTLY_MISSING = 0.5


def facts(cohort: Cohort) -> dict[str, Any]:
    """For a result's record. A key is there only if its topic applies."""
    sample, found = cohort.sample, {}
    rows, family = len(sample.y), sample.family
    if isinstance(family, Censored):
        found["censoring"] = _censoring(sample, family)
    if isinstance(family, Count):
        time = None if sample.exposure is None else float(sample.exposure.sum())
        found["counts"] = {"outcome": family.name, "total": int(sample.y.sum()), "time": time}
    if sample.weighted:
        used = sample.weights[sample.weights > 0]
        ratio = float(used.max() / used.min())
        found["weights"] = {"effective_rows": effective_rows(used), "ratio": ratio}
    if len(cohort.builders) > 1:
        gaps = cohort.imputed
        found["imputation"] = {
            "count": len(cohort.builders),
            "supplied": cohort.was_stacked,
            "rows": rows,
            "incomplete_rows": int(np.any([np.zeros(rows), *gaps.values()], axis=0).sum()),
            "gaps": {
                str(n): int(gaps[n].sum()) for n in sorted(gaps, key=lambda n: -gaps[n].sum())
            },
        }
    return found


def _censoring(sample: Sample, family: Censored) -> dict[str, Any]:
    ended = {"events": EVENT, "competing_events": COMPETING, "censored_rows": CENSORED}
    assert sample.observed is not None
    return {
        "outcome": family.name,
        "horizon": family.horizon,
        "event": label_text(family.positive),
        "censored": [*map(label_text, family.censored)],
        "competing": [*map(label_text, family.competing)],
        **{name: int(sample.follow_up.ended_by(code).sum()) for name, code in ended.items()},
        "largest_weight": float(sample.observed.max()),
    }


def methods(design: Facts) -> Iterator[str]:
    if censoring := design.get("censoring"):
        yield from _censoring_methods(censoring)
    if counts := design.get("counts"):
        unit = f"person-{unit}" if (unit := counts.get("time_unit")) else "units of person-time"
        time = (
            ""
            if counts["time"] is None
            else f" in {counts['time']:,.{decimals_for(counts['time'])}f} {unit}"
        )
        offset = ", with log person-time as an offset" * (counts["time"] is not None)
        yield (
            f"The outcome was a count ({counts['total']:,} in all{time}), modelled on the log "
            f"scale{offset}; robust variances allowed for overdispersion."
        )
    if weights := design.get("weights"):
        yield (
            f"Sampling weights (the largest {weights['ratio']:,.1f} times the smallest; effective "
            f"sample size {weights['effective_rows']:,}) were used in the fits, the means and the "
            "tests, with sandwich variances that take the weights as known and use no strata."
        )
    if imputation := design.get("imputation"):
        yield from _imputation_methods(imputation)


def _censoring_methods(censoring: Facts) -> Iterator[str]:
    unit = censoring.get("time_unit") or "units of time"
    yield (
        f"The outcome was the risk of {censoring['outcome']} = {censoring['event']} by a horizon "
        f"of {censoring['horizon']:,g} {unit} ({censoring['events']:,} events)."
    )
    if censoring["competing"]:
        yield (
            f"The risk is a cumulative incidence, with {_codes(censoring, 'competing')} as a "
            f"competing event ({censoring['competing_events']:,} by the horizon)."
        )
    if not censoring["censored_rows"]:
        yield "No row was censored before the horizon."
        return
    yield (
        f"For the {censoring['censored_rows']:,} rows censored earlier, we used inverse "
        "probability of censoring weights from a Cox model on all features (largest weight "
        f"{censoring['largest_weight']:.1f}), augmented by cause-specific Cox models of the "
        "outcome; this assumes that censoring is independent of the outcome given the features."
    )


def _imputation_methods(imputation: Facts) -> Iterator[str]:
    pooling = (
        "Estimates were pooled by Rubin's rules with Barnard-Rubin degrees of freedom, and any "
        "pair tests by the D2 rule."
    )
    if imputation["supplied"]:
        yield f"We analysed {imputation['count']} imputed data sets made beforehand. {pooling}"
        return
    yield (
        f"Values were missing in {_incomplete(imputation)}. Assuming them missing at random, we "
        f"imputed them {imputation['count']} times by chained equations compatible with a model "
        "of the outcome that had curves and interactions, started from scikit-learn's "
        f"IterativeImputer. {pooling}"
    )


def notes(design: Facts) -> Iterator[str]:
    """How the data were read, where the user may have meant otherwise."""
    if (censoring := design.get("censoring")) and censoring["censored"]:
        competing = censoring["competing"] and f", {_codes(censoring, 'competing')} as competing"
        yield (
            f"{censoring['outcome']} = {censoring['event']} is read as the event{competing or ''} "
            f"and {_codes(censoring, 'censored')} as censored: {censoring['events']:,} events and "
            f"{censoring['censored_rows']:,} censored rows by the horizon."
        )
    if (counts := design.get("counts")) and counts["time"] is None:
        yield (
            f"{counts['outcome']!r} is read as a count, so effects that multiply do not interact. "
            f"If it is a measurement or a score, pass {option('family', 'continuous')}."
        )
    if imputation := design.get("imputation"):
        yield from _imputation_notes(imputation)


def _imputation_notes(imputation: Facts) -> Iterator[str]:
    if imputation["supplied"]:
        yield (
            f"The table is read as {imputation['count']} imputations of {imputation['rows']:,} "
            "rows. Interactions that their imputation model lacked are understated."
        )
        return
    yield (
        f"Values are missing in {_incomplete(imputation)}. They are imputed "
        f"{imputation['count']} times, and the intervals allow for that."
    )
    most = MOSTLY_MISSING * imputation["rows"]
    if sparse := [name for name, count in imputation["gaps"].items() if count > most]:
        yield f"Most values of {quoted(sparse)} are imputed, so their effects rest on the imputing."


def _codes(censoring: Facts, kind: str) -> str:
    return f"{censoring['outcome']} = {' or '.join(censoring[kind])}"


def _incomplete(imputation: Facts) -> str:
    gaps = [f"{name} {count:,}" for name, count in imputation["gaps"].items()]
    rest = [f"{len(gaps) - MOST_NAMED} more features"] * (len(gaps) > MOST_NAMED)
    listed = ", ".join(gaps[:MOST_NAMED] + rest)
    return f"{imputation['incomplete_rows']:,} of {imputation['rows']:,} rows ({listed})"
