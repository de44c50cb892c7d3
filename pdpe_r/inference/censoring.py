"""Making up for rows censored before the horizon, when censoring may depend on the features.

Rows whose outcome is known are weighted by the inverse of the chance of that. The others are not
wasted: a model of the event itself adds what their time without an event implies. The result is
right if either model is.
"""

from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pdpe_r.arrays import Floats
from pdpe_r.data.follow_up import CENSORED, COMPETING, EVENT, FollowUp, rounded_down
from pdpe_r.data.sample import Sample
from pdpe_r.errors import InputError
from pdpe_r.inference.hazards import Hazards, RiskSets, fit_hazards
from pdpe_r.inference.plain_terms import PlainTerms, adjusters
from pdpe_r.runtime.dialect import option

# No row stands for more than this many. The model of the event makes up the difference.
MAX_WEIGHT = 20
# A horizon is refused if more than both this share and this number of rows have under this chance
# of being followed to it. Fewer may be the model's noise.
MAX_HOPELESS_SHARE, MAX_HOPELESS_ROWS, HOPELESS_CHANCE = 0.05, 25, 0.02
# The risk still to come is held constant within each of this many spans of time.
SPANS = 24
# The prior lets the log hazard ratio have about this variance, however many columns there are.
INDEX_VARIANCE, MIN_PENALTY = 8.0, 1.0
BEND_SCALE = 0.25  # Bends have a tighter prior, as their noise makes the largest weights.


def with_censoring_modelled(sample: Sample) -> Sample:
    """With `observed` and `augmented` from Cox models, if it is censored and still lacks them."""
    if sample.times is None or sample.augmented is not None:
        return sample
    follow_up = sample.follow_up
    lost = follow_up.ended_by(CENSORED)
    if not lost.any():
        return replace(sample, observed=np.ones(len(lost)), augmented=sample.y)
    x = _columns(adjusters(sample))
    censoring, event, competing = (
        _hazards(x, sample, follow_up, ending) for ending in (CENSORED, EVENT, COMPETING)
    )
    reached = censoring.cumulative[censoring.at_risk]

    def weights(baseline: Floats) -> Floats:
        return np.exp(np.minimum(censoring.ratios * baseline, np.log(MAX_WEIGHT)))

    final = weights(reached)
    augmented, to_come, upper = final * sample.y, np.zeros(len(lost)), final
    starts = _span_starts(follow_up)
    middles = np.append((starts + np.append(starts[1:], follow_up.horizon)) / 2, follow_up.horizon)
    own, other = (np.diff(hazards.until(middles)) for hazards in (event, competing))
    span = starts.searchsorted(follow_up.times, side="right") - 1
    for k in reversed(range(len(starts))):
        to_come = _step_back(to_come, event.ratios * own[k], competing.ratios * other[k])
        lower = weights(np.minimum(censoring.before(starts[k]), reached))
        augmented += to_come * (final * (lost & (span == k)) - (upper - lower))
        upper = lower
    return replace(sample, observed=final * ~lost, augmented=augmented)


def check_follow_up(sample: Sample) -> None:
    """Refuse a horizon that few rows reach, or that some kinds of row all but never do."""
    if sample.times is None:
        return
    terms, follow_up = adjusters(sample), sample.follow_up
    rows, cause = len(sample.y), follow_up.shortfall()
    spared = min(max(MAX_HOPELESS_ROWS, int(MAX_HOPELESS_SHARE * rows)), rows - 1)
    by_level, culprit = _first_level_to_end(terms, follow_up, spared)
    if (longest := min(follow_up.longest_horizon(), by_level)) < follow_up.horizon:
        cause = cause or _hopeless("some", culprit)
        follow_up = replace(follow_up, horizon=rounded_down(longest))
    x, limit = _columns(terms), -np.log(HOPELESS_CHANCE)
    while True:
        censoring = _hazards(x, sample, follow_up, CENSORED)
        worst = np.sort(censoring.ratios)[-1 - spared]
        if not len(too_late := censoring.moments[worst * censoring.cumulative[1:] > limit]):
            break
        share = np.mean(censoring.ratios * censoring.cumulative[-1] > limit)
        cause = cause or _hopeless(f"{share:.0%} of", _strongest(terms, x * censoring.slopes))
        # The model changes with the horizon, so the shorter one is checked in its turn.
        follow_up = replace(follow_up, horizon=rounded_down(too_late[0]))
    if cause:
        raise InputError(
            f"The follow-up cannot support a horizon of {sample.follow_up.horizon:g}: {cause}. "
            f"The longest that it can is {follow_up.horizon:g}, in the times' units."
        )


def _first_level_to_end(
    terms: list[PlainTerms], follow_up: FollowUp, spared: int
) -> tuple[float, Hashable]:
    """How long every common level is followed, and the feature of the one that ends first."""
    ends: list[tuple[float, Hashable]] = [(follow_up.horizon, None)]
    for term in (term for term in terms if not term.continuous):
        for level in np.flatnonzero(np.bincount(term.bins) > spared):
            rows = term.bins == level
            own = FollowUp(follow_up.times[rows], follow_up.endings[rows], follow_up.horizon)
            ends.append((own.followed_until(HOPELESS_CHANCE), term.name))
    return min(ends, key=lambda end: end[0])


def _strongest(terms: list[PlainTerms], effects: Floats) -> Hashable:
    starts = np.cumsum([0, *(len(term.table) for term in terms)])
    spreads = [effects[:, start:stop].sum(axis=1).std() for start, stop in pairwise(starts)]
    return terms[int(np.argmax(spreads))].name


def _hopeless(how_many: str, feature: Hashable) -> str:
    cause = f"{how_many} rows had almost no chance to reach it"
    if feature is None:
        return f"by their subgroup, {cause}"
    return (
        f"by their {feature!r}, {cause}. You can keep only the rows that could or, if it has "
        f"little to do with the outcome, pass {option('exclude', feature)}"
    )


def _columns(terms: list[PlainTerms]) -> Floats:
    return np.hstack([(t.table.T * np.where(t.bends, BEND_SCALE, 1))[t.bins] for t in terms])


def _hazards(x: Floats, sample: Sample, follow_up: FollowUp, ending: int) -> Hazards:
    sets = RiskSets(follow_up, ending, sample.weights / sample.weights.mean())
    return fit_hazards(x, sets, max(MIN_PENALTY, x.shape[1] / INDEX_VARIANCE))


def _span_starts(follow_up: FollowUp) -> Floats:
    """Both the events and the censoring are spread evenly over the spans."""
    early = follow_up.times[follow_up.times < follow_up.horizon]
    return np.unique(np.append(0, np.quantile(early, np.arange(1, SPANS) / SPANS, method="lower")))


def _step_back(to_come: Floats, own: Floats, other: Floats) -> Floats:
    """The risk of the event from an earlier time, given both hazards in between."""
    either = own + other
    share = np.divide(own, either, out=np.zeros_like(own), where=either > 0)
    return share + np.exp(-either) * (to_come - share)
