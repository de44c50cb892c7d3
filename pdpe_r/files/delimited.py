"""CSV and its relatives."""

import codecs
import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from pathlib import Path

import chardet
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pdpe_r.data.cells import MARKERS, lists_choices, shown_marks, spelling_key, tidy
from pdpe_r.data.declared import Declared
from pdpe_r.data.frames import quoted
from pdpe_r.data.limits import check_limit
from pdpe_r.errors import InputError
from pdpe_r.files.footers import LABEL
from pdpe_r.files.layout import HEAD_ROWS, Header, find_header, table_below
from pdpe_r.files.table import FileOptions, FileTable

MAX_MEGABYTES = 4_000
HEAD_BYTES = 2**20
# A few accents among numbers fit many code pages, and the library's pick is then a toss-up.
WEAKEST_GUESS = 0.05
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
# The spellings worth knowing while parsing, since they keep a column of numbers on the fast path.
COMMON_MISSING = [pad + word for word in ("", "NA", "N/A", "NULL", ".", "?") for pad in ("", " ")]


def read_delimited(path: Path, options: FileOptions) -> FileTable:
    check_limit(path.stat().st_size >> 20, MAX_MEGABYTES, "MB of text", "Save it as Parquet.")
    data, encoding = _as_utf8(path, options.encoding)
    separator, quote = _dialect(data, options.separator)
    data = _without_padding(data, separator, quote)

    head = io.StringIO(data[:HEAD_BYTES].decode(errors="ignore"), newline="")
    reader = csv.reader(head, delimiter=separator, quotechar=quote)
    rows, ends = [], []
    for row in islice(reader, HEAD_ROWS):
        rows.append([tidy(cell) for cell in row])
        ends.append(head.tell())
    header = _as_wide_as_the_data(find_header(rows, options.target), rows)
    head_columns = [set(cells) for cells in zip_longest(*rows[header.body_start :], fillvalue="")]
    # Where columns disagree, each is read later by its own mark.
    marks = shown_marks(head_columns)
    decimal = options.decimal or (min(marks) if len(marks) == 1 else None)
    declared = Declared(decimal=decimal, either_mark=separator != "," or len(marks) > 1)
    text = [at for at, cells in enumerate(head_columns) if lists_choices(cells - {*COMMON_MISSING})]

    start = len(head.getvalue()[: ends[header.body_start - 1]].encode())
    body = _Body(data, start, header, separator, quote, declared, text).read()
    form = f"Read as {encoding} text, separated by {SEPARATORS.get(separator, repr(separator))}"
    declared.notes.insert(0, form + (", with decimal commas." if decimal == "," else "."))
    if not (options.encoding or encoding.startswith(("UTF", "ASCII"))):
        declared.notes.insert(1, "If accented letters look wrong, name the --encoding.")
    return table_below(header, body, declared)


def _as_utf8(path: Path, encoding: str | None) -> tuple[bytes, str]:
    with pa.input_stream(str(path), compression="detect") as stream:
        data = stream.read()
    if encoding is None:
        guess = chardet.detect(data, max_bytes=len(data))
        encoding = (guess["confidence"] > WEAKEST_GUESS and guess["encoding"]) or "windows-1252"
    if encoding not in ("ascii", "utf-8"):
        data = data.decode(encoding).encode()
    return data.removeprefix(codecs.BOM_UTF8), encoding.upper()


def _dialect(data: bytes, separator: str | None) -> tuple[str, str]:
    head = data[:HEAD_BYTES].decode(errors="ignore").splitlines()
    lines = [line for line in head[: min(60, len(head) - 1) or 1] if line.strip()]
    # The last of these lie below any title. Detection is slow, so a wide file gives only a few.
    sample = "\n".join(lines[-max(2, min(8, 5000 // max(map(len, lines), default=1))) :])
    candidates = [separator] if separator else list(SEPARATORS)
    dialect = clevercsv.Detector().detect(sample, delimiters=candidates) if sample else None
    quote = "'" if dialect and dialect.quotechar == "'" else '"'
    return separator or (dialect and dialect.delimiter) or ",", quote


def _without_padding(data: bytes, separator: str, quote: str) -> bytes:
    """Spaces that align columns would count as separators, or hide an opening quote."""
    if separator == " ":
        return re.sub(rb"(?m)^ +| +(?= |\r|$)", b"", data)
    padded = re.compile(rb"(?<=%b) +(?=%b)" % (re.escape(separator).encode(), quote.encode()))
    return padded.sub(b"", data) if padded.search(data, 0, 2**14) else data


def _as_wide_as_the_data(header: Header, rows: list[list[str]]) -> Header:
    body = [row for row in rows[header.body_start :] if any(row)]
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header.names)
    names = header.names
    if width == len(names) + 1 and all(row[-1] for row in body):
        firsts = [row[0] for row in body]
        if len(set(firsts)) == len(firsts):  # R's write.table gives its row names no heading.
            names = ["", *names]
    elif not any(names[width:]) and not any(cell for row in body for cell in row[len(names) :]):
        names = [*names, *[""] * width][:width]
    return replace(header, names=names)


@dataclass
class _Body:
    """The rows from byte `start` on. What they show about the file is added to `declared`."""

    data: bytes
    start: int
    header: Header
    separator: str
    quote: str
    declared: Declared
    # The positions of the columns that must not be taken for numbers.
    text: list[int]
    odd: list[pyarrow.csv.InvalidRow] = field(default_factory=list)

    def read(self) -> pd.DataFrame:
        first = self.header.body_start
        try:
            parsed = self._parse(self.text, carefully=False)
        except pa.ArrowInvalid:
            try:
                parsed = self._parse(self.text, carefully=True)
            except pa.ArrowInvalid:
                if not self.odd:
                    raise
                raise InputError(
                    f"Row {first + self.odd[-1].number} has {self.odd[-1].actual_columns} "
                    f"field(s), but the header has {len(self.header.names)}. Look there for a "
                    f"stray or missing {self.separator!r} or quote, or name the --separator or "
                    "the --encoding."
                ) from None
        body = parsed.to_pandas(date_as_object=False, split_blocks=True)
        numbers = pd.RangeIndex(1, len(body) + len(self.odd) + 1) + first
        body.index = numbers.delete([row.number - 1 for row in self.odd]) if self.odd else numbers
        if skipped := [first + row.number for row in self.odd if tidy(row.text)]:
            self.declared.notes.append(f"Lines of text were skipped in row {quoted(skipped)}.")
        if self.quote.encode() in self.data:
            _check_quotes_close(parsed, body.index, self.separator)
        self.declared.markers = self._markers(parsed)
        return body

    def _markers(self, parsed: pa.Table) -> set[str]:
        """The words that stood for missing numbers, if a column of text holds such a word too."""
        words, columns = pa.array(filter(str.strip, COMMON_MISSING)), parsed.columns
        texts = [column for column in columns if pa.types.is_string(column.type)]
        gappy = [at for at, column in enumerate(columns) if column.null_count]
        if not any(pc.any(pc.is_in(column, words)).as_py() for column in texts):
            return set()
        # R quotes all text, but not the NA that it writes for a gap.
        if self.data.startswith(b'"') and b'"NA"' not in self.data:
            return {"na"}
        if not gappy:
            return set()
        again = self._parse(gappy, carefully=bool(self.odd), only=True)
        cells = (cell for c in again.columns for cell in c.filter(pc.is_in(c, words)).unique())
        return {spelling_key(tidy(cell.as_py())) for cell in cells} & MARKERS

    def _parse(self, text: list[int], *, carefully: bool, only: bool = False) -> pa.Table:
        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            self.odd.append(row)
            return "skip" if _is_aside(row, self.separator) else "error"

        # pyarrow's own handlers lose a Ctrl-C or SIGTERM that comes as a read ends.
        pa.enable_signal_handlers(False)
        mark = self.declared.decimal or (None if self.declared.either_mark else ".")
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(self.data)[self.start :]),
            # Only a single thread can tell the number of an odd row.
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(len(self.header.names)))),
                use_threads=not carefully,
                block_size=min(len(self.data) + 1, 2**30) if carefully else 2**22,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                quote_char=self.quote,
                newlines_in_values=self.quote.encode() in self.data,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside if carefully else None,
            ),
            pyarrow.csv.ConvertOptions(
                column_types={str(at): pa.string() for at in text},
                include_columns=list(map(str, text)) if only else [],
                null_values=COMMON_MISSING,
                true_values=[],
                false_values=[],
                # While the mark is unknown, only whole numbers are safe to convert.
                decimal_point=mark or "\x01",
            ),
        )


def _is_aside(row: pyarrow.csv.InvalidRow, separator: str) -> bool:
    cells = [cell for part in row.text.split(separator) if (cell := tidy(part))]
    is_remark = len(cells) == 1 and row.actual_columns == 1 and row.expected_columns > 2
    return not cells or is_remark or bool(LABEL.fullmatch(cells[0].strip('"')))


def _check_quotes_close(parsed: pa.Table, numbers: pd.Index, separator: str) -> None:
    """An open quote swallows the rows after it into one cell."""
    mark = f"\\x{ord(separator):02x}"
    row_of_data = rf"[\r\n]([^{mark}\r\n]*{mark}){{{min(parsed.num_columns - 1, 50)}}}"
    for column in parsed.columns:
        if pa.types.is_string(column.type) and parsed.num_columns > 2 and separator != " ":
            swallowed = pc.match_substring_regex(column, row_of_data).fill_null(False)
            if len(found := np.flatnonzero(swallowed.to_numpy())):
                raise InputError(f"Row {numbers[found[0]]} opens a quote that it does not close.")
