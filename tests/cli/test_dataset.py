"""What each column becomes, and which rows stay."""

import numpy as np
import pytest

from pdpe_r.errors import InputError
from pdpe_r.study.diabetes import load_diabetes
from tests.cli.samples import FEATURES, assert_same_data, load


@pytest.fixture
def read(tmp_path):
    def save_and_load(table, **options):
        table.to_csv(tmp_path / "a.csv", index=False)
        return load(tmp_path / "a.csv", **options)

    return save_and_load


def with_cell(table, name, row, value):
    changed = table.astype({name: object})
    changed.loc[row, name] = value
    return changed


@pytest.mark.parametrize("word", ["high", "<18", "27 kg", "2 7.5.1"])
def test_a_stray_word_among_numbers_is_named_with_its_row(read, clinic, word):
    table = with_cell(clinic, "bmi", 10, word)
    with pytest.raises(InputError, match=f"'bmi' has '{word}' in row 12"):
        read(table)
    assert_same_data(read(table, missing=[word]), with_cell(clinic, "bmi", 10, None))
    assert "bmi" not in read(table, exclude=["bmi"]).X


def test_a_stray_word_far_down_a_long_file(read, clinic):
    table = with_cell(
        clinic.sample(30_000, replace=True, random_state=0, ignore_index=True), "age", 29_000, "old"
    )
    with pytest.raises(InputError, match="'age' has 'old' in row 29002"):
        read(table)


def test_spellings_of_one_category_merge_but_genotypes_do_not(read, clinic):
    table = clinic.assign(gene=["AA", "Aa", "aa"] * 50)
    table.loc[table.index[table["sex"] == "male"][:3], "sex"] = ["MALE", " Male.", "male\u00a0"]
    dataset = read(table)
    assert_same_data(dataset, clinic.assign(gene=table["gene"]), [*FEATURES, "gene"])
    assert dataset.account.column_notes["sex"] == ["'MALE', 'Male.' read as 'male'"]


def test_words_that_are_answers_among_categories_stay(read, clinic):
    dataset = read(clinic.assign(pain=["None", "mild", "unknown"] * 50, receptor=["+", "-"] * 75))
    assert set(dataset.X["pain"]) == {"None", "mild", "unknown"}
    assert set(dataset.X["receptor"]) == {"+", "-"}


def test_one_unit_on_every_number_is_removed_and_two_are_refused(read, clinic):
    table = clinic.assign(age=clinic["age"].astype(str) + " years")
    assert_same_data(read(table), clinic)
    with pytest.raises(InputError, match=r"'age' has '6 months' in row 7"):
        read(with_cell(table, "age", 5, "6 months"))


@pytest.mark.parametrize(
    "form",
    ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%d%b%Y", "%B %d, %Y", "%Y%m%d", "%Y-%m"],
)
def test_dates_are_no_features(read, clinic, form):
    dataset = read(clinic.assign(visit=clinic["visit"].dt.strftime(form)))
    assert "date" in dataset.account.left_out["visit"]


def test_numbers_that_are_dates_or_identifiers_are_left_out_unless_asked_for(read, clinic):
    random = np.random.default_rng(0)
    table = clinic.assign(
        seen=random.integers(43_000, 45_000, 150),
        chart=random.integers(10**7, 10**8, 150),
        sorted=np.cumsum(random.integers(1, 9, 150)),
        Subject=random.integers(1, 60, 150),
    )
    assert list(read(table).X) == FEATURES
    assert "seen" in read(table, kind=["seen=continuous"]).X


def test_codes_become_categories_and_sparse_counts_move_by_one(read, clinic):
    table = clinic.assign(race=[1, 2, 9] * 50, falls=[0] * 100 + [1] * 48 + [2] * 2)
    dataset = read(table)
    assert dataset.treatment["kinds"] == {"race": "categorical"}
    assert dataset.treatment["steps"] == {"falls": 1}
    assert any("--kind falls=categorical" in caution for caution in dataset.account.cautions)
    assert read(clinic.assign(race=[1, 2, 3] * 50)).treatment["kinds"] == {"race": "categorical"}
    assert read(table, step=["race=1"]).treatment["kinds"] == {}


@pytest.mark.parametrize("code", [-999, -99, 999, 9999])
def test_nines_far_from_every_measurement_are_missing(read, clinic, code):
    table = clinic.fillna({"bmi": code})
    assert_same_data(read(table), clinic)
    assert code in read(table, kind=["bmi=continuous"]).X["bmi"].tolist()


def test_nines_among_their_like_are_measurements(read, clinic):
    table = with_cell(with_cell(clinic, "age", 0, 99), "income", 1, 999)
    assert_same_data(read(table), table)


def test_impossible_zeros_are_pointed_out_with_the_option_that_removes_them(read):
    table = load_diabetes()
    (caution,) = read(table, target="Outcome").account.cautions
    option = "Glucose,BloodPressure,SkinThickness,Insulin,BMI=0"
    assert f"`--missing {option}`" in caution
    assert len(read(table, target="Outcome", missing=[option]).X) == 392


def test_a_mostly_missing_column_goes_rather_than_most_rows(read, clinic):
    table = clinic.assign(crp=clinic["bmi"].where(clinic.index % 3 == 0) * 2)
    dataset = read(table)
    assert_same_data(dataset, clinic)
    assert dataset.account.left_out["crp"] == "missing in 67% of rows"
    assert dataset.account.rows_left_out == {"bmi is missing": 3, "sex is missing": 2}
    assert len(read(table, keep=["crp"]).X) == len(table.dropna())


def test_scattered_gaps_that_cost_nearly_every_row_need_a_choice(read, clinic):
    for number in range(15):
        clinic[f"test{number}"] = (clinic["income"] % (97 + number)).where(
            clinic.index % 15 != number
        )
    with pytest.raises(InputError, match=r"Only 0 of 150 rows.*--impute"):
        read(clinic)
    dataset = read(clinic, impute=True)
    assert dataset.X.shape == (150, 20)
    assert dataset.X["bmi"].iloc[3] == clinic["bmi"].median()
    assert "155 missing values were replaced" in dataset.account.methods()


def test_follow_up_time_is_left_out_and_a_derived_column_is_pointed_out(read, clinic):
    table = clinic.assign(futime=clinic["income"] % 400, score=clinic["died"] + clinic["age"] / 100)
    dataset = read(table)
    assert "follow-up" in dataset.account.left_out["futime"]
    assert any(text.startswith("score alone decides") for text in dataset.account.cautions)
    assert "futime" in read(table, keep=["futime"]).X


def test_a_target_of_three_codes_needs_a_class_or_a_kind(read, clinic):
    with pytest.raises(InputError, match="holds 0, 1, 9"):
        read(with_cell(clinic, "died", 0, 9))
    table = clinic.assign(died=[0, 1, 2] * 50)
    with pytest.raises(InputError, match=r"holds 0, 1, 2.*--positive"):
        read(table)
    assert read(table, positive="2").treatment["positive"] == 2
    assert read(table, kind=["died=continuous"]).treatment["positive"] is None


def test_names_and_levels_are_matched_loosely_and_typos_are_named(read, clinic):
    table = clinic.rename(columns={"age": "=1+1", "bmi": "Body Mass"})
    dataset = read(
        table, target="DIED", step=["=1+1=10 years", "body_mass=5"], reference=["sex=Male"]
    )
    assert dataset.treatment["steps"] == {"=1+1": 10, "Body Mass": 5}
    assert dataset.treatment["reference"] == {"sex": "male"}
    with pytest.raises(InputError, match="Did you mean 'income'"):
        read(table, missing=["incme=0"])


def test_grouping_columns(read, clinic):
    table = clinic.assign(ward=["a", "A", "b"] * 50, w=clinic["age"] / 50)
    dataset = read(table, cluster="ward", weights="w", by="age")
    assert list(dataset.X) == FEATURES
    assert dataset.grouping["cluster"].nunique() == 3
    assert dataset.grouping["by"].value_counts().between(42, 55).tolist() == [True] * 3


def cautions(dataset):
    return " ".join(dataset.account.cautions)


def test_patients_names_are_no_categories_however_often_they_repeat(read, clinic):
    people = {name: [f"{name} {row % 15}" for row in range(150)] for name in ("Surname", "pt_id")}
    dataset = read(clinic.assign(**people, subject=np.arange(150) // 5))
    assert list(dataset.X) == FEATURES
    assert "--cluster subject" in cautions(dataset)


def test_measurements_that_resemble_identifiers_dates_or_times_stay(read, clinic):
    random = np.random.default_rng(0)
    more = {
        "NO": random.integers(5, 80, 150),
        "index": random.integers(0, 12, 150),
        "cost": random.integers(19_500, 20_500, 150) * 1000,
        "titre": random.choice(["1:10", "1:20", "1:40"], 150),
    }
    assert list(read(clinic.assign(**more)).X) == [*FEATURES, *more]


def test_each_guess_about_numbers_comes_with_the_option_that_undoes_it(read, clinic):
    table = clinic.sort_values("income").drop_duplicates("income")
    table = with_cell(table.assign(pay=35_000 + table["age"] * 100), "bmi", 0, 999)
    undoing = [f"{name}=continuous" for name in ("income", "pay", "bmi")]
    assert all(f"`--kind {option}`" in cautions(read(table)) for option in undoing)
    assert_same_data(read(table, kind=undoing), table, [*FEATURES, "pay"])


@pytest.mark.parametrize("code", [888, 998, 999.9, -77])
@pytest.mark.parametrize("target", ["died", "bmi"])
def test_other_codes_for_no_answer_are_pointed_out(read, clinic, code, target):
    assert f"--missing bmi={code}" in cautions(read(clinic.fillna({"bmi": code}), target=target))


@pytest.mark.parametrize("stray", [-1, 8, 0.5])
def test_a_stray_value_does_not_make_a_binary_target_continuous(read, clinic, stray):
    table = with_cell(clinic, "died", 0, stray)
    with pytest.raises(InputError, match="--missing"):
        read(table)
    assert "died = 1 was set against" in cautions(read(table, positive="1"))
    assert read(table, missing=[f"died={stray}"]).treatment["positive"] == 1


@pytest.mark.parametrize("name", ["dtime", "tstop", "days_to_death", "protime"])
def test_other_names_of_follow_up_time(read, clinic, name):
    dataset = read(clinic.assign(**{name: clinic["income"] % 400}))
    assert (name in dataset.X) == (name == "protime")


@pytest.mark.parametrize("name", ["visit", "patient_id"])
def test_subgroups_of_single_patients_must_be_asked_for(read, clinic, name):
    with pytest.raises(InputError, match="single patients"):
        read(clinic, by=name)
    dataset = read(clinic, by=name, kind=[f"{name}=categorical"])
    assert dataset.grouping["by"].nunique() == clinic.dropna()[name].nunique()


def test_a_few_dates_can_be_categories(read, clinic):
    table = clinic.assign(batch=["2020-01-05", "2021-03-01", None] * 50)
    dataset = read(table, kind=["batch=categorical"])
    assert set(dataset.X["batch"]) == {"2020-01-05", "2021-03-01"}
