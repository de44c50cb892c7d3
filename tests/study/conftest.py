import pytest


@pytest.fixture(scope="module")
def no_figures():
    """Drawing would take most of the time, and other tests look at figures."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pdpe_r.study.report._render", lambda chart: {"svg": b""})
        yield
