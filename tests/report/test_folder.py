import json
import subprocess
import sys

import pytest

from pdpe_r.errors import InputError
from pdpe_r.report.folder import MANIFEST, output_folder


def write(target, files, overwrite=False):
    with output_folder(target, files, overwrite=overwrite) as folder:
        for name, text in files.items():
            (folder / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name[0] != "."}


def test_a_failed_run_leaves_no_folder_at_any_depth(tmp_path):
    with (
        pytest.raises(ZeroDivisionError),
        output_folder(tmp_path / "a/b", [], overwrite=False) as f,
    ):
        (f / "half.csv").write_text(str(1 / 0))
    assert not list(tmp_path.iterdir())


def test_overwriting_replaces_our_files_and_keeps_the_users(tmp_path):
    write(tmp_path / "out", {"a": "1", "stale": "1", "edited": "1"})
    (tmp_path / "out/notes").write_text("mine")
    (tmp_path / "out/edited").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        write(tmp_path / "out", {"a": "2"})
    write(tmp_path / "out", {"a": "2"}, overwrite=True)
    assert contents(tmp_path / "out") == {"a": "2", "notes": "mine", "edited": "mine"}


def test_a_file_of_the_users_is_never_replaced_though_it_has_our_name(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        write(tmp_path, {"report.html": "ours"}, overwrite=True)
    write(tmp_path, {"other": "ours"})
    assert contents(tmp_path) == {"report.html": "mine", "other": "ours"}


def test_of_two_runs_on_one_folder_the_later_is_refused(tmp_path):
    with (
        pytest.raises(InputError, match="earlier results"),
        output_folder(tmp_path / "out", ["a"], overwrite=False) as slow,
    ):
        (slow / "a").write_text("slow")
        write(tmp_path / "out", {"a": "quick"})
    assert contents(tmp_path / "out") == {"a": "quick"}


def test_a_manifest_reaches_no_file_outside_and_a_newer_one_is_refused(tmp_path):
    write(tmp_path / "out", {"a": "1"})
    (tmp_path / "outside").write_text("1")
    path = tmp_path / "out" / MANIFEST
    manifest = json.loads(path.read_text())
    manifest["files"]["../outside"] = manifest["files"]["a"]
    path.write_text(json.dumps(manifest))
    write(tmp_path / "out", {"a": "2"}, overwrite=True)
    assert (tmp_path / "outside").exists()
    path.write_text(json.dumps(manifest | {"version": 2}))
    with pytest.raises(InputError, match="newer"):
        write(tmp_path / "out", {"a": "3"}, overwrite=True)


def test_a_file_that_was_edited_since_is_never_replaced(tmp_path):
    write(tmp_path / "out", {"tables.docx": "ours", "a": "1"})
    (tmp_path / "out/tables.docx").write_text("mine")
    with pytest.raises(InputError, match=r"'tables\.docx'.*changed since"):
        write(tmp_path / "out", {"tables.docx": "newer", "a": "2"}, overwrite=True)
    assert contents(tmp_path / "out") == {"tables.docx": "mine", "a": "1"}


def test_the_next_run_clears_what_a_killed_one_left(tmp_path):
    script = """if True:
        import os, pathlib
        from pdpe_r.report.folder import output_folder
        with output_folder(pathlib.Path("out"), [], overwrite=False) as folder:
            (folder / "rows.csv").write_text("private")
            os.kill(os.getpid(), 9)"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False)
    assert list(tmp_path.rglob("rows.csv"))
    write(tmp_path / "other", {"a": "1"})
    assert [path.name for path in tmp_path.iterdir()] == ["other"]


def test_a_live_run_is_left_alone_and_may_write_a_report_inside(tmp_path):
    with output_folder(tmp_path / "out", ["a", "b"], overwrite=False) as folder:
        (folder / "a").write_text("1")
        write(tmp_path / "other", {"a": "2"})
        write(folder, {"b": "3"})
    assert contents(tmp_path / "out") == {"a": "1", "b": "3"}
