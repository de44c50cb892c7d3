"""One replicate of the study, native against all-R; and the study on one worker against two."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.timing import best_time, print_table, seconds, times
from pdpe_r import replicate
from pdpe_r.study.measuring import measure_replicate
from pdpe_r.study.protocol import make_settings
from pdpe_r.study.scenarios import PAPER_SCENARIOS

IML_ROWS = 20
REPLICATES = 50


def one_replicate(name: str) -> list[str]:
    scenario = PAPER_SCENARIOS[name]
    settings = make_settings("simulation")

    def measure(engine: str, iml_rows: int) -> list[dict]:
        chosen = replace(settings, engine=engine, iml_rows=iml_rows)
        stages = [None, scenario.interactions] if scenario.interactions else [None]
        return [fit for pairs in stages for fit in measure_replicate(chosen, scenario, 1, pairs)]

    native, ours = best_time(partial(measure, "native", 0))
    measure("r", 1)
    total, theirs = best_time(partial(measure, "r", IML_ROWS), budget=0.1)
    for column, values in ours[-1]["terms"].items():
        if column != "term":
            np.testing.assert_allclose(values, theirs[-1]["terms"][column], rtol=0, atol=1e-8)
    iml = theirs[-1]["iml_seconds"]
    in_r = total - theirs[-1]["replay_seconds"] - iml + iml * scenario.n / IML_ROWS
    return [name, seconds(native), seconds(in_r), times(in_r / native)]


def workers() -> list[str]:
    elapsed, tables = [], []
    for jobs in (1, 2):
        run = partial(replicate, study="simulation", engine="native", jobs=jobs, progress=False)
        run(replicates=1)
        started = time.perf_counter()
        tables.append(run(replicates=REPLICATES).tables["table_6"])
        elapsed.append(time.perf_counter() - started)
    assert tables[0].equals(tables[1])
    return [*map(seconds, elapsed), times(elapsed[0] / elapsed[1])]


if __name__ == "__main__":
    print(f"One replicate. iml is timed on {IML_ROWS} rows and scaled to all 1,000.\n")
    print_table(["Scenario", "Native", "R", "Ratio"], map(one_replicate, ["1-1", "2-1", "3-2"]))
    print(f"{REPLICATES} replicates of the six scenarios, on workers that have started.\n")
    print_table(["One worker", "Two workers", "Ratio"], [workers()])
