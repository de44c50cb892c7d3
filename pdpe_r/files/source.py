"""A file to be read: what its user says of it, and what it turns out to declare."""

from dataclasses import dataclass, field
from pathlib import Path

from pdpe_r.data.declared import Declared


@dataclass(frozen=True)
class File:
    path: Path
    # The header is the row that holds this name. Whatever else is None is detected.
    target: str
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    declared: Declared = field(default_factory=Declared)
