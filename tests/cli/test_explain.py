"""`pdpe-r explain` from end to end."""

import errno
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from base64 import b64decode
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import docx
import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import pdpe_r
from pdpe_r.cli import main
from pdpe_r.report import writing

HOSTILE = ["a b", "1st", "if", "é", 'x); stop("no"); (', "<b>x</b>", "=1+1", "$x_1$"]
SCRIPT = "<script>document.title='run'</script>"
QUICK = ("--jobs", 1)


def files_here():
    return [path.name for path in Path().iterdir()]


@pytest.fixture
def explain(pdpe_r_command, clinic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clinic.to_csv("clinic.csv", index=False)
    return lambda *more: pdpe_r_command(
        "explain", "clinic.csv", "--target", "died", "--out", "out", *QUICK, *more
    )


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """Every output, for a table with hostile names and one true interaction."""
    folder = tmp_path_factory.mktemp("hostile")
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(500, 8)).round(2), columns=HOSTILE)
    table["@group"] = random.choice([SCRIPT, "=cmd|x", r"\input{x}"], 500)
    risk = 2 * table["<b>x</b>"] * table["$x_1$"] + table["=1+1"] + random.logistic(size=500)
    table["<i>y"] = (risk > 0).astype(int)
    table.to_csv(folder / "<u>.csv", index=False)
    words = ["explain", folder / "<u>.csv", "--target", "<i>y", "--out", folder / "out", *QUICK]
    words += ["--by", "@group", "--step", "=1+1=2", "--word", "--latex", "--rows"]
    with pytest.raises(SystemExit, match="0"):
        main(list(map(str, words)))
    return folder / "out"


def test_the_command_gives_the_librarys_numbers_in_plain_words(explain, clinic, tmp_path):
    status, printed, _ = explain("--step", "age=10 years", "--reference", "région=Zürich")
    options = {"steps": {"age": 10}, "reference": {"région": "Zürich"}, "jobs": 1}
    expected = pdpe_r.estimate(clinic.drop(columns="died"), clinic["died"], **options).effects
    assert status == 0
    compared = ["feature", "estimate", "conf_low", "conf_high", "p_value"]
    pd.testing.assert_frame_equal(pd.read_csv("out/effects.csv")[compared], expected[compared])
    estimate, low = 100 * expected.loc[0, ["estimate", "conf_low"]]
    sentence = f"age, +10 years: {estimate:+.1f} percentage points (95% CI {low:+.1f}"
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert sentence in printed
    assert sentence in re.sub("<.*?>", "", page)
    assert "Logistic regression" in page
    # No single row shows unless it is asked for.
    assert "P0001" not in page
    assert "for one row" not in page
    assert not (tmp_path / "out/row_effects.csv").exists()


def test_the_printed_command_and_the_saved_network_reproduce_the_results(explain, pdpe_r_command):
    options = ("--pair", "age", "sex", "--exclude", "income", "--seed", 4, "--json")
    options += ("--complete-rows",)
    first = json.loads(explain(*options)[1])
    assert first["version"] == 1
    assert [pair["feature_2"] for pair in first["interactions"]] == ["sex"]
    again = pdpe_r_command(*shlex.split(first["command"])[1:], "--overwrite", "--json", *QUICK)
    assert json.loads(again[1])["effects"] == first["effects"]
    saved = json.loads(explain(*options, "--model", "out/network.json", "--overwrite")[1])
    assert pd.DataFrame(saved["effects"])["estimate"].tolist() == pytest.approx(
        [row["model_estimate"] for row in first["effects"]]
    )
    assert Path("out/network.json").exists()


def test_a_continuous_target_with_weights_and_clusters(explain, clinic):
    clinic.assign(ward=np.arange(150) // 3).to_csv("clinic.csv", index=False)
    options = ("--target", "bmi", "--weights", "income", "--cluster", "ward", "--json")
    record = json.loads(explain(*options)[1])["record"]
    assert (record["binary_outcome"], record["weighted"], record["clusters"]) == (False, True, 50)


def test_a_pipeline_is_explained_as_it_is(explain, clinic):
    used = clinic.dropna()
    columns = make_column_transformer(
        (OneHotEncoder(), ["sex"]), (StandardScaler(), ["age", "bmi"])
    )
    X = used[["age", "bmi", "sex"]]
    model = make_pipeline(columns, LogisticRegression()).fit(X, used["died"])
    joblib.dump(model, "model.joblib")
    assert explain("--model", "model.joblib", "--refits", 3)[0] == 0
    effects = pd.read_csv("out/effects.csv")
    assert effects["estimate"].tolist() == pytest.approx(
        pdpe_r.explain(model, X).effects["estimate"]
    )
    assert effects["conf_low"].notna().all()


def test_names_and_dates_that_a_model_takes_stay_out_of_the_report(explain, clinic):
    columns = make_column_transformer((StandardScaler(), ["age"]))
    clinic = clinic.assign(name=clinic["patient_id"][:15].tolist() * 10)
    clinic.to_csv("clinic.csv", index=False)
    X = clinic[["patient_id", "name", "visit", "age"]]
    joblib.dump(make_pipeline(columns, LogisticRegression()).fit(X, clinic["died"]), "m.joblib")
    status, printed, _ = explain("--model", "m.joblib")
    shown = printed + Path("out/report.html").read_text(encoding="utf-8")
    assert status == 0
    assert not re.search(r"P0\d{3}\b|202[012]-\d\d-\d\d", re.sub(r"base64,.*?\"", "", shown))


def test_a_model_that_accepts_gaps_gets_them(explain, clinic):
    model = HistGradientBoostingClassifier(max_iter=5).fit(clinic[["age", "bmi"]], clinic["died"])
    joblib.dump(model, "model.pkl")
    result = json.loads(explain("--model", "model.pkl", "--json", "--refits", 0)[1])
    assert result["record"]["rows"] == 150
    cautions = " ".join(result["cautions"])
    assert "only the 147 complete rows" in cautions
    assert "refits=" not in cautions


def test_a_model_that_cannot_be_refitted_says_so(explain, clinic):
    import statsmodels.formula.api as smf

    joblib.dump(smf.logit("died ~ age + income", clinic).fit(disp=0).predict, "model.pkl")
    status, printed, _ = explain("--model", "model.pkl")
    assert status == 0
    assert "cannot be refitted" in printed
    assert pd.read_csv("out/effects.csv")["conf_low"].isna().all()


def test_an_unknown_model_file_is_never_unpickled(explain):
    status, _, errors = explain("--model", "clinic.csv")
    assert (status, "--model takes" in errors) == (1, True)


@pytest.mark.r
def test_an_r_model(explain):
    script = """
    d <- read.csv("clinic.csv", na.strings = "")
    m <- glm(died ~ age + sex, binomial, d)
    saveRDS(m, "m.rds")
    cat(mean(predict(m, transform(m$model, age = age + 10), type = "response") - fitted(m)))
    """
    in_r = subprocess.run(["Rscript", "-e", script], capture_output=True, check=True).stdout
    result = json.loads(explain("--model", "m.rds", "--step", "age=10", "--refits", 3, "--json")[1])
    assert [row["feature"] for row in result["effects"]] == ["age", "sex"]
    assert result["effects"][0]["estimate"] == pytest.approx(float(in_r), rel=1e-6)
    assert result["effects"][0]["conf_low"] is not None


@pytest.mark.r
def test_verifying_in_r_and_comparing_methods(explain):
    status, printed, _ = explain(
        "--verify-r",
        "--compare",
        "--no-pairs",
        "--json",
        "--weights",
        "income",
        "--learner",
        "networks",
        "--complete-rows",
    )
    result = json.loads(printed)
    assert status == 0
    assert {check["agrees"] for check in result["verification"]} == {True}
    assert {"pdpe", "shap", "permutation"} <= result["comparison"][0].keys()
    assert "comparison is unweighted" in Path("out/report.html").read_text(encoding="utf-8")
    alone = subprocess.run(["Rscript", "out/verify.R"], capture_output=True, check=True, text=True)
    assert float(alone.stdout.split()[-1]) < 1e-9


def test_earlier_results_stay_unless_asked(explain, tmp_path):
    assert explain("--figures", "--no-pairs")[0] == 0
    before = (tmp_path / "out/effects.csv").read_bytes()
    status, _, errors = explain("--seed", 1)
    assert (status, "--overwrite" in errors) == (1, True)
    assert explain("--overwrite", "--exclude", "nope")[0] == 1
    assert (tmp_path / "out/effects.csv").read_bytes() == before
    assert (tmp_path / "out/figures/effects.png").read_bytes().startswith(b"\x89PNG")


def test_a_full_disk_leaves_nothing(explain, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(writing, "render_page", fail)
    status, _, errors = explain("--no-pairs")
    assert (status, errors.count("\n")) == (1, 1)
    assert "No space left" in errors
    assert files_here() == ["clinic.csv"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_run_leaves_nothing(explain, stop):
    words = ["explain", "clinic.csv", "--target", "died", "--out", "out", "--refits", "10000"]
    program = [sys.executable, "-c", "from pdpe_r.cli import main; main()"]
    with subprocess.Popen([*program, *words, "--jobs", "1"], stderr=subprocess.PIPE) as process:
        while len(files_here()) == 1 and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(stop)
        errors = process.communicate()[1]
    assert process.returncode == 128 + stop
    assert len(errors.strip().splitlines()) == 1
    assert files_here() == ["clinic.csv"]


def test_the_interaction_is_reported_with_stage_two(hostile):
    page = unescape((hostile / "report.html").read_text(encoding="utf-8"))
    assert (
        "<b>x</b> and $x_1$ interact in the data, on the log-odds scale (adjusted p < 0.001)"
        in page
    )
    assert "<b>x</b>:$x_1$" in pd.read_csv(hostile / "stage_two.csv")["feature"].tolist()


def test_hostile_names_stay_text_in_the_page_and_its_plots(hostile):
    page = (hostile / "report.html").read_text(encoding="utf-8")
    assert not any(markup in page for markup in ("<b>x", "<script", "<i>y", "<u>"))
    images = re.findall(r"base64,(.*?)\"", page)
    assert len(images) == 5
    for number, image in enumerate(images):
        drawing = ElementTree.fromstring(b64decode(image))
        words = " ".join(drawing.itertext())
        # The plots of subgroups and of calibration name only some columns.
        assert all(name in words for name in (["<i>y"] if number in (2, 4) else HOSTILE))
        assert not any(element.tag.endswith(("}script", "}b")) for element in drawing.iter())


def test_hostile_names_stay_text_in_csv_word_and_latex(hostile):
    for path in hostile.glob("*.csv"):
        cells = pd.read_csv(path, header=None, dtype=str).fillna("").to_numpy().ravel()
        assert not [cell for cell in cells if re.match(r"[=@]|\+.* ", cell)], path.name
    tables = docx.Document(hostile / "tables.docx").tables
    assert set(HOSTILE) <= {row.cells[0].text.partition(",")[0] for row in tables[0].rows}
    latex = (hostile / "tables.tex").read_text(encoding="utf-8")
    assert r"\$x\_1\$" in latex
    assert r"\input" not in latex


@pytest.mark.browser
def test_the_page_in_chromium(hostile, tmp_path):
    # A page of the test's own measures the report, which may run no script itself.
    probe = tmp_path / "probe.html"
    probe.write_text(
        f"""<iframe src="{(hostile / "report.html").as_uri()}" width="800"></iframe><script>
        onload = () => {{
          const page = frames[0].document, all = name => [...page.querySelectorAll(name)];
          document.body.textContent = JSON.stringify({{
            title: page.title, text: page.body.innerText, scripts: all("script, u").length,
            widths: all("img").map(image => image.naturalWidth),
            overflow: page.documentElement.scrollWidth > page.documentElement.clientWidth,
            dead: all("a").filter(link => !page.querySelector(link.hash)).length,
            fetched: frames[0].performance.getEntriesByType("resource").length}});
        }}</script>"""
    )
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--dump-dom"]
    flags += ["--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    shown = subprocess.run(["chromium", *flags, probe.as_uri()], capture_output=True, timeout=120)
    seen = json.loads(unescape(re.search("<body>(.*)</body>", shown.stdout.decode(), re.S)[1]))
    assert seen["title"] == "What predicts <i>y"
    assert all(name in seen["text"] for name in [*HOSTILE, SCRIPT])
    assert len(seen["widths"]) == 5
    assert min(seen["widths"]) > 400
    assert (seen["scripts"], seen["overflow"], seen["dead"], seen["fetched"]) == (0, False, 0, 0)
