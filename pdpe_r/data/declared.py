"""What a file says of its columns, beyond their values."""

from collections.abc import Hashable
from dataclasses import dataclass, field


@dataclass
class Declared:
    # For cells such as "1,234" that leave the decimal mark open: the table's own, and the usual
    # one in files of its form, unless they are saved with either.
    decimal: str | None = None
    usual_decimal: str | None = "."
    # How the file was read, for the report.
    notes: list[str] = field(default_factory=list)
    # By column: its display name, the text for each code, and why an export's own is left out.
    labels: dict[Hashable, str] = field(default_factory=dict)
    value_labels: dict[Hashable, dict[Hashable, str]] = field(default_factory=dict)
    bookkeeping: dict[Hashable, str] = field(default_factory=dict)
    # Spelling keys that the file uses for missing numbers.
    markers: set[str] = field(default_factory=set)
