"""The calibrated test of all pairs beside one statsmodels regression for each pair."""

import argparse
import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import statsmodels.api as sm

from benchmarks.timing import best_time, print_table, seconds, times
from pdpe_r.data.family import read_family
from pdpe_r.data.features import read_features
from pdpe_r.data.sample import Sample
from pdpe_r.inference.pair_tests import pair_p_values

# Rows, features, and whether the outcome is binary.
USUAL = [
    (200, 10, True),
    (1000, 10, True),
    (1000, 10, False),
    (10_000, 10, True),
    (100_000, 10, True),
    (100_000, 10, False),
    (2000, 50, True),
]
LARGE = [(1_000_000, 10, True), (10_000, 200, True)]
# Past this many cells of data in all, statsmodels is timed on the first pairs and scaled up.
PEER_CELLS = 50_000_000


def measure(n: int, p: int, binary: bool) -> list[object]:
    """Half the features are binary. One pair interacts, which costs the test a second round."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n, p))
    x[:, p // 2 :] = x[:, p // 2 :] > 0
    y = x[:, 0] + 0.7 * x[:, 1] - x[:, 0] * x[:, 1] + rng.standard_normal(n)
    y = (y > 0) * 1.0 if binary else y
    frame, pairs = pd.DataFrame(x), list(combinations(range(p), 2))
    table = Sample.read(frame, read_features(frame), y, read_family(pd.Series(y)))
    sample = pairs[: PEER_CELLS // x.size]

    def ours() -> pd.Series:
        return pair_p_values([table], pairs, progress=False)["p_value"]

    def regress(i: int, j: int) -> float:
        columns = np.column_stack([np.ones(n), x, x[:, i] * x[:, j]])
        fit = sm.Logit(y, columns).fit(disp=0) if binary else sm.OLS(y, columns).fit(cov_type="HC3")
        return fit.pvalues[-1]

    own, p_values = best_time(ours)
    peer, peer_p_values = best_time(lambda: [regress(*pair) for pair in sample])
    peer *= len(pairs) / len(sample)
    assert p_values.idxmin() == np.argmin(peer_p_values) == 0, "they disagree on the true pair"
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [
        f"{n:,} x {p}",
        "binary" if binary else "continuous",
        seconds(own),
        seconds(peer) + " (scaled)" * (len(sample) < len(pairs)),
        times(peer / own),
        f"{peak / 1e6:.0f} MB",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="a million rows, then 200 features")
    print_table(
        ["Data", "Outcome", "Calibrated test", "statsmodels", "Ratio", "Extra memory"],
        (measure(*shape) for shape in (LARGE if parser.parse_args().large else USUAL)),
    )
