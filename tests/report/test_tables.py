import csv
import re

import docx
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pdpe_r.report import tables
from pdpe_r.report.document import Document, Listing
from pdpe_r.report.word import write_word
from pdpe_r.results.text import format_cell, format_p, printable

NAMES = st.text(st.sampled_from("=+-@\t\r\n\"',; aé1\\{}$%&#_^~<>[]*\x07"), min_size=1, max_size=8)


@given(NAMES, st.floats(allow_nan=False))
@example("a;=1+1", -1.5)
def test_csv_keeps_every_digit_and_starts_no_formula(tmp_path_factory, name, number):
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    tables.write_csv(pd.DataFrame({name: [name], "number": [number]}), path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        (heading, _), (cell, written) = csv.reader(file)
    assert float(written) == number
    assert heading == cell
    assert cell in (name, f"'{name}")
    assert not re.match(r"\s*[=@+-]", cell) or re.fullmatch(r"[+-]1+", cell)
    assert ";" not in name or path.read_text(encoding="utf-8-sig").startswith('"')


@given(NAMES)
def test_latex_leaves_no_special_character_active(name):
    row = tables.to_latex(pd.DataFrame({"name": [name]}), "Caption").splitlines()[-3]
    rest = re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[\[*]?\}", "", row.removesuffix(r" \\"))
    assert not set(rest) & set("\\{}$%&#_^~<>[*")


def test_word_and_the_terminal_show_markup_as_text(tmp_path, capsys):
    frame = pd.DataFrame({"[red]name": ["[/b]<w:p>\x1b[2J&"], "n": [1200]})
    write_word(Document("Title", "", {"Part": [Listing("Caption", frame)]}), tmp_path / "a.docx")
    cells = docx.Document(tmp_path / "a.docx").tables[0].rows[1].cells
    assert [cell.text for cell in cells] == ["[/b]<w:p> [2J&", "1,200"]
    tables.print_table(frame)
    assert printable(frame.iloc[0, 0]) in capsys.readouterr().out


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.012345, "0.0123"), (-0.0, "0"), (999.7, "1,000"), (123456.7, "123,457"), (None, "")],
)
def test_numbers_for_people(value, text):
    assert format_cell(value) == text


def test_small_p_values_are_never_zero():
    assert [format_p(p) for p in (1e-9, 0.0432)] == ["<0.001", "0.043"]
