"""`estimate` beside R's lmtp and DoubleML at 1,000 x 10: CPU time, coverage and error.

./run python -m benchmarks.estimation_peers [DATA_SETS]
"""

import subprocess
import sys
import tempfile
import time
import warnings
from io import StringIO
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import pdpe_r
from benchmarks.coverage import make_learner
from benchmarks.estimation_truths import COLUMNS, POPULATIONS
from benchmarks.timing import print_table, seconds, times
from pdpe_r.r.installation import r_home

POPULATION = POPULATIONS["3-2"]
STEPS, BINARY = dict.fromkeys(COLUMNS[:5], 1.0), COLUMNS[5:]
FIELDS = ["set", "feature", "seconds", "estimate", "conf_low", "conf_high"]


def ours(sets, learner, focus):
    for number, (X, y) in sets.items():
        started, model = time.process_time(), make_learner(learner, binary=True)
        found = pdpe_r.estimate(X, y, model, focus=focus, steps=STEPS, pairs=None, jobs=1).effects
        yield found.assign(set=number, seconds=(time.process_time() - started) / len(found))


def double_ml(sets):
    from doubleml import DoubleMLData, DoubleMLIRM

    for number, (X, y) in sets.items():
        for name in BINARY:
            started = time.process_time()
            learners = (make_learner("trees", binary=True) for _ in range(2))
            with warnings.catch_warnings(action="ignore"):
                fit = DoubleMLIRM(DoubleMLData(X.assign(y=y), "y", name), *learners).fit()
            row = [number, name, time.process_time() - started, fit.coef[0], *fit.confint().iloc[0]]
            yield pd.DataFrame([row], columns=FIELDS)


def lmtp(sets):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sets.csv")
        pd.concat(X.assign(y=y, set=n) for n, (X, y) in sets.items()).to_csv(path, index=False)
        command = [r_home() / "bin" / "Rscript", Path(__file__).with_suffix(".R"), path]
        lines = subprocess.check_output(command, text=True)
    yield pd.read_csv(StringIO(lines), sep=r"\s+", names=FIELDS)


def scores(tables, truth):
    """The median time of a data set, which leaves out warming up; coverage; and RMSE."""
    found = pd.concat(tables, ignore_index=True)
    true = found["feature"].map(truth)
    error = ((found["estimate"] - true) ** 2).mean() ** 0.5
    covered = true.between(found["conf_low"], found["conf_high"]).mean()
    return found.groupby("set")["seconds"].sum().median(), covered, error


def main(count=10):
    sets = {seed: POPULATION.draw(1000, [seed])[:2] for seed in range(800_001, 800_001 + count)}
    table = POPULATION.draw(300_000, [0])[0]
    effects = pdpe_r.explain(POPULATION.mean, table, steps=STEPS, pairs=None).effects
    truth = effects.set_index("feature")["estimate"]
    contests = {
        "Ten effects; lmtp with SL.glm": (lmtp(sets), ours(sets, "default", None)),
        "Five binary; DoubleML, both with LightGBM": (double_ml(sets), ours(sets, "trees", BINARY)),
    }

    def rows():
        for name, sides in contests.items():
            theirs, own = (scores(side, truth) for side in sides)
            cells = (f"{seconds(t)}, {held:.0%}, {error:.3f}" for t, held, error in (theirs, own))
            yield [name, *cells, times(theirs[0] / own[0])]

    with threadpool_limits(1):
        print_table(["Task", "Peer: time, coverage, error", "Ours", "Speed-up"], rows())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
