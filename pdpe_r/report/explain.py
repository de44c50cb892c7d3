"""The outputs of `pdpe-r explain`: the page, the tables, the terminal's summary and JSON."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from pdpe_r.data.account import Account
from pdpe_r.data.labels import printable
from pdpe_r.report import explain_findings as findings
from pdpe_r.report import tables
from pdpe_r.report.page import render_page
from pdpe_r.results import plots
from pdpe_r.results.stages import TwoStage
from pdpe_r.results.style import save_figure
from pdpe_r.results.units import units_of
from pdpe_r.results.wording import quantity

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pdpe_r.attribution.comparison import Comparison

JSON_VERSION = 1
ALL_ROWS = "(all rows)"


@dataclass(frozen=True)
class Report:
    result: TwoStage
    step_units: dict[str, str]
    file_name: str
    file_digest: str
    command: str
    # Whether the user asked to see single rows.
    show_rows: bool = False
    comparison: "Comparison | None" = None
    verification: pd.DataFrame | None = None

    @property
    def account(self) -> Account:
        return self.result.first.account

    @property
    def methods(self) -> str:
        return f"{self.account.methods()} {self.result.methods()}".strip()

    @property
    def cautions(self) -> list[str]:
        notes = list(self.result.caveats)
        if self.result.first is self.result.explanation and not self.result.record["refits"]:
            notes.append("These effects describe the model. For intervals, add `--refits 200`.")
        return notes

    @cached_property
    def data(self) -> dict[str, pd.DataFrame]:
        """The tables at full precision, by the stem of their file."""
        first, second = self.result.first, self.result.second
        data = {}
        for name in ("effects", "interactions", *["curves"] * bool(len(first.curves))):
            data[name] = getattr(first, name)
            if "group" in data[name]:
                overall = getattr(first.overall, name).assign(group=ALL_ROWS)
                data[name] = pd.concat([overall[data[name].columns], data[name]])
        optional = {
            "differences": self.result.differences if len(self.result.differences) else None,
            "stage_two": second and second.effects,
            "quality": self.result.quality if len(self.result.quality) else None,
            "comparison": self.comparison and self.comparison.table,
            "row_effects": first.row_effects.reset_index(names="row in file", allow_duplicates=True)
            if self.show_rows
            else None,
        }
        return data | {name: table for name, table in optional.items() if table is not None}

    @cached_property
    def exhibits(self) -> dict[str, tuple[str, pd.DataFrame]]:
        """The tables for people, each with its caption."""
        first, second = self.result.first, self.result.second
        units, by = units_of(first), first.record["by"]
        unit = units.heading[0].lower() + units.heading[1:]
        shown = {"effects": (f"Mean {unit}", findings.effects_table(first.overall, units))}
        if by:
            shown["subgroups"] = (f"Mean {unit}, by {by}", findings.effects_table(first, units))
        if len(first.interactions):
            caption = f"Pairs with the most evidence of interaction ({units.suffix})"
            shown["pairs"] = (caption, findings.interactions_table(first.overall))
        if by and len(first.interactions):
            shown["subgroup_pairs"] = (f"{caption}, by {by}", findings.interactions_table(first))
        if second:
            shown["stage_two"] = (f"Stage two: mean {unit}", findings.effects_table(second, units))
        if len(self.result.quality):
            shown["quality"] = (
                "Quality on held-out rows",
                findings.quality_table(self.result.quality),
            )
        if other := self.comparison:
            shown["comparison"] = (
                "Relative importance by method",
                findings.comparison_table(other),
            )
            shown["agreement"] = ("Agreement between methods", findings.agreement_table(other))
        shown["columns"] = ("How each column was read", findings.columns_table(first, self.account))
        shown["rows"] = ("Rows used", findings.rows_table(first, self.account))
        return shown

    @cached_property
    def figures(self) -> "dict[str, Figure]":
        first = self.result.first
        figures = {"effects": plots.forest(first.overall)}
        if first.record["by"]:
            figures["subgroups"] = plots.forest(first)
        if len(first.interactions):
            figures["interactions"] = plots.heat_map(first)
        if self.show_rows:
            figures["rows"] = plots.row_plot(first)
        if self.comparison:
            figures["comparison"] = self.comparison.plot()
        return figures

    def write(self, folder: Path, *, word: bool, latex: bool, figures: bool) -> None:
        for stem, table in self.data.items():
            tables.write_csv(table, folder / f"{stem}.csv")
        first = self.result.first
        page = render_page(
            "explain.html",
            report=self,
            result=self.result,
            record=first.record,
            quantity=quantity(first),
            units=units_of(first),
            findings=findings.effect_findings(first, self.step_units),
            interactions=findings.interaction_findings(first),
        )
        (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")
        captioned = dict(self.exhibits.values())
        if word:
            tables.write_word(captioned, folder / "tables.docx", {"Methods": self.methods})
        if latex:
            source = "\n".join(tables.to_latex(table, title) for title, table in captioned.items())
            (folder / "tables.tex").write_text(source, encoding="utf-8")
        for name, figure in self.figures.items() if figures else ():
            save_figure(figure, folder / "figures" / name)

    def as_text(self) -> str:
        first, account = self.result.first, self.account
        effects = findings.effect_findings(first, self.step_units)
        rest = len(first.overall.effects) - len(effects)
        blocks = [
            [
                f"Mean change in {quantity(first)}, over {first.record['rows']:,} of the "
                f"{account.rows:,} rows in {self.file_name}:",
                *(f"- {finding}" for finding in effects),
                *[f"- and {rest:,} more in effects.csv"] * bool(rest),
            ],
            findings.interaction_findings(first),
            [self._quality_line()] if len(self.result.quality) else [],
            [" ".join(account.notes[:10]), *account.lines()],
            ["Check:", *(f"- {caution}" for caution in self.cautions)] if self.cautions else [],
        ]
        texts = ("\n".join(printable(line) for line in block if line) for block in blocks)
        return "\n\n".join(filter(None, texts))

    def _quality_line(self) -> str:
        table = self.exhibits["quality"][1]
        score = "AUC" if "AUC" in table else "R²"
        scores = (f"{row['Model'].lower()} {row[score]}" for _, row in table.iterrows())
        return f"Held-out {score}: {', '.join(scores)}."

    def as_json(self) -> str:
        def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
            finite = table.replace([float("inf"), float("-inf")], float("nan"))
            return finite.astype(object).where(finite.notna(), None).to_dict("records")

        document = {
            "format": "pdpe-r explain",
            "version": JSON_VERSION,
            "positive": self.result.first.positive,
            **{name: records(table) for name, table in self.data.items()},
            "columns": records(self.exhibits["columns"][1].rename(columns=str.lower)),
            "rows_in_file": self.account.rows,
            "rows_left_out": self.account.rows_left_out,
            "cautions": self.cautions,
            "methods": self.methods,
            "command": self.command,
            "record": dict(self.result.record),
        }
        if self.verification is not None:
            document["verification"] = records(self.verification)
        return json.dumps(document, indent=1, default=str, allow_nan=False)
