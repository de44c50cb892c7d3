"""A result's outputs: its tables in full, the document, the terminal's summary and JSON."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from pdpe_r.data.account import Account
from pdpe_r.data.labels import printable
from pdpe_r.report import sample_listings, sections
from pdpe_r.report.document import Block, Cautions, Document, Headline, Prose, numbered
from pdpe_r.report.findings import findings
from pdpe_r.report.model_listings import headline_score
from pdpe_r.results.estimation_tables import EstimationTables
from pdpe_r.results.estimation_wording import comparison_methods
from pdpe_r.results.explanation import Presented
from pdpe_r.results.names import names_of, time_text
from pdpe_r.results.stages import TwoStage
from pdpe_r.results.text import counted, listed
from pdpe_r.results.units import capital
from pdpe_r.runtime.dialect import option

if TYPE_CHECKING:
    from pdpe_r.attribution.comparison import Comparison

JSON_VERSION = 1
ALL_ROWS = "(all rows)"
MOST_ACCOUNT_LINES = 10


class Source(NamedTuple):
    """The file that was analysed, its SHA-256, and the command that repeats the analysis."""

    name: str
    digest: str
    command: str


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    result: Presented | TwoStage
    # Of report.html.
    path: Path
    title: str | None = None
    # Whether the user asked to see single rows.
    show_rows: bool = False
    source: Source | None = None
    comparison: "Comparison | None" = None
    verification: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return f"Report: {self.path}"

    @property
    def _stages(self) -> TwoStage | None:
        return self.result if isinstance(self.result, TwoStage) else None

    @property
    def _first(self) -> Presented:
        return self.result.first if isinstance(self.result, TwoStage) else self.result

    @property
    def _account(self) -> Account:
        return self._first.account or Account()

    @property
    def _quality(self) -> pd.DataFrame:
        return getattr(self.result, "quality", pd.DataFrame())

    @property
    def methods(self) -> list[str]:
        first = self._first
        added = [comparison_methods(first)] if isinstance(first, EstimationTables) else []
        return [self.result.methods(), *added]

    @property
    def cautions(self) -> list[str]:
        cautions = list(self.result.caveats)
        if not (isinstance(self._first, EstimationTables) or self._first.record["refits"]):
            cautions.append(
                f"The model was not refitted, so there are no intervals; see {option('refits')}."
            )
        return cautions

    @cached_property
    def data(self) -> dict[str, pd.DataFrame]:
        """The tables at full precision, by the stem of their file."""
        first, stages, data = self._first, self._stages, {}
        for name in ("effects", "interactions", *["curves"] * bool(len(first.curves))):
            data[name] = getattr(first, name)
            if "group" in data[name]:
                overall = getattr(first.overall, name).assign(group=ALL_ROWS)
                data[name] = pd.concat([overall[data[name].columns], data[name]])
        optional = {
            "differences": getattr(first, "differences", None),
            "stage_two": stages and stages.second and stages.second.effects,
            "quality": self._quality,
            "comparison": self.comparison and self.comparison.table,
        }
        if self.show_rows:
            name = "row in file" if self.source else "row"
            optional["row_effects"] = first.row_effects.reset_index(
                names=name, allow_duplicates=True
            )
        return data | {name: t for name, t in optional.items() if t is not None and len(t)}

    @cached_property
    def document(self) -> Document:
        first = self._first
        contents = {
            "Findings": [*findings(first), *[Cautions(self.cautions)] * bool(self.cautions)],
            "Sample": sections.sample(first),
            "Effects": sections.effects(first, self.show_rows),
            "Subgroups": sections.subgroups(first),
            "Curves": sections.curves(first),
            "Interactions": sections.interactions(first),
            "Stage two": sections.stage_two(self._stages),
            "Other methods": sections.other_methods(first, self.comparison),
            "Model quality": [
                *sections.model_quality(first, self._quality, self._stages),
                *sections.check_in_r(self.verification),
            ],
            "Data": sections.data(first, self._account),
            "Methods": [*map(Prose, self.methods), *self._provenance()],
        }
        return Document(self.title or self._own_title(), self._subtitle(), numbered(contents))

    def _own_title(self) -> str:
        first, names = self._first, names_of(self._first)
        outcome, focus = first.record["outcome"], list(map(names, first.record["focus"]))
        if not isinstance(first, EstimationTables):
            return f"How the model predicts {names(outcome)}" if outcome else "What the model does"
        if focus:
            return f"{listed(focus, ', ')} and {names(outcome)}"
        return f"What predicts {names(outcome)}"

    def _subtitle(self) -> str:
        first, settings = self._first, self._first.record
        rows = counted(settings["rows"], "row")
        if self._account.rows_left_out:
            rows = f"{settings['rows']:,} of the {self._account.rows:,} rows"
        rows += f" in {self.source.name}" if self.source else ""
        rows += f", in {settings['clusters']:,} clusters" if settings["clusters"] else ""
        parts = [rows + ", with sampling weights" * settings["weighted"]]
        if not isinstance(first, EstimationTables):
            return f"{capital(settings['model'])}, explained on {parts[0]}"
        if pd.notna(events := first.counts["events"].iloc[0]):
            horizon = settings["horizon"] and f" by {time_text(first, settings['horizon'])}"
            parts.append(counted(int(events), "event") + (horizon or ""))
        if imputation := settings.get("study_design", {}).get("imputation"):
            parts.append(f"missing values imputed {imputation['count']} times")
        return "; ".join(parts)

    def _provenance(self) -> Iterator[Block]:
        settings = self._first.record
        versions = ", ".join(f"{name} {number}" for name, number in settings["versions"].items())
        if self.source:
            yield Prose("To reproduce this report:")
            yield Prose(self.source.command, "code")
            yield Prose(f"SHA-256 of {self.source.name}: {self.source.digest}", "aside")
        yield Prose(f"Engine: {settings['engine']}. {versions}.", "aside")

    def as_text(self) -> str:
        lines = [f"{self._subtitle()}."]
        for block in findings(self._first):
            lines += [f"- {block}"] if isinstance(block, Headline) else _paragraph(block)
        if len(quality := self._quality):
            scores = (f"{r['model']} {headline_score(r)}" for r in quality.to_dict("records"))
            lines += ["", f"Held-out {'AUC' if 'auc' in quality else 'R²'}: {', '.join(scores)}."]
        if read := [*self._account.notes[:MOST_ACCOUNT_LINES], *self._account.lines()]:
            rest = len(read) - MOST_ACCOUNT_LINES
            lines += ["", *read[:MOST_ACCOUNT_LINES]]
            lines += [f"The report has {counted(rest, 'more such note')}."] * (rest > 0)
        if self.cautions:
            lines += ["", "Check:", *(f"- {caution}" for caution in self.cautions)]
        return "\n".join(map(printable, lines))

    def as_json(self) -> str:
        first, account = self._first, self._account
        columns = sample_listings.columns_table(first, account).rename(columns=str.lower)
        document = {
            "format": "pdpe-r explain",
            "version": JSON_VERSION,
            "positive": first.positive,
            **{name: _records(table) for name, table in self.data.items()},
            "columns": _records(columns),
            "rows_in_file": account.rows or first.record["rows"],
            "rows_left_out": account.rows_left_out,
            "cautions": self.cautions,
            "methods": " ".join(self.methods),
            "command": self.source and self.source.command,
            "record": dict(first.record),
        }
        if self.verification is not None:
            document["verification"] = _records(self.verification)
        return json.dumps(document, indent=1, default=str, allow_nan=False)


def _paragraph(block: Block) -> list[str]:
    assert isinstance(block, Prose)
    return [block.text] if block.style == "aside" else ["", block.text]


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    finite = table.replace([float("inf"), float("-inf")], float("nan"))
    return finite.astype(object).where(finite.notna(), None).to_dict("records")
