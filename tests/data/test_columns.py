"""How columns are read, and what a model is given."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from pdpe_r import InputError, explain
from pdpe_r.data.family import read_family
from pdpe_r.data.features import read_features

HOSTILE = ["a b", "1st", "if", "é", 'x); stop("no"); (', "<b>x</b>", "=1+1", "$x_1$"]


@pytest.fixture
def X():
    random = np.random.default_rng(2)
    return pd.DataFrame({"x": random.normal(size=120), "race": np.tile(["w", "b", "o"], 40)})


def only_x(d):
    return d.x


@pytest.mark.parametrize(
    ("low", "high", "dtype", "label"),
    [
        (0, 1, "int8", "1 vs 0"),
        (1.0, 2.0, float, "2 vs 1"),
        (-1, 1, "Int64", "1 vs -1"),
        (False, True, bool, "True vs False"),
        (False, True, "boolean", "True vs False"),
        ("no", "Yes", object, "Yes vs no"),
        ("F", "M", "string", "M vs F"),
        ("low", "high", pd.CategoricalDtype(["low", "unused", "high"]), "high vs low"),
    ],
)
def test_two_values_are_binary_however_coded(X, low, high, dtype, label):
    X["two"] = pd.Series([high, low] * 60, dtype=dtype)

    def model(d):
        assert d.two.dtype == X.two.dtype
        return (d.two == high).astype(float) * 3

    row = explain(model, X).effects.iloc[-1]
    assert (row.contrast, row.estimate) == (label, 3)


def test_each_level_is_compared_with_a_named_reference(X):
    def model(d):
        return d.race.map({"w": 1.0, "b": 3.0, "o": 7.0}) * (1 + d.x)

    result = explain(model, X, reference={"race": "w"}, steps={"x": 10})
    assert result.effects.contrast.tolist() == ["+10", "b vs w", "o vs w"]
    assert_allclose(result.effects.estimate[1:], np.array([2, 6]) * (1 + X.x.mean()))
    assert_allclose(result.interactions.estimate, [20, 60])


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("named", [False, True])
def test_one_hot_columns_move_as_one_feature(X, drop_first, named):
    wide = pd.get_dummies(X, drop_first=drop_first)
    columns = list(wide.columns[1:])

    def model(d):
        assert d[columns].sum(axis=1).max() == 1
        return 2.0 * d.race_o + 5.0 * d.race_w

    effects = explain(model, wide, groups={"race": columns} if named else None).effects
    assert effects.feature.tolist() == ["x", "race", "race"]
    assert effects.estimate.tolist() == [0, 2, 5]


def test_overlapping_columns_are_no_group(X):
    X = X.assign(has_a=[0, 1] * 60, has_b=[0, 1, 1] * 40)
    assert len(read_features(X).features) == 4
    with pytest.raises(InputError, match="at most one 1"):
        explain(only_x, X, groups={"has": ["has_a", "has_b"]})


@pytest.mark.parametrize("dtype", [float, "Float64", "Int64", object, "string", "category"])
def test_a_missing_value_stays_missing_and_enters_no_mean(X, dtype):
    numeric = dtype in (float, "Float64", "Int64")
    X["m"] = pd.Series(([1, 2, 6, None] if numeric else ["p", "q", "p", None]) * 30, dtype=dtype)

    X["gap"] = X["m"].isna()

    def model(d):
        assert (d.m.isna() == d.gap).all()
        return d.m.fillna(0) if numeric else d.m.isin(["q"]) * 1.0

    result = explain(model, X, exclude="gap")
    assert_allclose(result.effects.estimate.iloc[-1], X.m.dropna().std() if numeric else 1)
    assert result.effects.rows.tolist() == [120, 120, 120, 90]
    assert result.row_effects.m.isna().sum() == 30


def test_a_model_that_cannot_take_missing_values_gets_the_column_named(X):
    X.loc[:2, "x"] = np.nan
    with pytest.raises(InputError, match="3 in 'x'"):
        explain(only_x, X)


def test_columns_that_are_no_features_are_stated_exclusions(X):
    X = X.assign(
        same=1.0,
        row=range(120),
        patient_id=np.arange(120) // 2 * 7,
        name=[f"p{i}" for i in range(120)],
        seen=pd.date_range("2020-01-01", periods=120),
        empty=np.nan,
        lipid=np.arange(120) * 3,
    )
    result = explain(only_x, X)
    assert list(result.excluded) == ["same", "row", "patient_id", "name", "seen", "empty"]
    assert all(repr(name) in result.summary() for name in result.excluded)
    assert "row" not in explain(only_x, X, kinds={"row": "continuous"}).excluded


def test_names_stay_text():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 8)), columns=HOSTILE)
    result = explain(lambda d: d.sum(axis=1), X)
    assert result.effects.feature.tolist() == HOSTILE
    assert "<b>" not in result._repr_html_()


def test_pandas_polars_and_numpy_agree():
    values = np.random.default_rng(0).normal(size=(40, 2))
    names = ["X1", "X2"]
    tables = [values, pd.DataFrame(values, columns=names), pl.DataFrame(values, schema=names)]
    first, *others = (explain(lambda d: d.X1 * d.X2**2, table).effects for table in tables)
    for other in others:
        pd.testing.assert_frame_equal(first, other)


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("No", "Yes"), (-1.0, 1.0)])
def test_convention_decides_the_positive_class(X, labels):
    y = pd.Series(list(labels[::-1]) * 60)
    family = read_family(y)
    assert family.positive == labels[1]
    assert family.numbers(y)[:2].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda X: X.set_axis(["x", "x"], axis=1), {}, "duplicate column names: 'x'"),
        (lambda X: X.assign(z=np.inf), {}, "'z' has 120 infinite"),
        (lambda X: X.iloc[:0], {}, "empty"),
        (lambda X: X.x, {}, "must be a table"),
        (lambda X: X.assign(x=1, race="w"), {}, "No column can be used"),
        (None, {"y": [1] * 120}, "only one class"),
        (None, {"y": [1, 2] * 60}, "pass `positive`"),
        (None, {"y": ["control", "cancer"] * 60}, "pass `positive`"),
        (None, {"y": [0, 1] * 60, "positive": 2}, "not among 0, 1"),
        (None, {"y": [0, 1, None] * 40}, "40 missing"),
        (None, {"y": [0, 1]}, "2 values, but X has 120"),
        (None, {"y": pd.Series([0, 1] * 60)[::-1]}, "another order"),
        (None, {"steps": {"age": 1}}, "names 'age'"),
        (None, {"steps": {"x": 0}}, "other than 0"),
        (None, {"steps": {"race": 1}}, "holds categories"),
        (None, {"kinds": {"race": "binary"}}, "not binary"),
        (None, {"reference": {"race": "z"}}, "not among"),
        (None, {"pairs": ("x", "race")}, "lists sets"),
        (None, {"pairs": [("x", "x")]}, "different features"),
        (None, {"weights": [-1] * 120}, "120 of them"),
        (None, {"refits": 10}, "pass y"),
        (None, {"refits": 10, "y": [0, 1] * 60, "output": "logit"}, "Pass `fit`"),
        (None, {"scale": "log-odds"}, "not probabilities"),
        (None, {"engine": "julia"}, "engine must be"),
    ],
)
def test_bad_input_names_its_cause(X, change, options, message):
    with pytest.raises(InputError, match=message):
        explain(only_x, change(X) if change else X, **options)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((50_000_001, 1), {}, "rows is past the limit"),
        ((3, 5001), {}, "columns is past the limit"),
        ((3, 700), {}, "pair contrasts is past the limit"),
        ((300, 1), {"kinds": {"X1": "categorical"}}, "levels in 'X1' is past the limit"),
    ],
)
def test_limits_are_refused_before_any_work(shape, options, message):
    def model(rows):
        assert len(rows) <= 128 and shape[1] == 1, "more than the checks of a model ask for"
        return np.zeros(len(rows))

    column = np.arange(shape[0]) / 7 if shape[0] < 1000 else np.zeros(1)
    with pytest.raises(InputError, match=message):
        explain(model, np.broadcast_to(column[:, None], shape), **options)


def test_patsys_dummies_are_one_feature_under_its_own_name():
    frame = pd.DataFrame({"race[T.b]": [1, 0, 0], "race[T.c]": [0, 1, 0]})
    assert [feature.name for feature in read_features(frame).features] == ["race"]
