import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import pdpe_r
from pdpe_r import ConvergenceError
from pdpe_r.attribution.game import Game
from pdpe_r.attribution.iml import replay
from pdpe_r.attribution.iml_in_r import run_iml
from pdpe_r.effects.predictor import Predictor
from pdpe_r.networks.engine import Training
from pdpe_r.networks.r_engine import REngine
from pdpe_r.r.session import call

pytestmark = pytest.mark.r

TRAINING = Training((2,), "rprop-", False, threshold=0.5, stepmax=100_000, seed=3)
ENDLESS = replace(TRAINING, threshold=1e-300, stepmax=10**10)
NAMES = ["a b", "1st", "if", "é", 'x); stop("no"); (', "<b>x</b>", "=1+1", "$x_1$", "y", "x1"]


@pytest.fixture(scope="module")
def data():
    X = pdpe_r.simulate("2-1", n=200, engine="r")
    return X, X.pop("Y")


@pytest.fixture(scope="module")
def arrays(data):
    return data[0].to_numpy(float), data[1].to_numpy(float)


@pytest.fixture(scope="module")
def network(data):
    return pdpe_r.fit_network(*data, threshold=0.5, engine="r")


def test_training_is_plain_neuralnet(r, r_value, data, arrays):
    call("assign", x="d", value=data[0].assign(Y=data[1]), envir=r("globalenv()"))
    expected = r_value(
        "set.seed(3); neuralnet::neuralnet(Y ~ ., d, hidden = 2, algorithm = 'rprop-', "
        "err.fct = 'ce', linear.output = FALSE, threshold = 0.5)$weights[[1]]"
    )
    np.testing.assert_equal(
        pickle.loads(pickle.dumps(REngine())).train(*arrays, TRAINING).weights, expected
    )


def test_a_fit_that_does_not_converge_gives_steps_gradient_and_advice(data):
    failures = []
    for engine in ("r", "native"):
        with pytest.raises(
            ConvergenceError, match=r"after 5 steps.*gradient.*Raise stepmax"
        ) as info:
            pdpe_r.fit_network(*data, stepmax=5, engine=engine)
        failures.append(info.value)
    assert failures[0].steps == 5
    assert failures[0].gradient == pytest.approx(failures[1].gradient, rel=1e-10)


def test_an_endless_fit_reports_progress_and_obeys_its_time_limit(arrays):
    seen = []
    with pytest.raises(ConvergenceError, match="Raise time_limit") as info:
        REngine().train(*arrays, replace(ENDLESS, time_limit=0.5), lambda *now: seen.append(now))
    assert all(steps < info.value.steps and gradient > 0 for steps, gradient in seen)


def test_an_exception_in_progress_stops_the_fit(arrays):
    def give_up(steps, gradient):
        raise KeyboardInterrupt(steps)

    with pytest.raises(KeyboardInterrupt, match="500"):
        REngine().train(*arrays, ENDLESS, give_up)


def test_hostile_names_stay_text(data, network):
    X, y = data[0].set_axis(NAMES, axis=1), data[1]
    renamed = pdpe_r.fit_network(X, y, threshold=0.5, engine="r")
    np.testing.assert_equal(renamed.weights, network.weights)
    effects = pdpe_r.explain(renamed, X, engine="r").effects
    assert effects["feature"].tolist() == NAMES
    np.testing.assert_allclose(
        effects["estimate"], pdpe_r.explain(network, data[0]).effects.estimate
    )
    values = pdpe_r.shapley(renamed, X[:1], X, "iml", samples=3, engine="r").values
    assert values.columns.tolist() == NAMES


def test_reversed_columns_give_the_same_values_by_name(data, network):
    X, reversed_x = data[0], data[0].iloc[:, ::-1]
    forward, backward = (
        pdpe_r.explain(network, frame, engine="r").effects.set_index("feature")["estimate"]
        for frame in (X, reversed_x)
    )
    np.testing.assert_allclose(backward[forward.index], forward, atol=1e-15)
    forward, backward = (
        pdpe_r.shapley(network, rows[:1], background, "iml", samples=3, engine="r").values
        for rows, background in ((X, reversed_x), (reversed_x, X))
    )
    assert_frame_equal(backward[forward.columns], forward, atol=1e-15)


def test_iml_calls_back_a_model_with_its_own_types():
    frame = pd.DataFrame(
        {
            "number": [0.5, np.nan, 2.0, -1.0],
            "truth": [True, False, True, False],
            "text": ["a", None, "b", "a"],
            "level": pd.Categorical([3, 1, 1, 2]),
            "count": pd.array([1, 2, None, 4], "Int64"),
        }
    )

    def model(rows):
        assert rows.dtypes.equals(frame.dtypes)
        first = rows["number"].fillna(7) * rows["truth"] + (rows["text"] == "a")
        return first * rows["level"].astype(float) + rows["count"].isna()

    game = Game(Predictor(model, "a function"), frame[:2], frame)
    np.testing.assert_allclose(run_iml(game, 5, 1), replay(game, 5, 1), atol=1e-12)


def test_accuracy_by_hand():
    found = REngine().accuracy(np.array([0.0, 0, 0, 1, 1]), np.array([0.9, 0.8, 0.5, 0.6, 0.1]))
    assert (found.accuracy, found.sensitivity) == (0.4, 0.5)
    assert (found.specificity, found.auc) == pytest.approx((1 / 3, 1 / 6))


@pytest.mark.parametrize(
    ("model", "joint", "four_corner", "t"),
    [
        ("0.1 * d$x + 0.7 * d$z", 0.1 + 0.7 * 2, 0, 0),
        ("d$x * d$z", 2 * 2 + 4 + 2, 2, np.inf),
    ],
)
def test_the_r_implementation_on_closed_forms(r, model, joint, four_corner, t):
    frame = pd.DataFrame({"x": [1.0, 2, 3], "z": [6.0, 2, 4]})
    pair = call("pdpe", predict=r(f"function(d) {model}"), data=frame)["interactions"].iloc[0]
    assert (pair["joint"], pair["estimate"]) == pytest.approx((joint, four_corner))
    assert (pair["paper_t"], pair["paper_p"]) == (t, float(t == 0))


def test_the_r_implementation_on_two_binary_features(r):
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    result = call("pdpe", predict=r("function(d) d$a * d$b"), data=frame)
    assert result["effects"]["estimate"].tolist() == [0.5, 0.5]
    assert result["interactions"].loc[0, ["estimate", "paper_contrast"]].tolist() == [1, 0]
