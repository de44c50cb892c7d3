"""The command line: its help, its reading of files beside pandas, and a whole report."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import best_time, print_table, seconds, times
from pdpe_r.analysis.options import Options
from pdpe_r.analysis.preparing import sample_for_fitting
from pdpe_r.cli import COMMANDS
from pdpe_r.data.sample import Sample
from pdpe_r.files.formats import read_table
from pdpe_r.files.source import File

FORMS: dict[str, dict[str, Any]] = {
    "commas": {},
    "semicolons, decimal commas": {"sep": ";", "decimal": ","},
}


def run_command(*words: object) -> None:
    program = [sys.executable, "-c", "from pdpe_r.cli import main; main()"]
    subprocess.run([*program, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def command_times(folder: Path) -> Iterator[tuple[str, str]]:
    for words in (["--help"], *([name, "--help"] for name in COMMANDS)):
        yield f"pdpe-r {' '.join(words)}", seconds(best_time(partial(run_command, *words))[0])
    diabetes = files("pdpe_r.study") / "data/diabetes.csv"
    words = ["explain", str(diabetes), "--target", "Outcome", "--out", str(folder), "--overwrite"]
    elapsed = best_time(partial(run_command, *words), repeats=1, budget=40, threads=None)[0]
    yield "pdpe-r explain, diabetes", seconds(elapsed)


def mixed_table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(50, 10, (rows, 7)).round(3)).add_prefix("x")
    table["x0"] = table["x0"].mask(random.random(rows) < 0.02)
    table["age"] = random.integers(20, 90, rows)
    table["sex"] = random.choice(["female", "male"], rows)
    table["town"] = random.choice(["Bern", "Genève", "Lugano", "Zürich"], rows)
    return table.assign(y=random.integers(0, 2, rows))


def read_columns(path: Path) -> pd.DataFrame:
    """Encoding, dialect, header and each column's type, all found from the file."""
    return read_table(File(path, "y"))


def read_and_screen(path: Path) -> Sample:
    frame = read_table(file := File(path, "y"))
    y = frame.pop("y")
    return sample_for_fitting(frame, y, Options(declared=file.declared))


def reading_times(folder: Path) -> Iterator[tuple[str, ...]]:
    timed = partial(best_time, repeats=3, threads=None)
    for rows in (1_000, 1_000_000):
        table = mixed_table(rows)
        for form, dialect in FORMS.items():
            path = folder / "table.csv"
            table.to_csv(path, index=False, **dialect)
            theirs, expected = timed(partial(pd.read_csv, path, **dialect))
            ours, found = timed(partial(read_columns, path))
            found = found.reset_index(drop=True).astype(expected.dtypes)
            pd.testing.assert_frame_equal(found, expected)
            screened = timed(partial(read_and_screen, path))[0]
            figures = seconds(theirs), seconds(ours), times(theirs / ours), seconds(screened)
            yield f"{rows:,} × {table.shape[1]}, {form}", *figures


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        print_table(("Command", "Time"), command_times(Path(name) / "report"))
        header = ("CSV", "pandas, told the dialect", "pdpe_r", "Speed-up", "With all screening")
        print_table(header, reading_times(Path(name)))


if __name__ == "__main__":
    main()
