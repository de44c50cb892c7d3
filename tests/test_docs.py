"""Every example in the manual runs. The blocks of one page run in order, in an empty folder."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
COMMAND = re.compile(r"\./run ((?:pdpe-r|Rscript) .*)")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(found[1], comments=True) for found in map(COMMAND.match, lines) if found]


def with_examples(find):
    return pytest.mark.parametrize("page", [p for p in PAGES if find(p)], ids=lambda p: p.stem)


def run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"
    return done.stdout


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Examples name files of the checkout by their paths from its root."""
    monkeypatch.setenv("PDPE_R_CHECKOUT", str(ROOT))
    for name in ("pdpe_r", "r_scripts"):
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


@pytest.mark.r
@with_examples(lambda page: blocks(page, "python"))
def test_python_examples(page, folder):
    (folder / "example.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    run([sys.executable, "example.py"], folder)


@pytest.mark.r
@with_examples(lambda page: blocks(page, "r"))
def test_r_examples(page, folder):
    (folder / "example.R").write_text("\n".join(blocks(page, "r")), "utf-8")
    run(["Rscript", "example.R"], folder)


@pytest.mark.r
@with_examples(lambda page: page != README and commands(page))
def test_commands(page, folder):
    for command in commands(page):
        run(command, folder)


@pytest.mark.r
def test_the_readmes_first_command_gives_its_verdicts_on_one_screen(folder):
    (command,) = commands(README)
    assert len(run(command, folder).splitlines()) <= 60
    verdicts = pd.read_csv(folder / "results/claims.csv")["verdict"].value_counts()
    holds, fails, undecided = verdicts[["holds", "fails", "undecided"]]
    stated = f"{holds} hold, {fails} narrowly fail, {undecided} needs"
    assert stated in README.read_text("utf-8")


@with_examples(lambda page: True)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
