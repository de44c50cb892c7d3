import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from pdpe_r import InputError, Scenario, replicate
from pdpe_r.study.folder import open_folder

pytestmark = pytest.mark.usefixtures("no_figures")
STORED = Path(__file__).parent / "stored"
# The settings of stored/study_v1, which every later release must open as it is.
OPTIONS = {
    "study": "all",
    "quick": True,
    "scenarios": STORED / "small.toml",
    "replicates": 2,
    "engine": "native",
    "jobs": 1,
}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED / "study_v1", tmp_path / "study")


def assert_refused_and_untouched(folder, message, **options):
    def contents():
        return {file: file.read_bytes() for file in folder.rglob("*.*") if file.name != ".lock"}

    before = contents()
    with pytest.raises(InputError, match=message):
        replicate(folder, **OPTIONS | options)
    assert contents() == before


def test_a_version_1_folder_opens_with_nothing_to_compute(folder):
    expected = {file.stem: pd.read_csv(file) for file in (folder / "tables").iterdir()}
    result = replicate(folder, **OPTIONS)
    assert (result.record["computed"], result.record["resumed"]) == (0, 7)
    assert "Breast" in " ".join(section.title for section in result.sections)
    assert result.tables["diabetes_models"]["regression"].notna().all()
    assert expected.keys() == {"scores_small", "table_9"}
    for key, table in expected.items():
        found = pd.read_csv(folder / "tables" / f"{key}.csv")
        pd.testing.assert_frame_equal(found[table.columns], table, rtol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicates": 3}, "replicates 2, not 3"),
        ({"stepmax": 50}, "stepmax None, not 50"),
        ({"threshold": 0.01}, "threshold None, not 0.01"),
        ({"hidden": (3, 2)}, r"hidden None, not \[3, 2\]"),
        ({"study": "simulation"}, "study all, not simulation"),
        ({"scenarios": Scenario("small", {"X1": 1})}, "other scenarios"),
    ],
)
def test_other_settings_are_refused(folder, options, message):
    assert_refused_and_untouched(folder, message, **options)


@pytest.mark.parametrize("name", ["study.json", "replicates/diabetes_002.json"])
def test_a_newer_format_is_refused(folder, name):
    (folder / name).write_text(json.dumps({"version": 2}))
    assert_refused_and_untouched(folder, "format version 2.*Upgrade")


def test_damaged_or_missing_settings_are_refused(folder):
    (folder / "study.json").write_text('{"version": 1, "sett')
    assert_refused_and_untouched(folder, "study.json is damaged")
    (folder / "study.json").unlink()
    assert_refused_and_untouched(folder, "not a study's")


def test_someone_elses_folder_or_file_is_left_alone(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert_refused_and_untouched(tmp_path, "not a study's")
    assert_refused_and_untouched(tmp_path / "report.html", "is a file")
    assert [file.name for file in tmp_path.iterdir()] == ["report.html"]


def test_bad_options_make_no_folder(tmp_path):
    for options in ({"jobs": 0}, {"replicates": 0}, {"hidden": -1}, {"engine": "julia"}):
        with pytest.raises(InputError):
            replicate(tmp_path / "new", **OPTIONS | options)
    assert not (tmp_path / "new").exists()


def test_a_run_that_stored_nothing_leaves_the_folder_free(tmp_path):
    with pytest.raises(KeyboardInterrupt), open_folder(tmp_path, {"replicates": 500}):
        raise KeyboardInterrupt
    with open_folder(tmp_path, {"replicates": 5}):
        assert json.loads((tmp_path / "study.json").read_text())["settings"] == {"replicates": 5}


def test_half_written_files_of_a_killed_run_are_never_published(tmp_path):
    (tmp_path / ".partial" / "replicates").mkdir(parents=True)
    (tmp_path / ".partial" / "replicates" / "a.json").write_text('{"vers')
    with open_folder(tmp_path, {"replicates": 5}) as opened:
        opened.store("replicates/b", {"value": 0.1 + 0.2})
        assert (opened.load("replicates/a"), opened.load("replicates/b")) == (
            None,
            {"value": 0.1 + 0.2},
        )
        assert opened.damaged == []
