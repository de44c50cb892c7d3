import os
import shutil
import signal

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, which the processes under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

NEEDS = ("r", "browser")


@pytest.fixture
def clinic():
    from tests.cli.samples import clinic_table

    return clinic_table()


def pytest_runtest_setup(item):
    if item.get_closest_marker("r"):
        from pdpe_r.networks.r_engine import r_is_ready

        if not r_is_ready():
            pytest.skip("R or one of its packages is missing; see `pdpe-r doctor`")
    if item.get_closest_marker("browser") and not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and any(map(item.get_closest_marker, NEEDS)):
        report.outcome = "failed"
        report.longrepr = f"CI may not skip this test: {report.longrepr}"
    return report
