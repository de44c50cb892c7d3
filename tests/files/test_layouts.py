"""What a file declares: number formats, merged cells, labels and the layouts of known exports."""

import csv

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from pdpe_r.errors import InputError
from tests.cli.samples import assert_same_data, cells, load

random = np.random.default_rng(3)
ROWS = 120
BASE = pd.DataFrame(
    {
        "age": random.integers(25, 85, ROWS),
        "weight": random.normal(78, 12, ROWS).round(1),
        "died": random.integers(0, 2, ROWS),
    }
)
PAY = random.integers(12_000, 95_000, ROWS)
CHOICES = random.choice(["1", "2", "4", "1,2", "2,4", "1,4"], ROWS)


@pytest.fixture
def saved(tmp_path):
    def save(table, name="a.csv", **options):
        write = table.to_excel if name.endswith(".xlsx") else table.to_csv
        write(tmp_path / name, index=False, **options)
        return tmp_path / name

    return save


def workbook(path, rows, merged=(), formats=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(list(row))
    for span in merged:
        book.active.merge_cells(span)
    for cell, form in (formats or {}).items():
        book.active[cell].number_format = form
    book.save(path)
    return path


@pytest.mark.parametrize("other", ["1", "Other", "0", "-99"])
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_lists_of_choices_are_levels_and_turn_no_thousands_into_decimals(saved, name, other):
    pain = np.where(BASE.index % 6, CHOICES, other)
    table = BASE.drop(columns="weight").assign(pain=pain, pay=[f"{p:,}" for p in PAY])
    assert_same_data(load(saved(table, name)), table.assign(pay=PAY), ["age", "pain", "pay"])


def test_lists_of_choices_stay_levels_among_decimal_commas(saved):
    table = BASE.assign(pain=CHOICES, dose=random.choice([0.5, 1.5, 2.5], ROWS))
    sample = load(saved(table, sep=";", decimal=","))
    assert_same_data(sample, table, ["age", "weight", "pain", "dose"])


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_one_column_shows_that_the_points_in_another_mark_thousands(saved, name):
    pay = [f"{amount:,}".replace(",", ".") for amount in PAY]
    typed = BASE.assign(weight=BASE["weight"].astype(str).str.replace(".", ","), pay=pay)
    assert_same_data(load(saved(typed, name)), BASE.assign(pay=PAY), ["age", "weight", "pay"])


def test_one_slip_does_not_change_the_mark_of_other_columns(saved):
    gravity = [f"1.0{value}" for value in random.integers(10, 35, ROWS)]
    typed = BASE.drop(columns="weight").assign(age=["45,5", *BASE["age"][1:]], gravity=gravity)
    with pytest.raises(InputError, match=r"'gravity'.*--decimal"):
        load(saved(typed))
    assert load(saved(typed), "--decimal", ".").frame["gravity"].max() < 2


def test_typographic_signs_show_the_mark(saved):
    cost = [f"\u2212{amount:,}.50".replace(",", "\u2019") for amount in PAY]
    sample = load(saved(BASE.drop(columns="weight").assign(cost=cost), sep=";"))
    assert sample.frame["cost"].tolist() == (-PAY - 0.5).tolist()


def test_each_column_has_its_own_decimal_mark(saved):
    height = random.normal(170, 9, ROWS).round(1)
    typed = BASE.assign(height=[str(value).replace(".", ",") for value in height])
    assert_same_data(
        load(saved(typed, sep=";")), BASE.assign(height=height), ["age", "weight", "height"]
    )


@pytest.mark.parametrize("sign", ["", "$"])
def test_an_accountants_losses(saved, sign):
    margin = PAY - 30_000
    typed = [f"({sign}{-value:,})" if value < 0 else f"{sign}{value:,}" for value in margin]
    assert load(saved(BASE.assign(margin=typed))).frame["margin"].tolist() == margin.tolist()


def test_percent_cells_equal_percent_text(tmp_path):
    share = random.uniform(20, 70, ROWS).round(1)
    typed = [f"{value}%" if row % 3 else value / 100 for row, value in enumerate(share)]
    formats = {f"D{row + 2}": "0.0%" for row in range(0, ROWS, 3)}
    rows = [[*BASE, "share"], *BASE.assign(share=typed).to_numpy()]
    sample = load(workbook(tmp_path / "a.xlsx", rows, formats=formats))
    assert sample.frame["share"].tolist() == share.tolist()


def test_a_formula_without_its_result_is_refused(tmp_path):
    rows = [[*BASE, "twice"], *BASE.assign(twice="=A2*2").to_numpy()]
    with pytest.raises(InputError, match="cell D2 was saved without its result"):
        load(workbook(tmp_path / "a.xlsx", rows))


def test_a_merged_cell_fills_its_rows(tmp_path):
    arm = ["usual care"] * 50 + ["exercise"] * 70
    rows = [[*BASE, "arm"], *BASE.assign(arm=arm).to_numpy()]
    sample = load(workbook(tmp_path / "a.xlsx", rows, ["D2:D51", "D52:D121"]))
    assert sample.frame["arm"].tolist() == arm


@pytest.mark.parametrize(("corner", "merged"), [("End point", []), ("died", ["A1:A2"])])
def test_merged_headings_tell_columns_of_one_name_apart(tmp_path, corner, merged):
    values = np.c_[BASE["died"], random.integers(60, 160, (ROWS, 4))].tolist()
    rows = [
        [corner, "Before", None, "After"],
        ["died", "pulse", "sugar", "pulse", "sugar"],
        *values,
    ]
    sample = load(workbook(tmp_path / "a.xlsx", rows, ["B1:C1", "D1:E1", *merged]))
    assert list(sample.frame) == ["Before pulse", "Before sugar", "After pulse", "After sugar"]
    assert sample.frame.to_numpy().tolist() == [row[1:] for row in values]


def test_a_qualtrics_export(saved):
    table = BASE.assign(
        ResponseId=[f"R_{row}" for row in range(ROWS)], **{"Duration (in seconds)": PAY // 100}
    )
    wording = ["How old are you?", "Your weight?", "Outcome", "Response ID", "Duration"]
    head = pd.DataFrame(
        [wording, [f'{{"ImportId":"{name}"}}' for name in table]], columns=table.columns
    )
    path = saved(pd.concat([head, table]))
    sample = load(path)
    assert_same_data(sample, BASE, ["age", "weight"])
    assert sample.account.label("age") == "How old are you?"
    assert "Duration (in seconds)" in load(path, "--keep", "Duration (in seconds)").frame


@pytest.mark.parametrize(
    "names",
    [["Record ID", "Complete?", "Complete?"], ["record_id", "intake_complete", "exit_complete"]],
)
def test_a_redcap_export(saved, names):
    added = pd.DataFrame(np.c_[np.arange(ROWS), random.integers(0, 3, (ROWS, 2))], columns=names)
    assert_same_data(load(saved(pd.concat([added, BASE], axis=1))), BASE, ["age", "weight"])


def test_labelled_codes_are_no_quantities_but_labelled_anchors_are(tmp_path):
    hours = np.r_[[97] * 6, [98] * 3, 0, 96, random.integers(0, 97, ROWS - 11)]
    labels = {"hours": {0: "None at all", 97: "Not asked", 98: "DK"}}
    pyreadstat.write_sav(
        BASE.assign(hours=hours),
        tmp_path / "a.sav",
        variable_value_labels=labels,
        column_labels={"hours": "Hours of care"},
    )
    sample = load(tmp_path / "a.sav")
    assert cells(sample.frame["hours"]) == [None] * 9 + hours[9:].tolist()
    assert sample.set_apart["hours"].sum() == 9
    assert "97 (Not asked) set apart (6)" in sample.account.readings_of("hours")
    assert sample.account.label("hours") == "Hours of care"


@pytest.mark.parametrize("gap", ["\n", ""])
def test_unlabelled_means_and_sds_are_no_patients(saved, gap):
    path = saved(BASE)
    summaries = BASE.agg(["mean", "std"]).round(2).to_csv(index=False, header=False)
    path.write_text(path.read_text() + gap + summaries)
    assert_same_data(load(path), BASE, ["age", "weight"])


@pytest.mark.parametrize("last", ["SD", "Max", "N"])
def test_a_last_patient_whose_first_cell_sounds_like_a_summary_stays(saved, last):
    table = BASE.assign(state=[*random.choice(["OH", "WA"], ROWS - 1), last])
    assert len(load(saved(table[["state", *BASE]])).y) == ROWS


@pytest.mark.parametrize("first", ['""', "N"])
def test_a_patients_row_with_a_field_too_many_is_never_skipped(saved, first):
    path = saved(BASE.assign(smoker="Y")[["smoker", *BASE]])
    path.write_text(path.read_text() + f"{first},50,80.5,1,late\nY,51,70.5,0\n")
    with pytest.raises(InputError, match=f"Row {ROWS + 2} has 5 field"):
        load(path)


def test_a_first_patient_with_words_for_numbers_is_no_row_of_units(saved):
    first = pd.DataFrame([["None", "ND", "yes"]], columns=BASE.columns)
    table = pd.concat([first, BASE.assign(died=BASE["died"].map({0: "no", 1: "yes"}))])
    assert len(load(saved(table)).y) == ROWS + 1


def test_quotes_make_no_word_missing_but_rs_bare_na(saved):
    salt = random.choice(["Na", "K", "Ca"], ROWS)
    path = saved(BASE.assign(salt=salt), quoting=csv.QUOTE_NONNUMERIC)
    assert load(path).frame["salt"].tolist() == salt.tolist()
    path.write_text(path.read_text().replace('"Na"', "NA"))
    assert load(path).account.missing["salt"] == (salt == "Na").sum()
    region = BASE.assign(region=np.char.upper(salt)).rename(columns={"age": "age, years"})
    assert load(saved(region)).account.missing["region"] == 0


def test_a_word_is_missing_only_where_the_file_shows_it(saved):
    region = random.choice(["EU", "NA", "ASIA"], ROWS)
    table = BASE.assign(region=region)
    gappy = table.assign(weight=BASE["weight"].mask(BASE.index == ROWS - 2))
    assert load(saved(gappy)).frame["region"].tolist() == region.tolist()
    assert load(saved(gappy, na_rep="NA")).account.missing["region"] == (region == "NA").sum()
