"""What each column becomes: readings that are right either way, and nothing disclosed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import pdpe_r
from pdpe_r.analysis.options import Options
from pdpe_r.analysis.preparing import sample_for_fitting
from pdpe_r.data.levels import natural_order
from pdpe_r.data.questions import OpenQuestionsError
from pdpe_r.errors import InputError
from pdpe_r.study.diabetes import load_diabetes
from tests.cli.samples import assert_same_data, cells, load

ROWS = 400


def cohort(seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(30, 80, ROWS),
            "bmi": random.normal(27, 4, ROWS).round(1),
            "school": random.integers(5, 21, ROWS),
            "ward": random.choice(["east", "west"], ROWS),
            "smoker": random.choice(["no", "yes"], ROWS),
        }
    )
    risk = (X["bmi"] - 27) / 5 - (X["school"] - 13) / 6 + (X["smoker"] == "yes") - 0.5
    return X, (risk + random.logistic(size=ROWS) > 0).astype(int).rename("y")


X, y = cohort()


def read(table, outcome=y, **options):
    return sample_for_fitting(table, outcome, Options(**options))


def planted(values, cells_by_row):
    changed = values.astype(object)
    for row, cell in cells_by_row.items():
        changed.iloc[row] = cell
    return changed.infer_objects()


def feature(sample, name):
    return next(each for each in sample.features if each.name == name)


@pytest.mark.parametrize(
    ("name", "odd"),
    [
        ("school", [97, 97, 98, 99, 99]),
        ("school", [-9, -9]),
        ("school", [80, 80, *[90] * 40]),
        ("bmi", [999.9]),
        ("bmi", [2710.0]),
        ("bmi", [0, 0, 0]),
        ("bmi", ["<15"] * 12),
        ("bmi", ["None", "too heavy", "27 st"]),
        ("age", [888, 888, -1, -1]),
    ],
)
def test_doubtful_values_keep_their_rows_and_stay_out_of_the_sd(name, odd):
    sample = read(X.assign(**{name: planted(X[name], dict(enumerate(odd)))}))
    assert np.flatnonzero(sample.set_apart[name]).tolist() == list(range(len(odd)))
    assert feature(sample, name).step == pytest.approx(X[name][len(odd) :].std())
    assert sum(reading.rows for reading in sample.account.readings) == len(odd)
    assert (len(sample.y), sample.gaps()) == (ROWS, {})


def test_a_step_keeps_the_protection_but_a_stated_kind_or_code_wins():
    table = X.assign(school=planted(X["school"], {0: 99, 1: 99}))
    assert "school" in read(table, steps={"school": 1}).set_apart
    assert read(table, kinds={"school": "continuous"}).frame["school"].max() == 99
    for missing in (99, {"school": [99]}):
        assert list(read(table, missing=missing).gaps()) == ["school"]


def test_the_impossible_zeros_of_the_diabetes_data():
    table = load_diabetes()
    sample = read(table.drop(columns="Outcome"), table["Outcome"])
    counts = {name: rows.sum() for name, rows in sample.set_apart.items()}
    assert counts == {
        "Glucose": 5,
        "BloodPressure": 35,
        "SkinThickness": 227,
        "Insulin": 374,
        "BMI": 11,
    }


@pytest.mark.parametrize("seed", range(6))
def test_tidy_simulated_columns_are_left_alone(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "normal": random.normal(size=ROWS),
            "skewed": random.lognormal(3, 2, ROWS),
            "whole": random.lognormal(4, 1, ROWS).round(),
            "floored": random.lognormal(1, 0.6, ROWS) * random.integers(0, 2, ROWS),
            "bounded": random.beta(0.5, 2, ROWS),
            "falls": random.poisson(0.7, ROWS),
            "visits": random.poisson(3, ROWS),
            "salary": random.integers(33_000, 49_000, ROWS),
            "ptime": random.normal(12, 1, ROWS).round(1),
        }
    )
    strong = table.iloc[:, seed].rank() / ROWS
    sample = read(table, (random.logistic(size=ROWS) > 6 * (strong - 0.5)).astype(int))
    assert (sample.set_apart, sample.excluded) == ({}, {})
    pd.testing.assert_frame_equal(sample.frame.iloc[:, :5], table.iloc[:, :5])


@pytest.mark.parametrize(
    "levels",
    [
        [1, 2, 3, 4, 5, 6, 7, 8],
        [149, 249, 349, 999],
        [250.0, 401.9, 428.0, 486.0],
        [1002, 2139, 2140, *range(20_011, 90_000, 5_003)],
        ["None", "1", "2", "3"],
        ["-", "1+", "2+", "3+"],
        ["None", "light", "heavy"],
        ["APAC", "EU", "NA"],
        ["AA", "Aa", "aa"],
        ["<=20", "20-50", ">50"],
    ],
)
def test_codes_grades_and_words_are_levels_in_their_natural_order(levels):
    values = np.random.default_rng(1).permutation(np.resize(levels, ROWS))
    sample = read(X.assign(code=values))
    assert list(feature(sample, "code").levels) == levels
    assert cells(sample.frame["code"]) == values.tolist()


def test_a_factor_of_many_codes_stays_levels():
    site = pd.Categorical(np.resize(np.arange(1, 26).astype(str), ROWS))
    assert len(feature(read(X.assign(code=site), keep="code"), "code").levels) == 25


def test_intervals_are_levels():
    bands = pd.cut(cohort(1)[0]["age"], [0, 45, 60, 99])
    assert feature(read(X.assign(band=bands)), "band").levels == tuple(bands.cat.categories)


def test_stating_that_a_column_holds_levels_suits_empty_ones_and_ticks():
    table = X.assign(none=np.nan, tick=X["smoker"].map({"yes": 1}).astype("Int64"))
    sample = read(table, kinds={"none": "categorical", "tick": "categorical"}, exclude="smoker")
    assert "none" in sample.excluded and feature(sample, "tick").contrasts == ("1 vs (blank)",)


def test_blanks_among_very_many_remarks_are_no_level():
    rows = np.arange(30_000)
    notes = np.where(rows % 3, np.char.add("note ", rows.astype(str)), "")
    table = pd.DataFrame({"bmi": np.resize(X["bmi"], len(rows)), "notes": notes})
    assert list(read(table, np.resize(y, len(rows))).frame) == ["bmi"]


def test_a_step_or_a_curve_makes_a_few_numbers_a_quantity():
    table = X.assign(stage=np.resize([1, 2, 3], ROWS))
    assert feature(read(table, steps={"stage": 1}), "stage").kind == "continuous"
    assert feature(read(table, curves="stage"), "stage").kind == "categorical"
    assert feature(read(table, curves={"stage": [1, 2]}), "stage").kind == "continuous"


@pytest.mark.parametrize(
    "levels",
    [
        ["under 18", "18-64", "65+", "unknown"],
        ["Stage 2", "Stage 10"],
        ["(-inf, -5]", "(-5, 10]", "(10, inf]"],
        ["$5,000-$9,999", "$10,000 or more"],
        ["never", "former", "current"],
    ],
)
def test_natural_order(levels):
    assert natural_order(levels[::-1]) == natural_order(sorted(levels)) == levels


def test_the_thin_end_of_a_count_joins_its_neighbour():
    falls = np.random.default_rng(0).permutation([0] * 300 + [1] * 80 + [2] * 17 + [3, 3, 4])
    assert feature(read(X.assign(falls=falls)), "falls").contrasts == ("1 vs 0", "2+ vs 0")
    assert feature(read(X.assign(score=4 - falls)), "score").contrasts == ("3 vs ≤2", "4 vs ≤2")
    assert feature(read(X.assign(dose=10 * falls)), "dose").contrasts == ("10 vs 0", "20+ vs 0")


def test_a_rare_grade_in_the_middle_joins_no_others():
    grade = np.random.default_rng(0).permutation(np.repeat([1, 2, 3, 4, 5], [200, 50, 3, 47, 100]))
    assert feature(read(X.assign(grade=grade)), "grade").levels == (1, 2, 4, 5)


@pytest.mark.parametrize(("tick", "contrast"), [("Yes", "Yes vs (blank)"), (1, "1 vs 0")])
def test_a_blank_beside_a_single_tick_is_a_level(tick, contrast):
    sample = read(X.assign(smoker=X["smoker"].map({"yes": tick})))
    assert feature(sample, "smoker").contrasts == (contrast,)
    assert (
        feature(sample, "smoker").numbers(sample.frame).tolist() == (X["smoker"] == "yes").tolist()
    )


@pytest.mark.parametrize(("rare", "common"), [("a", ["b", "c"]), (1, [2, 3, 4])])
def test_a_level_of_one_row_is_never_the_reference(rare, common):
    sample = read(X.assign(group=[rare, *np.resize(common, ROWS - 1).tolist()]))
    assert list(feature(sample, "group").levels) == common
    assert sample.set_apart["group"].sum() == 1


def test_spellings_merge_and_one_unit_is_removed():
    ward = planted(X["ward"], {row: f" {X['ward'][row].upper()}." for row in range(3)})
    sample = read(X.assign(ward=ward, age=X["age"].astype(str) + " years"))
    assert sample.frame["ward"].tolist() == X["ward"].tolist()
    assert sample.frame["age"].tolist() == X["age"].tolist()


def test_a_fraction_among_percentages_is_set_apart():
    share = planted(X["bmi"].astype(str) + "%", {0: 0.27})
    assert read(X.assign(bmi=share)).set_apart["bmi"].sum() == 1


def test_rows_go_only_for_want_of_an_outcome_or_on_request():
    table = X.assign(bmi=X["bmi"].mask(X.index < 30), rare=cohort(1)[0]["bmi"][::4])
    weights = np.linspace(1, 2, ROWS)
    sample = read(table, y.mask(y.index >= 390), weights=weights)
    assert sample.account.rows_left_out == {"y is missing": 10}
    assert sample.weights.tolist() == pytest.approx(weights[:390] / weights[389])
    assert sample.excluded["rare"].startswith("missing in 75% of rows")
    assert "ward" not in str(read(X, cluster="ward").account.lines())
    assert "rare" in read(table, keep="rare").frame
    complete = read(table, complete_rows=True)
    assert (len(complete.y), complete.account.rows_left_out) == (370, {"bmi is missing": 30})


def test_stacked_imputations_are_judged_by_one_copy():
    table = X.assign(id=np.arange(ROWS), ward=planted(X["ward"], {0: "private"}))
    stack = pd.concat([table.assign(**{".imp": m, ".id": table["id"]}) for m in range(7)])
    sample = read(stack, np.tile(y, 7))
    assert feature(sample, "ward").levels == ("east", "west")
    assert (len(sample.y), list(sample.frame)) == (6 * ROWS, list(X))


def test_subgroups_show_no_single_patient():
    assert len(read(X, by="bmi").by.labels) == 3
    assert (
        "private"
        not in read(X.assign(ward=planted(X["ward"], {0: "private"})), by="ward").by.labels
    )
    with pytest.raises(InputError, match="single patients"):
        read(X.assign(id=np.arange(ROWS)), by="id")


def test_thirds_are_named_by_rounded_cuts_and_show_what_was_set_apart():
    bmi = np.r_[np.zeros(10), np.linspace(20.0001, 34.9999, ROWS - 10)]
    by = read(X.assign(bmi=np.random.default_rng(0).permutation(bmi)), by="bmi").by
    assert by.labels == ("up to 24.97", "over 24.97 to 29.99", "over 29.99", "(set apart)")
    assert [len(rows) for rows in by.rows][-1] == 10


@pytest.mark.parametrize("role", ["weights", "cluster", "by"])
def test_a_column_given_by_its_values_takes_its_role(role):
    named, given = (read(X, **{role: column}) for column in ("age", X["age"]))
    assert (given.features, given.excluded) == (named.features, named.excluded)


def test_a_tail_that_was_cut_off_at_zero_is_no_code():
    score = np.r_[0, 0, 0, np.linspace(12, 20, 5), np.linspace(30, 100, ROWS - 8)].round()
    assert read(X.assign(score=np.random.default_rng(0).permutation(score))).set_apart == {}


def test_a_file_and_its_data_frame_give_one_sample(tmp_path):
    table = X.assign(
        school=planted(X["school"], {0: 99, 1: 99}),
        bmi=planted(X["bmi"], {2: "<15"}),
        smoker=X["smoker"].map({"yes": "x"}),
        died=y,
    )
    table.to_csv(tmp_path / "a.csv", index=False)
    from_frame, from_file = read(table.drop(columns="died")), load(tmp_path / "a.csv")
    assert from_file.features == from_frame.features
    assert_same_data(from_file, from_frame.frame.assign(died=y), list(X))


@pytest.mark.parametrize("model", [LogisticRegression(max_iter=500), pdpe_r.Network(threshold=1)])
def test_a_learner_that_takes_no_gaps_survives_values_set_apart(model):
    table = X[["bmi", "school"]].assign(stage=np.resize([1, 2, 3], ROWS))
    faulty = table.assign(school=planted(X["school"], dict.fromkeys(range(9), 99)))
    options = {"jobs": 1, "progress": False}
    found = pdpe_r.two_stage(faulty, y, model=model, select=[("bmi", "school")], **options)
    clean = pdpe_r.estimate(table, y, **options).effects
    assert found.effects["estimate"].between(clean["conf_low"], clean["conf_high"]).all()
    assert found.second is not None


SECRET = "Mrs Quillfeather"
ROW = st.integers(0, ROWS - 1)


@settings(max_examples=12, deadline=None)
@given(
    seed=st.integers(0, 100),
    codes=st.dictionaries(ROW, st.sampled_from([97, 98, 99, -9, 999]), max_size=12),
    slips=st.dictionaries(ROW, st.sampled_from([999.9, 2650.0, "<10", SECRET]), max_size=4),
    remarks=st.sets(ROW, max_size=12),
    is_ticked=st.booleans(),
)
def test_planted_faults_move_no_effect_and_show_nowhere(seed, codes, slips, remarks, is_ticked):
    clean, outcome = cohort(seed)
    faulty = clean.assign(
        school=planted(clean["school"], codes),
        bmi=planted(clean["bmi"], slips),
        ward=planted(clean["ward"], {row: f"{SECRET} {row}" for row in remarks}),
        smoker=clean["smoker"].map({"yes": "yes"}) if is_ticked else clean["smoker"],
    )
    options = {"pairs": None, "jobs": 1, "progress": False}
    try:
        result = pdpe_r.estimate(faulty, outcome, **options)
    except OpenQuestionsError as questions:
        shown = str(questions)
    else:
        expected = pdpe_r.estimate(clean, outcome, **options).effects.set_index("feature")
        effects = result.effects.drop_duplicates("feature").set_index("feature")
        assert effects["estimate"].between(expected["conf_low"], expected["conf_high"]).all()
        shown = f"{result}{result.methods()}{result.effects.to_csv()}{result.account}"
    assert "Quill" not in shown
