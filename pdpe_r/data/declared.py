"""What a file says of its columns, beyond their values."""

from collections.abc import Hashable
from dataclasses import dataclass, field


@dataclass
class Declared:
    # How the file was read, for the report.
    notes: list[str] = field(default_factory=list)
    # By column: its display name, and the text for each of its codes.
    labels: dict[Hashable, str] = field(default_factory=dict)
    value_labels: dict[Hashable, dict[Hashable, str]] = field(default_factory=dict)
    # Columns that the exporting program adds, each with the reason to leave it out.
    bookkeeping: dict[Hashable, str] = field(default_factory=dict)
    # Spelling keys that the file uses for missing numbers.
    markers: set[str] = field(default_factory=set)
    # For a column whose own cells, such as "1,234", leave the mark open: the file's mark, or
    # else whether its form is one that is saved with either.
    decimal: str | None = None
    either_mark: bool = False
