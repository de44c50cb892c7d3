"""A report as sections of text, tables and figures, which the page, Word and LaTeX each set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TYPE_CHECKING, ClassVar, Literal, TypeVar

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARKS = "†‡§¶"
Line = Mapping[str, str]


@dataclass(frozen=True)
class Prose:
    text: str
    style: Literal["plain", "aside", "code"] = "plain"
    kind: ClassVar[str] = "prose"


@dataclass(frozen=True)
class Headline:
    """Such as "Age, +10 years", "+4.1 percentage points", "95% CI +2.0 to +6.1"."""

    move: str
    change: str
    interval: str
    weight: Literal["bold", "plain", "faint"]
    detail: str = ""
    kind: ClassVar[str] = "finding"

    @property
    def ending(self) -> str:
        return f" ({self.interval})" if self.interval else ""

    @property
    def rest(self) -> str:
        return f"{self.ending}. {self.detail}" if self.detail else self.ending

    def __str__(self) -> str:
        return f"{self.move}: {self.change}{self.rest}"


@dataclass(frozen=True)
class Cautions:
    """In each, what stands between backticks is code."""

    lines: Sequence[str]
    heading: ClassVar[str] = "Check before relying on this"
    kind: ClassVar[str] = "cautions"


@dataclass(frozen=True, eq=False)
class Listing:
    caption: str
    frame: pd.DataFrame
    notes: Sequence[str] = ()
    # The rows that belong to the last one that is not among them.
    indented: frozenset[int] = frozenset()
    label: str = ""
    kind: ClassVar[str] = "table"


@dataclass(frozen=True, eq=False)
class Picture:
    # The stem of its file.
    name: str
    figure: "Figure"
    caption: str
    label: str = ""
    kind: ClassVar[str] = "figure"


Block = Prose | Headline | Cautions | Listing | Picture
Kind = TypeVar("Kind", bound=Block)


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Mapping[str, Sequence[Block]]

    def blocks(self, kind: type[Kind]) -> Iterator[Kind]:
        return (b for blocks in self.sections.values() for b in blocks if isinstance(b, kind))


def numbered(sections: Mapping[str, Iterable[Block]]) -> dict[str, list[Block]]:
    """The sections that hold something, with "Table 1", "Figure 1" and so on."""
    numbers = {Listing: count(1), Picture: count(1)}

    def labelled(block: Block) -> Block:
        if isinstance(block, Listing | Picture):
            return replace(block, label=f"{block.kind.capitalize()} {next(numbers[type(block)])}")
        return block

    filled = {title: list(map(labelled, blocks)) for title, blocks in sections.items()}
    return {title: blocks for title, blocks in filled.items() if blocks}


@dataclass
class ListingDraft:
    """A table built a line at a time. A column that stays blank is dropped."""

    first_heading: str
    lines: list[Line] = field(default_factory=list)
    indented: set[int] = field(default_factory=set)
    footnotes: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, cells: Line | None = None, *, indent: bool = False) -> None:
        self.indented |= {len(self.lines)} if indent else set()
        self.lines.append({self.first_heading: name, **(cells or {})})

    def marked(self, text: str, reason: str) -> str:
        """A cell with the mark of a footnote that says why it has no interval."""
        if not reason:
            return text
        repeats, at = divmod(len(self.footnotes), len(MARKS))
        mark = self.footnotes.setdefault(reason, MARKS[at] * (repeats + 1))
        return f"{text or '–'}{mark}"

    def finish(self, caption: str, *notes: str, order: Sequence[str] = ()) -> Listing:
        frame = pd.DataFrame(self.lines, dtype=object).fillna("")
        frame = frame.filter([self.first_heading, *order]) if order else frame
        reasons = [f"{mark} No interval: {reason}." for reason, mark in self.footnotes.items()]
        shown = [*filter(None, [" ".join(filter(None, notes))]), *reasons]
        return Listing(caption, without_blank_columns(frame), shown, frozenset(self.indented))


def without_blank_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table.notna() & (table != "")).any()]
