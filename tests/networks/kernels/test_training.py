import _thread
import os
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pdpe_r.effects.predictor import DenseNetwork
from pdpe_r.errors import ConvergenceError
from pdpe_r.networks.engine import Training
from pdpe_r.networks.kernels import training as trainer
from pdpe_r.networks.kernels.forward import predict
from pdpe_r.networks.kernels.training import train

QUICK = Training((2,), "rprop-", False, threshold=0.5, stepmax=10**5, seed=3)
ENDLESS = replace(QUICK, hidden=(5,), threshold=1e-300, stepmax=10**12)


def table(rows=300, columns=3):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, columns))
    return x, (x[:, 0] + random.normal(size=rows) > 0).astype(float)


@given(
    st.integers(1, 200), st.integers(1, 4), st.lists(st.integers(1, 3), max_size=3), st.booleans()
)
def test_the_reported_gradient_is_the_slope_of_the_loss(rows, columns, hidden, linear):
    x, y = table(rows, columns)
    start = train(x, y, replace(QUICK, hidden=tuple(hidden), linear_output=linear, threshold=1e9))

    def loss():
        p = predict([DenseNetwork(start.weights, np.zeros(columns), np.ones(columns), linear)], x)
        return ((p - y) ** 2).sum() / 2 if linear else -np.log(np.where(y, p, 1 - p)).sum()

    slopes = []
    for layer in start.weights:
        for index in np.ndindex(layer.shape):
            layer[index] += 1e-5
            above = loss()
            layer[index] -= 2e-5
            slopes.append((above - loss()) / 2e-5)
            layer[index] += 1e-5
    assert start.steps == 1
    assert_allclose(start.gradient, np.abs(slopes).max(), rtol=1e-6)


def test_pausing_in_the_middle_of_a_step_changes_nothing(monkeypatch):
    whole = train(*table(), QUICK)
    monkeypatch.setattr(trainer, "WORK_PER_CALL", 1)
    reports = []
    paused = train(*table(), QUICK, lambda *report: reports.append(report))
    assert paused.steps == whole.steps < len(reports)
    assert_array_equal(paused.weights[0], whole.weights[0])
    assert [steps for steps, _ in reports] == sorted(steps for steps, _ in reports)
    assert all(gradient > QUICK.threshold for _, gradient in reports)


def test_a_fit_may_use_its_very_last_step():
    steps = train(*table(), QUICK).steps
    assert train(*table(), replace(QUICK, stepmax=steps)).steps == steps
    with pytest.raises(ConvergenceError) as caught:
        train(*table(), replace(QUICK, stepmax=steps - 1))
    assert caught.value.steps == steps - 1


def test_an_endless_fit_stops_at_its_time_limit():
    with pytest.raises(ConvergenceError, match="Raise time_limit"):
        train(*table(), replace(ENDLESS, time_limit=0.01))


def test_ctrl_c_stops_an_endless_fit():
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        train(*table(), replace(ENDLESS, time_limit=30))


def test_an_overflow_is_a_failure_and_not_a_fit():
    x, y = table()
    with pytest.raises(ConvergenceError, match="overflowed"):
        train(x * 1e200, y, replace(QUICK, hidden=(), linear_output=True))


def test_a_processor_without_wide_vectors_gives_the_same_weights_and_caches_its_kernels(tmp_path):
    np.savez(tmp_path / "table.npz", *table())
    script = (
        "import numpy as np; from pdpe_r.networks.engine import Training;"
        "from pdpe_r.networks.kernels.training import train, _descend;"
        f"fit = train(*np.load({str(tmp_path / 'table.npz')!r}).values(), {QUICK!r});"
        "print(len(_descend.stats.cache_hits), fit.weights[0].tolist())"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    expected = train(*table(), QUICK).weights[0].tolist()
    for hits in (0, 1):
        output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
        assert output.strip() == f"{hits} {expected}"
