import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdpe_r import InputError, Scenario, replicate, simulate
from pdpe_r.study.scenarios import PAPER_SCENARIOS, read_scenarios

OWN = Scenario(
    "own",
    {"X1": 0.8, "X3": -0.5},
    {"X2:X1": 0.6},
    covariance=[[1, 0.4, 0.4], [0.4, 1, 0.4], [0.4, 0.4, 1]],
    n=300,
    binary=["X3"],
)


def test_the_correlated_case_has_the_papers_covariance():
    cells = {
        0.5: [(1, 2), (6, 7)],
        0.3: [(1, 3), (2, 4), (3, 5), (4, 6), (5, 7), (6, 8), (7, 9), (8, 10)],
        0.1: [(2, 3), (3, 4), (4, 5), (5, 6), (7, 8), (8, 9), (9, 10)],
    }
    expected = np.eye(10)
    for value, places in cells.items():
        for row, column in places:
            expected[row - 1, column - 1] = expected[column - 1, row - 1] = value
    for outcome in "123":
        assert (PAPER_SCENARIOS[f"{outcome}-2"].process.covariance == expected).all()
        assert (PAPER_SCENARIOS[f"{outcome}-1"].process.covariance == np.eye(10)).all()


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("2-2", "X1 - 0.6 * X2 + 0.4 * X3 + 0.7 * X6 + 0.1 * X7 - 0.8 * X8"),
        ("3-1", "X1 + 0.7 * X2 - 0.2 * X7 - 0.4 * X1 * X2"),
    ],
)
def test_the_outcome_follows_the_papers_formula(name, formula):
    from scipy.special import ndtr

    data = simulate(name, n=100_000)
    truth = ndtr(data.eval(formula))
    assert list(data) == [*(f"X{j}" for j in range(1, 11)), "Y"]
    assert (data.nunique().to_numpy() == 2).tolist() == [False] * 5 + [True] * 6
    np.testing.assert_allclose(PAPER_SCENARIOS[name].probability(data), truth, atol=1e-12)
    assert (data["Y"] - truth).groupby(pd.qcut(truth, 10)).mean().abs().max() < 0.02


def test_an_own_scenario_has_its_size_and_covariance():
    assert simulate(OWN).shape == (300, 4)
    assert OWN.interactions == ["X1:X2"]
    data = simulate(OWN, n=50_000)
    assert data["X1"].corr(data["X2"]) == pytest.approx(0.4, abs=0.02)


@pytest.mark.r
@pytest.mark.parametrize("scenario", [*PAPER_SCENARIOS, OWN])
def test_r_draws_the_same_data(scenario):
    native, in_r = (simulate(scenario, 200, 7, engine) for engine in ("native", "r"))
    pd.testing.assert_frame_equal(native, in_r, rtol=0, atol=1e-13)


@given(
    st.integers(1, 50), st.integers(-(2**31) + 1, 2**31 - 1), st.sampled_from(list(PAPER_SCENARIOS))
)
def test_the_seed_decides_the_data(n, seed, name):
    data = simulate(name, n, seed)
    assert len(data) == n
    assert data.equals(simulate(name, n, seed))
    assert not data.equals(simulate(name, n, seed // 2 + 7 if seed > 20 else seed + 1))


def test_toml_gives_the_same_scenario(tmp_path):
    path = tmp_path / "own.toml"
    path.write_text(
        """[[scenario]]
        name = "own"
        n = 300
        binary = ["X3"]
        coefficients = { X1 = 0.8, X3 = -0.5 }
        products = { "X1:X2" = 0.6 }
        covariance = [[1, 0.4, 0.4], [0.4, 1, 0.4], [0.4, 0.4, 1]]""",
        "utf-8-sig",
    )
    assert read_scenarios(path) == [OWN]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "one or more"),
        ("scenario = 3", "one or more"),
        ("[[scenario]", "Cannot read"),
        ("[[scenario]]\nn = 5", "needs a name"),
        ("[[scenario]]\nname = 'a'\nrows = 5", "unknown key 'rows'"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_scenarios(tmp_path / "bad.toml")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "../a"}, "letters, digits"),
        ({"coefficients": {"age": 1}}, "named X1, X2"),
        ({"coefficients": [1, 2]}, "must map"),
        ({"coefficients": {"X1": float("nan")}}, "finite number"),
        ({"coefficients": {"X1:X2": 1}}, "terms such as 'X1'"),
        ({"products": {"X1:X2": 1, "X2:X1": 2}}, "twice"),
        ({"coefficients": {"X5": 1}, "features": 3}, "names X5"),
        ({"coefficients": {"X999999": 1}}, "features must be"),
        ({"covariance": [[1, 2], [2, 1]]}, "positive definite"),
        ({"covariance": [[1, 0.1], [0.2, 1]]}, "symmetric"),
        ({"covariance": [[1, 0], [0]]}, "square matrix"),
        ({"binary": "X1"}, "list of feature names"),
        ({"n": 10.5}, "whole number"),
    ],
)
def test_a_bad_scenario_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        Scenario(**{"name": "a"} | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenario": "4-1"}, "Unknown scenario"),
        ({"n": 0}, "n must be"),
        ({"seed": 2**31}, "seed must be"),
        ({"scenario": Scenario("wide", features=200), "n": 10**7}, "past the limit"),
    ],
)
def test_a_bad_request_for_data_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        simulate(**{"scenario": "1-1"} | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"study": "other"}, "study must be"),
        ({"study": "diabetes", "scenarios": OWN}, "takes no scenarios"),
        ({"scenarios": [OWN, OWN]}, "is taken"),
        ({"scenarios": Scenario("2-1")}, "is taken"),
        ({"scenarios": Scenario("tiny", n=5)}, "too few"),
        ({"scenarios": Scenario("huge", n=10**6)}, "past the limit"),
        ({"replicates": 10**6}, "replicates must be"),
        ({"threshold": float("nan")}, "threshold must be"),
        ({"hidden": (2, 0)}, "hidden must be"),
        ({"study": "breast-cancer", "hidden": 3}, "study has none"),
        ({"iml_rows": "some"}, "iml_rows"),
        ({"iml_rows": "all"}, "iml runs in R"),
    ],
)
def test_bad_settings_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        replicate(engine="native", **options)
