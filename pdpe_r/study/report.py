"""A finished study as files: the page, the claims, the tables and the figures."""

from base64 import b64encode
from collections import Counter
from pathlib import Path

from pdpe_r.report.page import render_page
from pdpe_r.report.tables import to_latex, write_csv
from pdpe_r.results.style import figure_bytes
from pdpe_r.runtime.parallel import run_tasks
from pdpe_r.study import report_text as study_text
from pdpe_r.study.findings import Chart, Table
from pdpe_r.study.protocol import PAPER
from pdpe_r.study.report_figures import draw
from pdpe_r.study.result import Replication


def write_report(result: Replication, folder: Path, jobs: int | None) -> None:
    for name in ("tables", "figures"):
        (folder / name).mkdir()
    write_csv(result.claims, folder / "claims.csv")
    for table in result.exhibits:
        if isinstance(table, Table):
            latex = to_latex(study_text.readable(table.frame), table.title)
            (folder / "tables" / f"{table.key}.tex").write_text(latex, "utf-8")
            write_csv(table.frame, folder / "tables" / f"{table.key}.csv")

    keys, images = list(result.charts), {}
    for position, files in run_tasks(_render, result.charts.values(), jobs=jobs):
        images[keys[position]] = b64encode(files.pop("svg")).decode()
        for kind, content in files.items():
            (folder / "figures" / f"{keys[position]}.{kind}").write_bytes(content)

    page = render_page(
        "study.html",
        result=result,
        paper=PAPER,
        images=images,
        verdicts=Counter(result.claims["verdict"]),
        text=study_text,
    )
    (folder / "report.html").write_text(page, "utf-8")


def _render(chart: Chart) -> dict[str, bytes]:
    figure = draw(chart)
    files = {"png": figure_bytes(figure, "png")}
    # The layout is settled now, and working it out again would cost as much as drawing.
    figure.set_layout_engine("none")
    return files | {kind: figure_bytes(figure, kind) for kind in ("pdf", "svg")}
