"""`write_report`: a result as a folder with a page, tables and figures."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from pdpe_r.data.features import by_name, check_names
from pdpe_r.errors import InputError
from pdpe_r.report.contents import Report, Source
from pdpe_r.report.document import Picture
from pdpe_r.report.folder import file_names, output_folder
from pdpe_r.report.latex import write_latex
from pdpe_r.report.page import render_page
from pdpe_r.report.tables import write_csv
from pdpe_r.report.word import write_word
from pdpe_r.results.explanation import Presented
from pdpe_r.results.names import names_of
from pdpe_r.results.stages import TwoStage
from pdpe_r.results.style import save_figure
from pdpe_r.runtime.provenance import Record

if TYPE_CHECKING:
    from pdpe_r.attribution.comparison import Comparison


def write_report(
    result: Presented | TwoStage,
    folder: str | PathLike[str],
    *,
    word: bool = False,
    latex: bool = False,
    figures: bool = False,
    rows: bool = False,
    overwrite: bool = False,
    title: str | None = None,
    labels: Mapping[Any, str] | None = None,
    units: Mapping[Any, str] | None = None,
    time_unit: str | None = None,
    source: Source | None = None,
    comparison: "Comparison | None" = None,
    verification: pd.DataFrame | None = None,
) -> Report:
    """Write report.html, and the result's tables as CSV files.

    Args:
        result: What `estimate`, `explain` or `two_stage` returned.
        folder: It appears only if everything could be written.
        word, latex: Also write the report as tables.docx, or as report.tex and tables.tex.
        figures: Also write each figure as PNG and PDF.
        rows: Plot and write each row's own effects. Nothing else shows a single row.
        overwrite: Replace the files of an earlier report, and no others.
        labels, units: Names to show for columns, and their units, such as `{"age": "years"}`.
        time_unit: That of the horizon or of person-time, such as `"days"`.
        source: The file and the command behind the result.
        comparison: What `compare` returned for the same model.
        verification: The table of a check in R.
    """
    if not isinstance(result, Presented | TwoStage):
        raise InputError(
            "write_report takes a result of estimate, explain or two_stage, not a "
            f"{type(result).__name__}."
        )
    result = _named(result, by_name(labels, "labels"), by_name(units, "units"), time_unit)
    page = Path(folder).expanduser() / "report.html"
    report = Report(result, page, title, rows, source, comparison, verification)
    names = file_names(word=word, latex=latex, rows=rows, comparison=comparison is not None)
    with output_folder(page.parent, names, overwrite=overwrite) as out:
        for stem, table in report.data.items():
            write_csv(table, out / f"{stem}.csv")
        document = report.document
        text = render_page("report.html", document=document)
        (out / page.name).write_text(text, encoding="utf-8", errors="replace")
        if word:
            write_word(document, out / "tables.docx")
        if latex:
            write_latex(document, out)
        for picture in document.blocks(Picture):
            kinds = ("png", "pdf") if figures else ("pdf",) if latex else ()
            save_figure(picture.figure, out / "figures" / picture.name, kinds)
    return report


def _named(result: Any, labels: dict, units: dict, time_unit: str | None) -> Any:
    """The result with these names in its record, where its wording and plots find them."""
    first = result.first if isinstance(result, TwoStage) else result
    own = names_of(first)
    roles = [first.record[role] for role in ("outcome", "by") if first.record[role] is not None]
    known = [*own.features, *roles, *first.excluded, *getattr(first.account, "left_out", ())]
    check_names(labels, known, "labels")
    check_names(units, known, "units")
    names = {"labels": {**own.labels, **labels}, "units": units, "time_unit": time_unit}

    def renamed(part: Any) -> Any:
        if part is None:
            return None
        record = Record({**part.record, **names})
        return replace(part, record=record, _overall=renamed(part._overall))

    if isinstance(result, TwoStage):
        return replace(result, first=renamed(first), second=renamed(result.second))
    return renamed(result)
