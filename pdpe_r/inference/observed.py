"""The outcome as the data show it, with no model: means and counts in groups of rows."""

import numpy as np
from scipy.sparse import csr_array

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.sample import Sample
from pdpe_r.inference.estimates import Estimates

# A mean of fewer rows says too much about one of them.
MIN_ROWS = 5


def rates_and_weights(sample: Sample) -> tuple[Floats, Floats]:
    """A value a row whose weighted mean is the risk, mean or rate, allowing for any censoring."""
    weights = sample.weights / sample.weights[sample.weights > 0].mean()
    if sample.exposure is None:
        return sample.response, weights
    return sample.y / sample.exposure, weights * sample.exposure


def group_means(sample: Sample, codes: Integers, count: int) -> Estimates:
    """The outcome's mean in each of `count` groups; NaN in one of too few rows."""
    values, weights = rates_and_weights(sample)
    enough = np.bincount(codes, weights > 0, count) >= MIN_ROWS
    totals = np.where(enough, np.bincount(codes, weights, count), np.nan)
    means = np.bincount(codes, weights * values, count) / totals
    scores = np.nan_to_num(weights * (values - means[codes]) / totals[codes])
    # Allowing for censoring can leave a trace of risk where nothing happened.
    if sample.family.binary:
        means *= np.bincount(codes, weights * sample.y, count) > 0
    return from_scores(sample, means.clip(*sample.family.bounds), scores, codes)


def from_scores(sample: Sample, values: Floats, scores: Floats, codes: Integers) -> Estimates:
    """Values whose errors are sums of the rows' scores. `codes` says to which each row adds."""
    units = np.arange(len(scores)) if sample.clusters is None else sample.clusters
    count = int(units.max()) + 1
    sums = csr_array((scores, (units, codes)), shape=(count, len(values)))
    return Estimates(values, (csr_array(sums.T @ sums) * (count / (count - 1)),), count - 1)
