"""Columns whose role is in doubt: one message, whose every answer runs."""

import numpy as np
import pandas as pd
import pytest

from pdpe_r.analysis.options import Options
from pdpe_r.analysis.preparing import sample_for_fitting
from pdpe_r.data.questions import OpenQuestionsError

ROWS = 300
random = np.random.default_rng(7)
X = pd.DataFrame(
    {
        "age": random.integers(30, 80, ROWS),
        "height": random.normal(1.7, 0.1, ROWS).round(2),
        "weight": random.normal(78, 12, ROWS).round(1),
        "treated": random.integers(0, 2, ROWS),
    }
)
y = pd.Series(random.random(ROWS) < 0.3, name="y").astype(int)
DAYS = np.where(y, random.exponential(300, ROWS), random.uniform(0, 5000, ROWS)).round() + 1
PEOPLE = [f"{a} {b}" for a in ("Ada", "Bo", "Cy", "Di") for b in ("Quill", "Rook", "Sand")]
DATES = pd.Series(pd.Timestamp("2019-01-01") + pd.to_timedelta(random.integers(0, 900, ROWS), "D"))
IN_DOUBT = {
    "sparse numbering": ("identifier", random.choice(900, ROWS, replace=False)),
    "a counter in each class": ("identifier", np.r_[np.arange(200), np.arange(100)]),
    "a sorted quantity": ("identifier", np.sort(random.choice(10**5, ROWS, replace=False))),
    "repeated patients": ("identifier", [f"P{row // 3}" for row in range(ROWS)]),
    "serial dates": ("dates", (DATES - pd.Timestamp("1899-12-30")).dt.days),
    "dates as digits": ("dates", DATES.dt.strftime("%Y%m%d").astype(int)),
    "people": ("names", random.choice(PEOPLE, ROWS)),
    "days to the event": ("follow-up", DAYS),
    "the outcome's source": ("gives the outcome away", y + random.random(ROWS) * 0.9),
    "cause of death": ("gives the outcome away", np.where(y, random.choice(["a", "b"], ROWS), "-")),
    "a ratio": ("formula", (X["weight"] / X["height"] ** 2).round(1)),
    "a sum": ("formula", X["age"] + X["weight"]),
    "a square": ("formula", X["age"] ** 2),
    "a product": ("formula", X["age"] * X["treated"]),
    "bands": (
        "formula",
        pd.cut(X["age"], [0, 45, 60, 99], labels=["young", "aged", "old"]).astype(str),
    ),
}


def read(table, outcome=y, **options):
    return sample_for_fitting(table, outcome, Options(**options))


def asked(table, outcome=y, **options):
    with pytest.raises(OpenQuestionsError) as caught:
        read(table, outcome, **options)
    return caught.value


def pasted(error):
    return [line.strip() for line in str(error).splitlines() if line.startswith(" " * 5)]


@pytest.mark.parametrize("case", IN_DOUBT)
def test_values_raise_the_question_whatever_the_name(case):
    doubt, values = IN_DOUBT[case]
    table = X.assign(v7=values)
    error = asked(table)
    (question,) = error.questions
    assert (question.column, doubt in question.text) == ("v7", True)
    assert "Quill" not in str(error)
    for arguments in pasted(error):
        assert "age" in read(table, **eval(f"dict({arguments})")).frame
    assert list(read(table, features=list(X)).frame) == list(X)


@pytest.mark.parametrize("name", ["Follow-up (months)", "futime", "time"])
def test_follow_up_leads_to_a_horizon(name):
    table = X.assign(**{name: random.uniform(1, 60, ROWS).round(1)})
    assert pasted(asked(table))[0] == f"time={name!r}, horizon=30"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("v7", np.arange(ROWS)),
        ("patient_id", random.choice(10**6, ROWS, replace=False)),
        ("v7", [f"Person {row}" for row in range(ROWS)]),
        ("v7", DATES),
        *(("v7", DATES.dt.strftime(form)) for form in ("%d/%m/%Y", "%d %b %Y", "%B %d, %Y")),
    ],
)
def test_what_the_values_prove_needs_no_question(name, values):
    assert list(read(X.assign(**{name: values})).account.left_out) == [name]


@pytest.mark.parametrize("odd", [9, "Quill is unsure"])
def test_a_stray_value_in_a_binary_outcome(odd):
    outcome = pd.Series([odd, *y[1:]], name="y")
    error = asked(X, outcome)
    sample = read(X, outcome, **eval(f"dict({pasted(error)[0]})"))
    assert (sample.y.tolist(), "Quill" in str(error)) == (y[1:].tolist(), False)


def test_censored_times_are_no_plain_measurement():
    error = asked(X.assign(status=y), pd.Series(DAYS, name="futime"))
    assert "make it the outcome, with time='futime'" in str(error)


def test_a_code_in_a_measured_outcome():
    outcome = pd.Series([999, *random.normal(130, 15, ROWS - 1).round()], name="pressure")
    assert pasted(asked(X, outcome)) == ["missing={'pressure': [999]}", "keep=['pressure']"]


def test_answers_add_to_what_was_given():
    error = asked(X.assign(v7=DAYS), exclude="age")
    assert "exclude=['age', 'v7']" in pasted(error)
