import subprocess
import sys
import textwrap

import pytest


@pytest.fixture(scope="session")
def r():
    """Evaluates R source in the workspace, as a user of rpy2 would."""
    from pdpe_r.r.session import call

    call("identity", x=1)
    from rpy2 import rinterface

    return rinterface.evalr


@pytest.fixture(scope="session")
def r_value(r):
    """The same, giving the value in Python's types."""
    from pdpe_r.r.session import call

    return lambda source: call("identity", x=r(source))


@pytest.fixture
def fresh_python():
    """Runs Python source in a new process, and returns what it printed."""

    def run(source, **options):
        command = [sys.executable, "-c", textwrap.dedent(source)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
