"""Derived columns follow their sources: the effects equal those of a model that derives them."""

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_classification
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer

from pdpe_r import InputError, explain, fit_network
from tests.adapters.cohort import X, data, effects

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
random = np.random.default_rng(1)
base = X.assign(
    race=data.race,
    weight=random.normal(75, 12, len(X)).round(1),
    height=random.normal(1.7, 0.1, len(X)).round(2),
    years=data.years,
)
natural = patsy.dmatrix("cr(years, df=4) - 1", base).design_info
bounded = SplineTransformer(n_knots=3, extrapolation="continue").fit(base[["years"]])

RECOGNISED = {
    "square": lambda d: {"age2": d.age**2 / 100},
    "nameless square": lambda d: {"v": d.years**2},
    "powers": lambda d: {"u": d.age**2, "v": d.age**3, "w": np.log(d.age)},
    "centred square": lambda d: {"v": (d.dose - 0.2) ** 2},
    "root": lambda d: {"sqrt_years": np.sqrt(d.years)},
    "other units": lambda d: {"weight_lb": d.weight * 2.2},
    "single precision": lambda d: {"v": np.log(d.weight).astype(np.float32)},
    "product": lambda d: {"v": d.age * d.dose},
    "positive product": lambda d: {"v": d.age * d.years},
    "product with 0/1": lambda d: {"v": (d.age - 50) * d.sex},
    "product with a level": lambda d: {"v": d.dose * (d.race == "black")},
    "product of a square": lambda d: {"u": d.dose**2, "v": d.dose**2 * d.sex},
    "ratio": lambda d: {"v": d.weight / d.height},
    "body mass": lambda d: {"bmi": d.weight / d.height**2},
    "named sum": lambda d: {"age_at_exit": d.age + d.years},
    "complement": lambda d: {"female": 1 - d.sex},
    "hinge": lambda d: {"v": np.maximum(d.age - 47.5, 0), "w": np.maximum(d.years - 2, 0) ** 3},
    "threshold": lambda d: {"old": d.age >= 65, "heavy": (d.weight > 80).astype(int)},
    "bands": lambda d: {"band": pd.cut(d.age, [0, 40, 60, 200], labels=list("abc"))},
    "natural spline": lambda d: dict(
        zip("uvw", np.asarray(patsy.build_design_matrices([natural], d)[0]).T, strict=False)
    ),
}


def model(rows):
    """It reads every column."""
    rows = rows.drop(columns="race").assign(race=rows.race == "white")
    numbers = [
        v.cat.codes if v.dtype == "category" else v for _, v in rows.sort_index(axis=1).items()
    ]
    return np.sum([np.sin(np.arcsinh(np.asarray(v, float)) / 3) for v in numbers], axis=0)


def check_follows(derive, atol=1e-6, **options):
    expected = effects(lambda d: model(d.assign(**derive(d))), base).estimate
    found = effects(model, base.assign(**derive(base)), **options).estimate
    assert list(found.index) == list(expected.index)
    assert_allclose(found, expected, atol=atol)


@pytest.mark.parametrize("name", RECOGNISED)
def test_common_forms_are_recognised(name):
    check_follows(RECOGNISED[name], atol=1e-5)


def test_a_column_rounded_in_a_file_still_follows():
    check_follows(lambda d: {"log_years": np.log(d.years).round(3)}, atol=1e-4)
    check_follows(lambda d: {"bmi": (d.weight / d.height**2).round(2)}, atol=1e-4)


def test_gaps_and_the_order_of_columns_change_nothing():
    gappy = base.assign(age=base.age.where(base.index % 4 > 0), age2=lambda d: d.age**2)
    for table in (gappy, gappy[gappy.columns[::-1]]):
        result = explain(lambda d: d.age2.fillna(0), table, pairs=None)
        assert result.excluded == {"age2": "the square of 'age', which it follows"}
        assert "The column 'age2' is the square of 'age'" in result.methods()
        step, found = gappy.age.std(), result.effects.set_index("feature").estimate["age"]
        assert_allclose(found, 2 * step * gappy.age.mean() + step**2)


def test_a_tiny_step_is_followed():
    found = effects(lambda d: d.age2, X.assign(age2=X.age**2), steps={"age": 1e-4}).estimate
    assert_allclose(found["age"], 2e-4 * X.age.mean(), rtol=1e-5)


def test_polynomial_features():
    expand = PolynomialFeatures(3, include_bias=False).set_output(transform="pandas").fit(X)
    fitted = LinearRegression().fit(expand.transform(X), data.value)
    expected = effects(lambda d: fitted.predict(expand.transform(d)), X).estimate
    assert_allclose(effects(fitted, expand.transform(X)).estimate, expected, atol=1e-6)


def splines(rows):
    return dict(zip("stuv", bounded.transform(rows[["years"]]).T[1:], strict=True))


@pytest.mark.parametrize(
    "derive", [splines, lambda d: {"v": np.sin(d.age / 9)}, lambda d: {"v": d.dose + 2 * d.years}]
)
def test_what_is_not_recognised_is_refused_until_it_is_declared(derive):
    with pytest.raises(InputError, match=r"rows that cannot exist.*`derived`"):
        check_follows(derive)
    names = tuple(derive(base))
    check_follows(derive, derived={names: derive})
    check_follows(derive, derived=lambda d: d.assign(**derive(d)))
    wide = base.assign(**derive(base))
    for alone in ({}, dict.fromkeys(names)):
        assert set(names) < set(effects(model, wide, derived=alone).index)


def test_a_spline_whose_source_the_model_never_sees():
    wide = base.assign(**splines(base))
    fitted = LinearRegression().fit(wide[[*"stuv", "dose"]], data.visits)
    for table in (wide, wide.drop(columns="years")):
        with pytest.raises(InputError, match="`derived`"):
            explain(fitted, table)
    expected = effects(lambda d: fitted.predict(d.assign(**splines(d))[[*"stuv", "dose"]]), base)
    found = effects(fitted, wide, data.visits, derived={tuple("stuv"): splines}, refits=2)
    assert_allclose(found.estimate, expected.estimate[["dose", "years"]])


@pytest.mark.parametrize(
    ("derived", "message"),
    [
        ({"age2": "age ** 3"}, "does not give the values that it holds"),
        ({"age2": "aeg ** 2"}, "rule for 'age2' failed"),
        ({"age3": "age ** 3"}, "names 'age3'"),
        ({"age2": "age ** 2", "age": "age2 ** 0.5"}, "in a circle"),
        ({"age2": lambda d: d[["age", "dose"]]}, "must give 1 column"),
        (["age2"], "gives each derived column"),
    ],
)
def test_a_wrong_declaration_is_named(derived, message):
    with pytest.raises(InputError, match=message):
        explain(model, base.assign(age2=base.age**2), derived=derived)


def test_a_declared_rule_must_answer_each_row_on_its_own():
    few = base[:100].assign(v=lambda d: d.age - d.age.mean())
    with pytest.raises(InputError, match="other rows"):
        explain(model, few, derived={"v": "age - age.mean()"})


def test_dummies_with_no_common_name_need_their_group():
    dummies = X.join(pd.get_dummies(data.race))
    with pytest.raises(InputError, match="name them in `groups`"):
        explain(lambda d: d.black + d.dose, dummies)
    groups = {"race": ["black", "other", "white"]}
    assert "race" in effects(lambda d: d.black + d.dose, dummies, groups=groups).index


def test_the_papers_product_moves_alone():
    wide = X.assign(**{"age:dose": X.age * X.dose})
    network = fit_network(wide, data.y, threshold=1)
    assert "age:dose" in effects(network, wide).index
    assert "age:dose" not in effects(lambda d: expit(d["age:dose"] / 99), wide).index


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine, load_digits])
def test_measured_columns_are_never_taken_for_derived_ones(load):
    table = load(as_frame=True).data
    assert not explain(lambda d: d.iloc[:, 1], table, pairs=None).record["derived"]


def test_arms_numbered_in_blocks_are_not_derived_from_the_numbers():
    table = X.assign(chick=X.index // 8, arm=X.index // 200)
    for rows in (table, table.rename(columns={"chick": "id"}).sample(frac=1, random_state=0)):
        assert "arm" in effects(lambda d: d.arm + d.dose, rows).index


def test_an_unused_column_does_not_replace_the_input_that_copies_it():
    wide = X.assign(centred=X.age - 50, squared=(X.age - 50) ** 2)
    fitted = LinearRegression().fit(wide[["centred", "squared"]], data.value)
    assert list(effects(fitted, wide).index) == ["centred"]


def test_columns_that_are_merely_collinear_move_alone_with_a_caution():
    table = make_classification(300, 6, random_state=0)[0]
    result = explain(lambda d: d.X1, table, pairs=None)
    assert len(result.features) == 6
    assert "exactly collinear" in result.caveats[0]
