"""Models of rows that stand for several people, against the same fit to a row for each."""

import numpy as np
import pandas as pd
import pytest

import pdpe_r
from pdpe_r import InputError

pytestmark = [pytest.mark.r, pytest.mark.filterwarnings("ignore::pdpe_r.errors.RWarning")]

TABLES = """
ship <- as.data.frame(Titanic)
aboard <- ship[rep(seq_len(nrow(ship)), ship$Freq), ]
cells <- with(esoph, data.frame(
  age = 20 + 10 * as.integer(agegp), smoker = as.integer(tobgp > "0-9g/day"),
  cases = ncases, n = ncases + ncontrols, share = ncases / (ncases + ncontrols)
))
men <- cells[rep(seq_len(nrow(cells)), cells$n), ]
men$ill <- as.integer(sequence(cells$n) <= men$cases)
"""


@pytest.fixture(scope="module")
def tables(r, r_value):
    r(TABLES)
    return {name: r_value(name) for name in ("ship", "aboard", "cells", "men")}


def assert_same(found, expected):
    for column in ("estimate", "std_error"):
        np.testing.assert_allclose(found.effects[column], expected.effects[column], rtol=1e-4)
    assert found.interactions.p_value.notna().any()
    np.testing.assert_allclose(found.interactions.p_value, expected.interactions.p_value)


@pytest.mark.parametrize(
    ("fit", "columns", "options"),
    [
        ("glm(Survived ~ Class + Sex, binomial, %s)", ["Class", "Sex"], {}),
        (
            "glm(Survived ~ Class + Sex, binomial, %s)",
            ["Class", "Sex", "Freq"],
            {"weights": "Freq"},
        ),
        ("lm(I(Survived == 'Yes') ~ Class + Sex, %s)", ["Class", "Sex", "Freq"], {}),
    ],
)
def test_frequency_weights_count_people(r, tables, fit, columns, options):
    ship, aboard = tables["ship"], tables["aboard"]
    model = r(fit % "ship, weights = Freq")
    found = pdpe_r.explain(model, ship[columns], ship.Survived, refits=3, **options)
    assert_same(found, pdpe_r.explain(r(fit % "aboard"), aboard, aboard.Survived, refits=3))
    assert "32 rows stand for 2,201 people" in " ".join(found.summary().split())


@pytest.mark.parametrize(
    ("left", "weights", "y"),
    [("cbind(cases, n - cases)", "NULL", "cases"), ("share", "n", "share")],
)
def test_trials_count_people(r, tables, left, weights, y):
    cells, men = tables["cells"], tables["men"]
    model = r(f"glm({left} ~ log(age) + smoker, binomial, cells, weights = {weights})")
    found = pdpe_r.explain(model, cells, cells[y], refits=3)
    by_person = r("glm(ill ~ log(age) + smoker, binomial, men)")
    assert_same(found, pdpe_r.explain(by_person, men, men.ill, refits=3))


def test_a_training_table_that_is_given_counts_people_too(r, tables):
    ship = tables["ship"]
    model = r("glm(Survived ~ Class + Sex + Age, binomial, ship, weights = Freq)")
    adults = ship.query("Age == 'Adult'")
    own, given = (
        pdpe_r.explain(model, adults, adults.Survived, refits=3, train=train)
        for train in (None, (ship, ship.Survived))
    )
    assert_same(given, own)


def test_a_table_that_was_expanded_by_hand_is_not_expanded_again(r, tables):
    model = r("glm(Survived ~ Class + Sex + Age, binomial, ship, weights = Freq)")
    assert pdpe_r.explain(model, tables["aboard"]).record["rows"] == 2201
    assert pdpe_r.explain(model, tables["ship"].query("Age == 'Adult'")).record["rows"] == 2092
    assert pdpe_r.shapley(model, tables["ship"]).base == pytest.approx(711 / 2201, abs=0.002)


@pytest.mark.parametrize(("family", "times"), [("quasibinomial", 1), ("binomial", 10_000)])
def test_rows_that_are_not_expanded_are_weighted(r, tables, family, times):
    cells = tables["cells"]
    model = r(f"glm(cbind(cases, n - cases) * {times} ~ age + smoker, {family}, cells)")
    found = pdpe_r.explain(model, cells, cells.share, steps={"age": 5})
    by_person = r("glm(ill ~ age + smoker, binomial, men)")
    expected = pdpe_r.explain(by_person, tables["men"], steps={"age": 5})
    assert found.record["rows"] == len(cells)
    np.testing.assert_allclose(found.effects.estimate, expected.effects.estimate, rtol=1e-5)
    if times > 1:
        with pytest.raises(InputError, match="too many people"):
            pdpe_r.explain(model, cells, cells.share, refits=2)


@pytest.mark.parametrize(
    "fit",
    [
        "glm(ill ~ age + smoker, binomial, men, weights = 1 + 3 * ill)",
        "glm(ill ~ age + smoker, quasibinomial, men, weights = n)",
        "lm(ill ~ age + smoker, men, weights = n)",
    ],
)
def test_weights_that_do_not_count_people_are_not_expanded(r, tables, fit):
    result = pdpe_r.explain(r(fit), tables["men"])
    assert result.record["rows"] == len(tables["men"])
    assert "not read as counts" in " ".join(result.record["remarks"])


def test_counts_are_not_taken_for_sampling_weights(tables):
    ship = tables["ship"]
    with pytest.raises(InputError, match="table of counts"):
        pdpe_r.estimate(ship.drop(columns="Survived"), ship.Survived, weights="Freq")


def test_stage_two_gets_the_products_of_a_factors_levels(r, r_value, tables):
    ship = tables["ship"]
    model = r("m <- glm(Survived ~ Sex * Class, binomial, ship, weights = Freq)")
    second = pdpe_r.two_stage(ship, ship.Survived, model=model, select=[("Class", "Sex")])
    from pdpe_r.r.session import call

    found = call("unname", obj=call("coef", object=second.second_model.r_object))
    pd.testing.assert_series_equal(
        pd.Series(found), pd.Series(r_value("unname(coef(m))")), atol=1e-4
    )
