import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from pandas.testing import assert_frame_equal

from pdpe_r import RError, RWarning
from pdpe_r.errors import MissingDependencyError
from pdpe_r.r.session import call

NO_R = """
import pytest
from pdpe_r import simulate
from pdpe_r.errors import MissingDependencyError
from pdpe_r.networks.engines import choose_engine

assert choose_engine("auto", prefer_r=True).name == "native"
assert len(simulate("2-1", n=5)) == 5
with pytest.raises(MissingDependencyError) as caught:
    simulate("2-1", engine="r")
print(caught.value)
"""


def test_without_rpy2_native_works_and_the_r_engine_says_how_to_get_r(fresh_python):
    printed = fresh_python("import sys; sys.modules['rpy2'] = None" + NO_R)
    assert "rpy2 is not installed" in printed
    assert ".[r]" in printed


@pytest.mark.r
def test_a_wrong_r_home_is_named(fresh_python, tmp_path):
    assert f"R_HOME={tmp_path}" in fresh_python(NO_R, env=os.environ | {"R_HOME": str(tmp_path)})


@pytest.mark.r
def test_r_starts_late_unactivated_and_reads_nothing_from_the_folder(fresh_python, tmp_path, r):
    (tmp_path / ".Rprofile").write_text("file.create('profile ran')\n")
    (tmp_path / ".Renviron").write_text("FROM_FOLDER=yes\n")
    r(f"local({{saved <- 1; save(saved, file = '{tmp_path}/.RData')}})")
    variables = {name: value for name, value in os.environ.items() if not name.startswith("R_")}
    printed = fresh_python(
        """
        import os, sys
        from pdpe_r.networks import r_engine as engine
        from pdpe_r.r import models
        from pdpe_r.r import session
        started = engine.REngine()
        assert "rpy2.rinterface" not in sys.modules
        print(started.versions()["neuralnet"])
        assert not session.call("exists", x="saved", envir=session.call("globalenv"))[0]
        assert session.call("Sys.getenv", x="FROM_FOLDER")[0] == ""
        assert "R_PROFILE_USER" not in os.environ
        """,
        cwd=tmp_path,
        env=variables | ({"PATH": os.defpath} if "CONDA_PREFIX" in os.environ else {}),
    )
    assert printed.startswith("1.44")
    assert not (tmp_path / "profile ran").exists()


@pytest.mark.r
@given(arrays.arrays(float, arrays.array_shapes(max_dims=2), elements=st.floats(allow_nan=False)))
def test_numbers_cross_bit_for_bit(values):
    returned = call("identity", x=values)
    assert returned.shape == values.shape
    assert returned.tobytes() == values.tobytes()


@pytest.mark.r
@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1)), min_size=1, unique=True))
def test_any_names_and_text_cross_unchanged(names):
    frame = pd.DataFrame(dict.fromkeys(names, names))
    assert_frame_equal(call("identity", x=frame), frame)


@pytest.mark.r
@pytest.mark.parametrize(
    ("values", "dtype", "r_class"),
    [
        ([1.5, None], "float64", "numeric"),
        ([1.5, None], "float32", "numeric"),
        ([1.5, None], "Float64", "numeric"),
        ([1, None], "Int64", "integer"),
        ([1, None], "UInt8", "integer"),
        ([-(2**31), None], "Int64", "numeric"),
        ([1, None], "int64[pyarrow]", "integer"),
        ([True, None], "boolean", "logical"),
        ([True, None], "object", "logical"),
        (["NA", None], "object", "character"),
        (["é", None], "string", "character"),
        (["a", None], "category", "factor"),
    ],
)
def test_a_missing_value_stays_missing_both_ways(values, dtype, r_class):
    column = pd.Series(values, dtype=dtype)
    assert call("class", x=column)[0] == r_class
    assert call("is.na", x=column).tolist() == [False, True]
    returned = call("identity", x=column.to_frame("a"))["a"]
    assert returned.isna().tolist() == [False, True]
    assert returned[0] == values[0]


@pytest.mark.r
def test_dates_reach_r_as_times():
    seen = pd.Series(pd.to_datetime(["2020-01-31", None]))
    assert call("format", x=seen).tolist() == ["2020-01-31", None]


@pytest.mark.r
def test_conditions_become_python_ones(r):
    with pytest.warns(RWarning, match="NaNs produced"):
        call("sqrt", x=-1)
    with pytest.raises(RError, match="non-numeric argument"):
        call("sqrt", x="a")
    with pytest.raises(MissingDependencyError, match="R package notThere is not installed"):
        call("loadNamespace", package="notThere")
    with pytest.raises(ZeroDivisionError):
        call("lapply", X=[1], FUN=lambda _: 1 / 0)
    assert call("lapply", X=[1], FUN=lambda x: call("sqrt", x=x * 4))[0][0] == 2


@pytest.mark.r
def test_the_callers_generator_and_workspace_are_left_alone(r, r_value):
    expected = call("simulate_scenario", name="1-2", n=5)
    r("RNGkind('Wichmann-Hill', 'Box-Muller'); set.seed(5); term <- matrix <- function(...) stop()")
    try:
        before = r_value("list(.Random.seed, ls())")
        assert_frame_equal(call("simulate_scenario", name="1-2", n=5), expected)
        np.testing.assert_equal(r_value("list(.Random.seed, ls())"), before)
        r("rm(.Random.seed)")
        call("simulate_scenario", name="1-2", n=5)
        assert not r_value("exists('.Random.seed')")[0]
        assert r_value("RNGkind()")[0] == "Wichmann-Hill"
    finally:
        r("RNGkind('default', 'default'); rm(term, matrix)")


@pytest.mark.r
def test_threads_get_the_same_results():
    def draw(seed):
        return call("simulate_scenario", name="2-2", n=200, seed=seed)

    with ThreadPoolExecutor(4) as pool:
        for seed, drawn in enumerate(pool.map(draw, range(40))):
            assert_frame_equal(drawn, draw(seed))


@pytest.mark.r
def test_r_can_start_in_a_second_thread(fresh_python):
    printed = fresh_python(
        """
        import warnings
        from concurrent.futures import ThreadPoolExecutor
        from pdpe_r.r.session import call
        warnings.simplefilter("error")
        print(ThreadPoolExecutor().submit(call, "sqrt", x=4).result(), call("sqrt", x=9))
        """
    )
    assert printed == "[2.] [3.]\n"


@pytest.mark.r
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_an_endless_loop_and_r_stays_usable(r, number):
    endless = r("function(n, start) { start(); repeat {} }")
    timer = threading.Timer(0.05, os.kill, (os.getpid(), number))
    previous = signal.signal(number, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            call("lapply", X=[1], FUN=endless, start=timer.start)
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, previous)
    assert call("sqrt", x=4)[0] == 2
