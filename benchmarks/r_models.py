"""`explain` on R models against R's own prediction time, and from R against marginaleffects.

./run python -m benchmarks.r_models
"""

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pdpe_r
from benchmarks.timing import best_time, print_table, seconds, times
from pdpe_r.r.installation import r_home, scripts_folder
from pdpe_r.r.models import RModel
from pdpe_r.r.session import call, call_for_object

SCRIPT = Path(__file__).with_suffix(".R")
ROWS = {
    "glm": (1000, 100_000),
    "neuralnet": (1000, 100_000),
    "caret": (1000, 8000),
    "ranger": (1000,),
}


def from_python() -> Iterator[list[str]]:
    call("source", file=str(SCRIPT))
    call("options", **{"ranger.num.threads": 1})
    for kind, sizes in ROWS.items():
        model = call_for_object("fit_model", kind=kind)
        for n in sizes:
            X = call("make_data", n=n).drop(columns="y")
            predictions = call_for_object("own_predictions", model=model, data=X)
            own, _ = best_time(partial(call, "do.call", what=predictions, args=[]))
            ours, result = best_time(partial(pdpe_r.explain, RModel(model), X, progress=False))
            expected = call("mean_change", model=model, data=X)[0]
            assert abs(result.effects["estimate"][0] - expected) < 1e-12
            yield [kind, f"{n:,}", seconds(ours), seconds(own), times(ours / own)]


def from_r() -> Iterator[list[str]]:
    command = [r_home() / "bin" / "Rscript", SCRIPT, scripts_folder() / "pdpe_r.R"]
    for line in subprocess.check_output(command, text=True).splitlines():
        n, ours, theirs, first_call = map(float, line.split())
        yield [
            f"{n:,.0f}",
            seconds(ours),
            seconds(theirs),
            times(theirs / ours),
            seconds(first_call),
        ]


if __name__ == "__main__":
    print("All main effects and pairs of 10 features, one thread.\n")
    print_table(["R model", "Rows", "explain", "R's own predict", "Cost"], from_python())
    print_table(["glm from R, rows", "pdpe_r", "marginaleffects", "Speed-up", "Start-up"], from_r())
