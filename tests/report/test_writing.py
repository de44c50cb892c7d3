"""`write_report`, as a reader meets it."""

import json
import re
from base64 import b64decode
from html import unescape

import docx
import numpy as np
import pandas as pd
import pytest

import pdpe_r
from pdpe_r.report.document import Listing, Picture
from pdpe_r.report.findings import findings
from pdpe_r.report.tables import as_cells, latex_text

LABELS = {"arm": "Study drug", "died": "Death", "sex": "Sex at birth", "age": "Age at entry"}


def patients(n=500):
    random = np.random.default_rng(5)
    X = pd.DataFrame({"age": random.normal(60, 10, n), "arm": random.choice(["no", "yes"], n)})
    X["sex"] = random.choice(["female", "male"], n)
    index = 0.05 * (X["age"] - 60) - 1.5 * (X["arm"] == "yes") * (X["sex"] == "male")
    return X, index, random


def text_of(report):
    page = re.sub(r"<style>.*</style>", "", report.path.read_text(encoding="utf-8"), flags=re.S)
    drawings = (b64decode(image).decode() for image in re.findall(r'base64,(.*?)"', page))
    return unescape(re.sub(r"<.*?>", "", " ".join([page, *drawings]), flags=re.S))


def listing(report, caption):
    (found,) = (each for each in report.document.blocks(Listing) if caption in each.caption)
    return found.frame.set_index(found.frame.columns[0]), " ".join(found.notes)


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    X, index, random = patients()
    y = (index + random.logistic(size=len(X)) > 0).astype(int).rename("died")
    result = pdpe_r.estimate(X, y, focus="arm", by="sex", curves="age", labels=LABELS)
    folder = tmp_path_factory.mktemp("trial") / "report"
    return X, y, pdpe_r.write_report(result, folder, word=True, latex=True, units={"age": "years"})


def test_the_focus_leads_with_its_risks_and_its_subgroups(trial):
    report = trial[2]
    effect, first_screen = report.result.overall.effects.iloc[0], report.as_text()
    assert report.document.title == "Study drug and Death"
    for part in (
        f"Study drug, yes vs no: −{-100 * effect['estimate']:.1f} percentage points (95% CI",
        f"Adjusted risk {effect['mean_after']:.1%} against {effect['mean_before']:.1%}",
        f"risk ratio {effect['ratio']:.2f} ({effect['ratio_low']:.2f} to",
        "By Sex at birth (p ",
    ):
        assert part in first_screen
        assert part in text_of(report)
    assert "Age at entry," not in first_screen
    assert "on the log-odds scale and the contrast on the probability scale" in text_of(report)


def test_the_tables_count_the_users_rows(trial):
    X, y, report = trial
    sample, _ = listing(report, "The sample")
    age = X["age"][y == 1]
    line = sample.loc["Age at entry (years), mean (SD)", "Death: yes"]
    assert line == f"{age.mean():.1f} ({age.std():.1f})"
    men = y[X["sex"] == "male"].groupby(X["arm"]).agg(["sum", "size"])
    expected = " vs ".join("{}/{}".format(*men.loc[arm]) for arm in ("yes", "no"))
    assert listing(report, "by Sex at birth")[0].loc["male", "Events/rows"] == expected
    crude = 100 * y.groupby(X["arm"]).mean().diff()["yes"]
    assert listing(report, "points), with")[0]["Crude"].iloc[0].startswith(f"−{-crude:.1f} (")
    saved = pd.read_csv(report.path.with_name("differences.csv"))
    assert saved["p_any"].tolist() == pytest.approx(report.result.differences["p_any"].tolist())
    assert set(pd.read_csv(report.path.with_name("curves.csv"))["group"]) > {"male", "female"}


def test_word_and_latex_hold_everything_that_the_page_does(trial):
    report, folder = trial[2], trial[2].path.parent
    word, latex = docx.Document(folder / "tables.docx"), (folder / "report.tex").read_text("utf-8")
    paragraphs = [paragraph.text for paragraph in word.paragraphs]
    tables = list(report.document.blocks(Listing))
    for table, in_word in zip(tables, word.tables, strict=True):
        cells = {cell for row in as_cells(table.frame).rows for cell in row if cell}
        assert cells <= {cell.text for row in in_word.rows for cell in row.cells}
        assert set(table.notes) <= set(paragraphs)
        assert all(latex_text(text) in latex for text in (*cells, *table.notes))
    pictures = [picture.name for picture in report.document.blocks(Picture)]
    assert pictures == ["subgroups", "curves", "calibration"]
    assert len(word.inline_shapes) == len(pictures)
    assert all((folder / name).exists() for name in re.findall(r"figures/\w+\.pdf", latex))
    assert (folder / "tables.tex").read_text("utf-8").count(r"\begin{longtable}") == len(tables)
    assert all(text in paragraphs and latex_text(text) in latex for text in report.methods)


def test_an_earlier_report_and_wrong_arguments_are_refused(trial, tmp_path):
    report = trial[2]
    with pytest.raises(pdpe_r.InputError, match="earlier results"):
        pdpe_r.write_report(report.result, report.path.parent)
    with pytest.raises(pdpe_r.InputError, match="'agee'"):
        pdpe_r.write_report(report.result, tmp_path / "out", units={"agee": "years"})
    with pytest.raises(pdpe_r.InputError, match="not a DataFrame"):
        pdpe_r.write_report(report.result.effects, tmp_path / "out")
    with pytest.raises(pdpe_r.InputError, match="each row were not kept"):
        pdpe_r.write_report(report.result, tmp_path / "out", rows=True)
    assert not list(tmp_path.iterdir())


def test_the_horizon_the_weights_and_the_imputing_are_stated(tmp_path):
    X, index, random = patients()
    ends = [random.exponential(6, 500), random.exponential(4 * np.exp(-index))]
    status = pd.Series(np.argmin(ends, axis=0), name="died")
    X.loc[:49, "age"] = np.nan
    design = {"time": np.min(ends, axis=0), "horizon": 3, "weights": random.uniform(1, 3, 500)}
    result = pdpe_r.estimate(X, status, **design, imputations=2, pairs=None)
    report = pdpe_r.write_report(result, tmp_path / "out", time_unit="years", labels=LABELS)
    assert "risk of Death by 3 years" in report.as_text()
    for words in ("horizon of 3 years", "Sampling weights", "imputed them 2 times"):
        assert words in report.methods[0]
    sample, notes = listing(report, "The sample")
    assert list(sample.columns) == ["All", "Event", "Event-free", "Censored earlier"]
    assert sample.loc["Missing", "All"].startswith("50 (")
    assert "weighted" in notes
    assert "allows for censoring" in listing(report, "Crude and adjusted")[1]


def test_rates_are_per_a_round_amount_of_person_time(tmp_path):
    X, index, random = patients()
    days = random.uniform(100, 900, 500)
    y = pd.Series(random.poisson(days * np.exp(index) / 300), name="visits")
    result = pdpe_r.estimate(X, y, time=days, family="count", focus="arm")
    report = pdpe_r.write_report(result, tmp_path / "out", time_unit="days")
    table, _ = listing(report, "Crude and adjusted rate of visits per 1,000 person-days")
    assert float(table["Crude rate"].iloc[0]) == pytest.approx(1000 * y.sum() / days.sum(), 0.01)
    assert "on the log scale and the contrast on the scale of rates" in text_of(report)


def test_a_withheld_interval_has_its_reason_and_no_few_rows_show_their_values(tmp_path):
    X, index, random = patients()
    X["arm"] = np.where(X["age"] > 62, "yes", "no")
    y = (index + random.normal(size=500)).rename("score")
    y[0], X.loc[1, "age"] = 7.654, 97.654
    by = pd.Series([3] + [1, 2] * 249 + [1], name="area")
    result = pdpe_r.estimate(X, y, by=by, pairs=None, curves="age")
    report = pdpe_r.write_report(result, tmp_path / "out")
    reason = result.overall.effects.set_index("feature")["withheld"]["arm"]
    table, notes = listing(report, "Change in score, with")
    assert reason
    assert f"{table.loc['arm, yes vs no', 'Corrected'][-1]} No interval: {reason}." in notes
    assert reason in report.as_text()
    subgroups, notes = listing(report, "by area")
    assert {"area = 1", "area = 2", "area = 3"} - set(subgroups.index) == {"area = 3"}
    assert "Not shown: 1 subgroup of fewer than 5 rows." in notes
    assert not re.search(r"7\.6[5]|7\.7\b", text_of(report))


def test_a_model_is_described_as_a_model(tmp_path):
    result = pdpe_r.explain(lambda rows: rows["age"] ** 2, patients()[0], pairs=None)
    report = pdpe_r.write_report(result, tmp_path / "out", rows=True)
    assert "describe the model, not the data" in text_of(report)
    assert "Corrected" not in text_of(report)
    assert len(json.loads(report.as_json())["row_effects"]) == 500
    assert report.path.with_name("interactions.csv").exists()


def test_noise_makes_no_finding_and_no_caution():
    random = np.random.default_rng(1)
    X = pd.DataFrame(random.normal(size=(400, 60))).add_prefix("x")
    result = pdpe_r.estimate(X, X["x0"] + random.normal(size=400), pairs=None, alpha=0.2)
    assert (result.effects["p_value"][1:] < 0.2).any()
    assert [b.move.split(",")[0] for b in findings(result) if b.kind == "finding"] == ["x0"]

    def wobbly(rows):
        return 0.3 * np.sin(3 * rows).sum(axis=1)

    def notes(model):
        return " ".join(pdpe_r.explain(model, X, pairs=None).notes)

    assert "cancel" not in notes(wobbly)
    assert "cancel in the mean for 'x1'," in notes(lambda r: wobbly(r) + (r["x1"] - 0.5) ** 2)


def test_the_summary_and_the_methods_describe_the_same_tests_and_moves(trial):
    result = trial[2].result
    assert "of 2 tested pairs" in result.summary()
    assert "The 2 p-values were adjusted" in result.methods()
    own, _, in_pairs = result.methods().partition("In pairs, other")
    assert ("standard deviation" in own, "standard deviation" in in_pairs) == (False, True)
