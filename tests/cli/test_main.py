"""Start-up, and how the program ends."""

import contextlib
import errno
import signal
import subprocess
import sys
import time
import warnings

import pytest

from pdpe_r.cli import COMMANDS, explain_run
from pdpe_r.errors import InputError

EXPLAIN = ("explain", __file__, "--target", "y", "--out", "unused")


def test_help_loads_no_numerical_library():
    script = f"""
import sys
from pdpe_r.cli import program
for words in [[], *([name] for name in {list(COMMANDS)})]:
    program.main([*words, "--help"], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.count("Usage:") == 1 + len(COMMANDS)
    assert "runs its code" in " ".join(done.stdout.split())
    assert not {"numpy", "pandas", "rich", "matplotlib"} & set(done.stderr.split())


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (InputError("Two\nlines \x1b[31m"), 1, "Error: Two lines  [31m"),
        (
            OSError(errno.ENOSPC, "No space left on device", "out"),
            1,
            "No space left on device: out",
        ),
        (MemoryError(), 1, "out of memory"),
        (KeyboardInterrupt(), 130, "Interrupted."),
        (KeyError("oops"), 1, "KeyError: 'oops'"),
    ],
)
def test_any_failure_takes_two_lines_at_most(pdpe_r_command, monkeypatch, error, status, words):
    def fail(*_):
        raise error

    monkeypatch.delenv("PDPE_R_DEBUG", raising=False)
    monkeypatch.setattr(explain_run, "run", fail)
    code, _, errors = pdpe_r_command(*EXPLAIN)
    assert code == status
    assert words in errors
    assert len(errors.splitlines()) <= 2


@pytest.mark.parametrize("words", [["nope"], ["explain"], [*EXPLAIN, "--refits", "many"]])
def test_a_usage_error_points_to_the_help(pdpe_r_command, words):
    code, _, errors = pdpe_r_command(*words)
    assert code == 2
    assert [line.split()[0] for line in errors.splitlines()] == ["Error:", "See"]


def test_a_warning_takes_one_line(pdpe_r_command, monkeypatch):
    monkeypatch.setattr(explain_run, "run", lambda *_: warnings.warn("Mind this.", stacklevel=1))
    assert pdpe_r_command(*EXPLAIN) == (0, "", "Warning: Mind this.\n")


def test_a_kill_that_a_library_swallows_still_stops_the_run(pdpe_r_command, monkeypatch):
    def swallow_and_go_on(*_, **__):
        with contextlib.suppress(BaseException):
            signal.raise_signal(signal.SIGTERM)
        for _ in range(600):
            time.sleep(0.05)

    monkeypatch.setattr("pdpe_r.cli.program.main", swallow_and_go_on)
    assert pdpe_r_command("doctor") == (143, "", "Terminated.\n")
