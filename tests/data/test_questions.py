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
    "a kind of the event": ("gives the outcome away", y * (X.index % 4 == 0)),
    "numbered groups": ("identifier", np.delete(np.arange(1, 62), 53).repeat(5)),
    "groups in any order": (
        "identifier",
        (np.random.default_rng(0).permutation(25) + 1).repeat(12),
    ),
    "groups with long numbers": ("identifier", np.arange(30_001, 30_121, 2).repeat(5)),
    "seconds since an epoch": ("dates", (DATES - pd.Timestamp("1970-01-01")).dt.days * 86_400),
    "a ratio": ("formula", (X["weight"] / X["height"] ** 2).round(1)),
    "a sum": ("formula", X["age"] + X["weight"]),
    "a sum with slips": ("formula", X["age"] + X["weight"] + 100 * (X.index < 2)),
    "a coarse ratio with slips": (
        "formula",
        (X["age"] * 5 / X["weight"]).round(1) + (X.index < 3),
    ),
    "a product": ("formula", (X["age"] - 50) * X["treated"]),
    "month, day and year": ("dates", DATES.dt.strftime("%m%d%y").astype(int)),
    "day, month and year": ("dates", DATES.dt.strftime("%d%m%Y").astype(int)),
}
COMPUTED = {
    "a square": ("age", (X["age"] - 50) ** 2),
    "a logarithm": ("weight", np.log(X["weight"])),
    "other units": ("weight", (X["weight"] * 2.2046).round()),
    "bands": (
        "age",
        pd.cut(X["age"], [0, 45, 60, 99], labels=["young", "aged", "old"]).astype(str),
    ),
    "a recoding": ("treated", X["treated"].map({0: "placebo", 1: "drug"})),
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
        assert {"age", "v7"} & set(read(table, **eval(f"dict({arguments})")).frame)
    assert list(read(table, features=list(X)).frame) == list(X)


@pytest.mark.parametrize("case", COMPUTED)
def test_a_formula_of_one_feature_leaves_the_analysis_as_it_was(case):
    source, values = COMPUTED[case]
    table = X.assign(v7=values)
    sample = read(table)
    (gone,) = sample.excluded
    assert gone in (source, "v7") and len(sample.features) == X.shape[1]
    assert "v7" in read(table, exclude=source).frame
    for wanted in ({"focus": gone}, {"pairs": [(gone, "height")]}):
        for arguments in pasted(asked(table, **wanted)):
            assert gone in read(table, **wanted, **eval(f"dict({arguments})")).frame


def test_asking_for_a_computed_column_puts_its_sources_in_question():
    table = X.assign(bmi=IN_DOUBT["a ratio"][1])
    for arguments in pasted(asked(table, steps={"bmi": 1})):
        kept = read(table, steps={"bmi": 1}, **eval(f"dict({arguments})")).frame
        assert "bmi" in kept and not {"height", "weight"} <= set(kept)


def test_a_treatment_of_whole_wards_is_never_dropped_unasked():
    ward = np.random.default_rng(0).integers(0, 8, ROWS)
    for wards in (ward, np.array(list("abcdefgh"))[ward]):
        for treated in (ward % 2, (ward > 3).astype(int)):
            (question,) = asked(X.assign(treated=treated, v7=wards)).questions
            assert question.column == "treated"


def test_a_dose_whose_zeros_are_the_untreated():
    dose = X["treated"] * np.random.default_rng(0).integers(40, 90, ROWS)
    assert [question.column for question in asked(X.assign(dose=dose)).questions] == ["treated"]


def test_no_answer_brings_back_a_copy_of_what_it_leaves_out():
    table = X.assign(bmi=IN_DOUBT["a ratio"][1], height_cm=X["height"] * 100)
    for arguments in pasted(asked(table)):
        assert "height_cm" not in read(table, **eval(f"dict({arguments})")).frame


def test_an_answer_that_would_raise_a_new_question_answers_it_too():
    a, b = np.random.default_rng(0).integers(0, 20, (2, ROWS))
    table = X.assign(a=a, b=b, total=a + b, percent=(a + b) * 2.5)
    for arguments in pasted(asked(table)):
        assert (
            len(
                {"a", "b", "total", "percent"}
                & set(read(table, **eval(f"dict({arguments})")).frame)
            )
            < 4
        )


@pytest.mark.parametrize("name", ["days_in_hospital", "years_in_country", "month"])
def test_a_duration_is_no_code(name):
    sample = read(X.assign(**{name: np.random.default_rng(0).integers(0, 70, ROWS)}))
    assert sample.features[-1].kind == "continuous"


def test_the_first_answers_keep_a_feature_whose_dummies_they_leave_out():
    school = np.random.default_rng(0).integers(1, 4, ROWS)
    table = X.assign(school=school, **{f"school{k}": (school == k).astype(int) for k in (1, 2, 3)})
    first = eval(f"dict({pasted(asked(table))[0]})")
    assert list(read(table, **first).frame) == [*X, "school"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("sdate", np.random.default_rng(0).integers(2700, 3500, ROWS)),
        ("dox", np.random.default_rng(0).uniform(1990, 2005, ROWS)),
        ("patient_last_name", np.resize(["quill", "rook", "sand"], ROWS)),
    ],
)
def test_a_name_raises_a_question_only_where_the_values_fit_it(name, values):
    assert pasted(asked(X.assign(**{name: values})))[0] == f"exclude={[name]!r}"
    assert name in read(X.assign(**{name: np.resize([0, 1], ROWS)})).frame


def test_a_total_of_scored_items():
    items = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (ROWS, 5))).add_prefix("q")
    assert pasted(asked(items.assign(total=items.sum(axis=1))))[0] == "exclude=['total']"


def test_a_survey_design_is_no_set_of_features():
    draw = np.random.default_rng(0)
    design = {"SDMVPSU": draw.integers(1, 3, ROWS), "SDMVSTRA": draw.integers(75, 90, ROWS)}
    table = X.assign(**design, WTMEC2YR=draw.lognormal(10, 1, ROWS))
    error = asked(table)
    assert pasted(error)[0] == "exclude=['SDMVPSU'], cluster='SDMVSTRA', weights='WTMEC2YR'"
    assert list(read(table, **eval(f"dict({pasted(error)[0]})")).frame) == list(X)
    assert pasted(asked(X.assign(wt=table["WTMEC2YR"])))[0] == "weights='wt'"


@pytest.mark.parametrize("seed", range(4))
def test_a_strong_protective_measurement_is_no_follow_up(seed):
    draw = np.random.default_rng(seed)
    for values in (draw.lognormal(4, 1, 1000).round(), draw.integers(0, 1000, 1000)):
        table = pd.DataFrame({"v7": values, "years_of_school": draw.integers(0, 20, 1000)})
        risk = -10 * (table["v7"].rank(pct=True) - 0.5) - (table["years_of_school"] - 10) / 6
        assert read(table, (risk > draw.logistic(size=1000)).astype(int)).excluded == {}


def test_censoring_is_never_offered_as_the_event():
    status = y * np.resize([1, 2], ROWS)
    error = asked(X.assign(days=DAYS), status.rename("y"), time="days", horizon=365)
    assert pasted(error)[:2] == ["positive=2", "positive=1"] and "positive=0" not in str(error)


@pytest.mark.parametrize("name", ["Follow-up (months)", "futime", "time"])
def test_follow_up_leads_to_a_horizon(name):
    table = X.assign(**{name: random.permutation(np.linspace(1, 59, ROWS)).round(1)})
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


@pytest.mark.parametrize(("no", "yes", "odd"), [(0, 1, 9), ("no", "yes", "unknown")])
def test_naming_the_event_does_not_make_unknown_its_absence(no, yes, odd):
    outcome = y.map({0: no, 1: yes}).mask(y.index < 60, odd)
    first, second = pasted(asked(X, outcome, positive=yes))
    assert read(X, outcome, positive=yes, **eval(f"dict({first})")).y.tolist() == y[60:].tolist()
    assert len(read(X, outcome, positive=yes, **eval(f"dict({second})")).y) == ROWS
    for arguments in pasted(asked(X, outcome)):
        read(X, outcome, **eval(f"dict({arguments})"))


def test_beside_a_stated_time_only_another_follow_up_is_in_doubt():
    draw, timed = np.random.default_rng(0), {"time": "days", "horizon": 365}
    table = X.assign(days=DAYS, wtime=draw.integers(1, 90, ROWS))
    assert "wtime" in read(table, **timed).frame
    relapse = np.minimum(DAYS, draw.exponential(3000, ROWS).round())
    assert [each.column for each in asked(table.assign(v7=relapse), **timed).questions] == ["v7"]
    table = X.assign(futime=DAYS, v7=np.minimum(DAYS, draw.exponential(1500, ROWS).round()))
    assert "v7" not in read(table, **eval(f"dict({pasted(asked(table))[0]})")).frame


def test_another_follow_up_time_brings_its_event_into_question():
    first = np.random.default_rng(0).exponential(1500, ROWS).round() + 1
    table = X.assign(days=DAYS, v7=np.minimum(DAYS, first), recurrence=(first < DAYS).astype(int))
    error = asked(table, time="days", horizon=365)
    assert pasted(error)[0] == "exclude=['v7', 'recurrence']"
    assert "recurrence" in read(table.drop(columns="v7"), time="days", horizon=365).frame


def test_what_a_measured_outcome_is_made_from_or_cut_into():
    draw = np.random.default_rng(0)
    later = X["weight"] + draw.normal(2, 5, ROWS)
    error = asked(X.assign(later=later), (later - X["weight"]).rename("gain"))
    assert pasted(error)[0] == "exclude=['later']"

    fat = pd.Series(draw.normal(20, 7, ROWS).round(1), name="fat")
    for copy in (np.where(fat > 25, "high", "normal"), (457 / (fat + 414)).round(4)):
        with_slip = pd.Series(copy).mask(X.index == 0, copy[1])
        assert pasted(asked(X.assign(v7=with_slip), fat))[0] == "exclude=['v7']"


def test_a_simulated_outcome_may_be_all_but_free_of_noise():
    draw = np.random.default_rng(0)
    table = pd.DataFrame({"x": draw.normal(size=ROWS), "treated": X["treated"]})
    for outcome in (2 * table["x"], 9 * table["treated"] + draw.normal(size=ROWS)):
        assert read(table, outcome.rename("y")).excluded == {}


def test_levels_that_differ_in_a_few_rows_are_no_copies():
    unasked = np.random.default_rng(0).random(ROWS) < 0.5
    table = X.assign(
        asthma=np.where(unasked, 2, X.index % 25 == 0), gout=np.where(unasked, 2, X.index % 25 == 1)
    )
    assert read(table).excluded == {}


def test_a_table_sorted_by_age_has_no_identifier():
    order = X["age"].argsort()
    assert read(X.iloc[order], y.iloc[order]).excluded == {}


def test_more_levels_than_can_be_used_are_not_offered_as_a_feature():
    table = pd.concat([X] * 5, ignore_index=True).assign(v7=[f"c{n % 250}" for n in range(1500)])
    assert pasted(asked(table, np.tile(y, 5))) == ["cluster='v7'", "exclude=['v7']"]


def test_censored_times_are_no_plain_measurement():
    error = asked(X.assign(status=y), pd.Series(DAYS, name="futime"))
    assert "make it the outcome, with time='futime'" in str(error)


def test_a_code_in_a_measured_outcome():
    outcome = pd.Series([999, *random.normal(130, 15, ROWS - 1).round()], name="pressure")
    assert pasted(asked(X, outcome)) == ["missing={'pressure': [999]}", "keep=['pressure']"]


def test_answers_add_to_what_was_given():
    error = asked(X.assign(v7=DAYS), exclude="age")
    assert "exclude=['age', 'v7']" in pasted(error)
