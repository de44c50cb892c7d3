"""One table, saved in every way, reads the same."""

import csv
import gzip
import subprocess

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdpe_r.errors import InputError
from pdpe_r.study.diabetes import load_diabetes
from tests.cli.samples import assert_same_data, clinic_table, load


def text(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def with_line(table, at, line):
    lines = text(table).splitlines()
    return "\n".join([*lines[:at], line, *lines[at:]])


def totals(table, label):
    sums = table.select_dtypes("number").sum()
    return ",".join([label, *(str(sums.get(name, "")) for name in table.columns[1:])])


RESAVINGS = {
    "plain": text,
    "semicolons": lambda t: text(t, sep=";"),
    "tabs": lambda t: text(t, sep="\t"),
    "bars": lambda t: text(t, sep="|"),
    "spaces": lambda t: text(t, sep=" ", na_rep="NA"),
    "decimal commas": lambda t: text(t, sep=";", decimal=","),
    "decimal commas and tabs": lambda t: text(t, sep="\t", decimal=","),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "all quoted": lambda t: text(t, quoting=csv.QUOTE_ALL),
    "padded quotes": lambda t: text(t, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "padded quotes in the header": lambda t: (
        ", ".join(map('"{}"'.format, t)) + "\n" + text(t, header=False)
    ),
    "padded cells": lambda t: text(t).replace(",", " , "),
    "windows lines": lambda t: text(t).replace("\n", "\r\n"),
    "mac lines": lambda t: text(t).replace("\n", "\r"),
    "titles": lambda t: 'Cohort A, second visit\n"Exported by",someone\n\n' + text(t),
    "titles and semicolons": lambda t: "Cohort A, 2024\n\n" + text(t, sep=";", decimal=","),
    "separator line": lambda t: "sep=;\n" + text(t, sep=";"),
    "blank rows": lambda t: with_line(t, 5, "\n   \n" + "," * (t.shape[1] - 1)) + "\n\n\n",
    "units": lambda t: with_line(t, 1, ",,years,kg/m2" + "," * (t.shape[1] - 4)),
    "totals": lambda t: text(t) + totals(t, "Total"),
    "unlabelled totals": lambda t: text(t) + totals(t, ""),
    "footnote": lambda t: text(t) + "\nSource: the registry\n",
    "trailing separators": lambda t: text(t).replace("\n", ",\n"),
    "trailing separators in rows": lambda t: text(t).replace("\n", ",\n").replace(",\n", "\n", 1),
    "row names": lambda t: t.to_csv(),
    "row names without a heading": lambda t: t.to_csv(index_label=False),
    **{
        f"missing as {word}": lambda t, word=word: text(t, na_rep=word)
        for word in ("NA", "n/a", "NaN", ".", "?", "-", "#N/A", "NULL", "Missing")
    },
}
ENCODINGS = ["utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252", "latin-1"]
BINARY = {
    "xlsx": lambda t, path: t.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": lambda t, path: t.to_parquet(path),
    "feather": lambda t, path: t.to_feather(path),
    "sav": pyreadstat.write_sav,
    "zsav": lambda t, path: pyreadstat.write_sav(t, path, compress=True),
    "dta": lambda t, path: t.fillna({"sex": ""}).to_stata(path, write_index=False, version=118),
    "xls": lambda t, path: path.write_text(text(t, sep="\t"), encoding="utf-8"),
    "csv.gz": lambda t, path: path.write_bytes(gzip.compress(text(t).encode())),
}


@pytest.fixture(scope="module", params=["clinic", "diabetes"])
def sample(request):
    if request.param == "clinic":
        return clinic_table(), {}
    table = load_diabetes().query("Insulin > 0 and BMI > 0 and Glucose > 0").head(120)
    table = table.rename(columns={"Outcome": "died"}).reset_index(drop=True)
    return table, {"features": list(table.columns[:-1])}


@pytest.mark.parametrize("way", RESAVINGS)
def test_text_resaved(sample, way, tmp_path):
    table, expected = sample
    (tmp_path / "a.csv").write_bytes(RESAVINGS[way](table).encode())
    assert_same_data(load(tmp_path / "a.csv"), table, **expected)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encodings(sample, encoding, tmp_path):
    table, expected = sample
    (tmp_path / "a.txt").write_bytes(text(table, sep="\t").encode(encoding))
    assert_same_data(load(tmp_path / "a.txt"), table, **expected)


@pytest.mark.parametrize("suffix", BINARY)
def test_binary_formats(sample, suffix, tmp_path):
    table, expected = sample
    BINARY[suffix](table, tmp_path / f"a.{suffix}")
    assert_same_data(load(tmp_path / f"a.{suffix}"), table, **expected)


@pytest.mark.parametrize(
    "word", ["£10–20", "Łódź", "Raë Dönü-Boçbünô", "桂玻加酪", "µmol/L °C", "décédé"]
)
def test_utf8_is_never_taken_for_a_code_page(clinic, word, tmp_path):
    clinic["région"] = clinic["région"].replace("Zürich", word)
    (tmp_path / "a.csv").write_bytes(text(clinic).encode())
    assert_same_data(load(tmp_path / "a.csv"), clinic)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Århus", "Tromsø", "Malmö"]),
        ("cp1252", ["été", "œdème", "€ élevé"]),
        ("cp1252", ["Ísafjörður", "Þór", "Città"]),
        ("cp1251", ["Москва", "Новосибирск", "Екатеринбург"]),
        ("cp932", ["とうきょう", "大阪", "京都"]),
    ],
)
def test_windows_text_keeps_its_letters(clinic, encoding, words, tmp_path):
    clinic["région"] = np.resize(words, len(clinic))
    clinic = clinic.rename(columns={"région": "town"})
    (tmp_path / "a.csv").write_bytes(text(clinic).encode(encoding))
    assert_same_data(load(tmp_path / "a.csv"), clinic, list(clinic.columns[2:-1]))


def test_a_named_encoding_is_used_and_a_guessed_one_is_stated(clinic, tmp_path):
    clinic["région"] = clinic["région"].map(
        {"Genève": "Łódź", "Zürich": "Plzeň", "São Paulo": "Győr"}
    )
    (tmp_path / "a.csv").write_bytes(text(clinic).encode("cp1250"))
    assert_same_data(load(tmp_path / "a.csv", "--encoding", "windows-1250"), clinic)
    assert "--encoding" in " ".join(load(tmp_path / "a.csv").account.notes)


@given(
    st.lists(st.integers(-(10**8), 10**8), min_size=25, max_size=40, unique=True),
    st.sampled_from([(",", ".", ","), (";", ",", "."), (";", ",", " "), ("\t", ".", "'")]),
)
def test_any_numbers_survive_any_notation(tmp_path_factory, cents, notation):
    separator, decimal, thousands = notation
    marks = str.maketrans(",.", thousands + decimal)
    written = [f"{amount / 100:,.2f}".translate(marks) for amount in cents]
    table = pd.DataFrame({"cost": written, "n": np.arange(len(cents)) % 9})
    table["died"] = table["n"] % 2
    path = tmp_path_factory.mktemp("numbers") / "a.csv"
    path.write_text(text(table, sep=separator))
    assert load(path, "--kind", "cost=continuous").frame["cost"].tolist() == [
        c / 100 for c in cents
    ]


def test_a_mark_that_could_be_either_is_asked_about(clinic, tmp_path):
    clinic = clinic.drop(columns="bmi")
    clinic["income"] = clinic["income"].map("{:,}".format).str.replace(",", ".")
    (tmp_path / "a.csv").write_text(text(clinic, sep=";"), encoding="utf-8")
    with pytest.raises(InputError, match=r"'income'.*--decimal"):
        load(tmp_path / "a.csv")
    assert load(tmp_path / "a.csv", "--decimal", ",").frame["income"].min() >= 900


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda t: with_line(t, 7, "P1,2020-01-01,50,27,5,1000,male,Bern,1"), "Row 8 has 9 field"),
        (lambda t: text(t)[:-12], "Row 151 has"),
        (lambda t: text(t).replace("bmi", "age"), "More than one column is named 'age'"),
        (lambda t: text(t.head(0)), "no rows"),
        (lambda t: text(t.select_dtypes("number"), header=False), "no header"),
        (lambda t: "", "empty"),
        (lambda t: text(t.assign(z="a")).replace(",a\n", ',"a\n', 2), "Row 2 opens a quote"),
    ],
)
def test_damaged_text_is_refused_with_its_cause(clinic, damage, message, tmp_path):
    (tmp_path / "a.csv").write_bytes(damage(clinic).encode())
    with pytest.raises(InputError, match=message):
        load(tmp_path / "a.csv")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav", "dta", "sas7bdat", "rds"])
def test_a_file_that_is_not_what_its_name_says(suffix, tmp_path):
    (tmp_path / f"a.{suffix}").write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=f"a.{suffix} is damaged"):
        load(tmp_path / f"a.{suffix}")


def test_a_column_of_lists_is_skipped(clinic, tmp_path):
    clinic.assign(tags=[["a", "b"]] * 150).to_parquet(tmp_path / "a.parquet")
    sample = load(tmp_path / "a.parquet")
    assert_same_data(sample, clinic)
    assert "'tags'" in sample.account.notes[0]


def test_the_sheet_with_the_target_is_read_and_two_need_a_choice(clinic, tmp_path):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["died is 1 for a death"]}).to_excel(book, sheet_name="About")
        clinic.to_excel(book, sheet_name="2023", index=False)
    assert_same_data(load(path), clinic)
    with pd.ExcelWriter(path, mode="a") as book:
        clinic.head(60).to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(InputError, match=r"'2023', '2024'.*--sheet"):
        load(path)
    assert_same_data(load(path, "--sheet", "2024"), clinic.head(60))


def test_a_header_in_two_rows_is_joined(clinic, tmp_path):
    body = text(clinic[["age", "bmi", "income", "died"]], header=False)
    (tmp_path / "a.csv").write_text("age,body,,died\n,mass,income,\n" + body)
    assert list(load(tmp_path / "a.csv").frame) == ["age", "body mass", "body income"]


@pytest.mark.parametrize(
    "labels",
    [
        {"mean": "Mean", "std": "Std. dev.", "min": "Min", "max": "Max"},
        {"mean": ""},
        {"mean": "All"},
    ],
)
def test_summaries_below_the_table_are_no_rows(clinic, tmp_path, labels):
    table = clinic[["patient_id", "age", "bmi", "income", "died"]]
    summaries = table.iloc[:, 1:].agg(list(labels)).round(2).rename(labels)
    (tmp_path / "a.csv").write_text(text(table) + summaries.to_csv(header=False))
    assert_same_data(load(tmp_path / "a.csv"), table, ["age", "bmi", "income"])


def test_subtotals_among_the_rows_are_no_rows(clinic, tmp_path):
    table = clinic[["patient_id", "age", "income"]]
    lines = with_line(table, 51, totals(table[:50], "Subtotal")) + "\n"
    (tmp_path / "a.csv").write_text(lines + totals(table[50:], "Subtotal"))
    assert_same_data(load(tmp_path / "a.csv", target="income"), table, ["age"], "income")


def test_a_last_patient_with_the_initials_sd_is_a_row(clinic, tmp_path):
    clinic.loc[149, "patient_id"] = "SD"
    clinic.to_csv(tmp_path / "a.csv", index=False)
    assert_same_data(load(tmp_path / "a.csv"), clinic)


def test_a_category_called_total_is_no_totals_row(clinic, tmp_path):
    clinic.insert(0, "surgery", ["partial", "total"] * 75)
    clinic.to_csv(tmp_path / "a.csv", index=False)
    assert load(tmp_path / "a.csv").account.rows == 150


@pytest.fixture(scope="module")
def saved_by_r(tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("r")
    clinic_table().rename(columns={"région": "region"}).to_csv(folder / "a.csv", index=False)
    subprocess.run(["Rscript", request.path.with_name("save_labelled.R")], cwd=folder, check=True)
    return folder


@pytest.mark.r
@pytest.mark.parametrize("name", ["labelled.sav", "labelled.dta", "labelled.rds"])
def test_value_labels_name_the_levels_and_declared_gaps_are_missing(saved_by_r, clinic, name):
    sample = load(saved_by_r / name)
    clinic = clinic.rename(columns={"région": "region"})
    clinic["died"] = clinic["died"].map({0: "alive", 1: "dead"})
    assert_same_data(sample, clinic, ["age", "bmi", "income", "sex", "region"])
    assert sample.family.positive == "dead"
    assert list(sample.frame["region"].cat.categories) == ["Zürich", "Genève", "São Paulo"]
    assert sample.account.labels["sex"] == "Sex at birth"
    assert "date" in sample.account.left_out["visit"]
    assert load(saved_by_r / name, "--positive", "0").family.positive == "alive"


@pytest.mark.r
@pytest.mark.parametrize(
    "name",
    [
        "factors.rds",
        "labelled_text.rds",
        "beside_model.RData",
        "plain.RData",
        "plain.xpt",
        "plain.sas7bdat",
    ],
)
def test_tables_saved_by_r(saved_by_r, clinic, name):
    sample = load(saved_by_r / name)
    features = ["age", "bmi", "income", "sex", "region"]
    assert_same_data(sample, clinic.rename(columns={"région": "region"}), features)
    assert "date" in sample.account.left_out["visit"]


@pytest.mark.r
@pytest.mark.parametrize(
    ("name", "cause"),
    [("model.rds", "--model"), ("beside_glm.RData", "saveRDS"), ("repeated.rds", "named 'age'")],
)
def test_what_r_saved_is_refused_with_its_cause(saved_by_r, name, cause):
    with pytest.raises(InputError, match=cause):
        load(saved_by_r / name)
