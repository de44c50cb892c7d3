"""CSV and its relatives."""

import codecs
import csv
import io
import re
from contextlib import suppress
from itertools import islice, zip_longest
from statistics import mode
from typing import Any

import chardet
import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pdpe_r.data.cells import MARKERS, lists_choices, shown_mark, spelling_key, tidy
from pdpe_r.data.frames import quoted
from pdpe_r.data.limits import check_limit
from pdpe_r.errors import InputError
from pdpe_r.files.footers import LABEL
from pdpe_r.files.layout import HEAD_ROWS, find_header, table_below
from pdpe_r.files.source import File

MAX_MEGABYTES, HEAD_BYTES = 4_000, 2**20
# A few accents among numbers fit many code pages, and the library's pick is then a toss-up.
WEAKEST_GUESS = 0.05
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
# The spellings worth knowing while parsing, since they keep a column of numbers on the fast path.
COMMON_MISSING = [pad + word for word in ("", "NA", "N/A", "NULL", ".", "?") for pad in ("", " ")]


def read_delimited(file: File) -> pd.DataFrame:
    check_limit(file.path.stat().st_size >> 20, MAX_MEGABYTES, "MB of text", "Save it as Parquet.")
    data, encoding = _as_utf8(file)
    data, dialect = _dialect(data, file.separator)
    head = io.StringIO(data[:HEAD_BYTES].decode(errors="ignore"), newline="")
    reader = csv.reader(head, delimiter=dialect["delimiter"], quotechar=dialect["quote_char"])
    rows = [list(map(tidy, row)) for row in islice(reader, HEAD_ROWS)]
    names, start = find_header(rows, file)
    names = _as_wide_as(names, [row for row in rows[start:] if any(row)])

    columns = [set(cells) - {*COMMON_MISSING} for cells in zip_longest(*rows[start:], fillvalue="")]
    usual = file.declared.usual_decimal = "." if dialect["delimiter"] == "," else None
    # Where columns disagree, each is read later by its own mark.
    mark = file.declared.decimal = file.decimal or shown_mark(columns, usual)
    form = f"Read as {encoding} text, separated by "
    form += SEPARATORS.get(dialect["delimiter"], repr(dialect["delimiter"]))
    file.declared.notes.insert(0, form + (", with decimal commas." if mark == "," else "."))

    def parse(as_text: list[int]) -> tuple[pa.Table, list[int]]:
        return _parse(data, dialect, start, len(names), as_text, mark)

    table, skipped = parse([at for at, cells in enumerate(columns) if lists_choices(cells)])
    numbers = pd.RangeIndex(start + 1, start + 1 + len(table) + len(skipped)).drop(skipped)
    if skipped:
        file.declared.notes.append(f"Lines without data were skipped in row {quoted(skipped)}.")
    texts = [cells for cells in table.columns if pa.types.is_string(cells.type)]
    if dialect["newlines_in_values"] and len(names) > 2 and dialect["delimiter"] != " ":
        _check_quotes_close(texts, numbers, dialect["delimiter"], len(names))
    # A word among words means missing if it also stood among numbers, or alone has no quotes.
    words, gappy = _markers(texts), [at for at, c in enumerate(table.columns) if c.null_count]
    if words and _quotes_all_text(data, len(table) + 2 * len(names)):
        file.declared.markers = words & {"na"}
    elif words and gappy:
        file.declared.markers = _markers(parse(gappy)[0].select(gappy).columns)
    body = table.to_pandas(date_as_object=False, split_blocks=True).set_axis(numbers)
    return table_below(names, body, file)


def _as_utf8(file: File) -> tuple[bytes, str]:
    with pa.input_stream(str(file.path), compression="detect") as stream:
        data = stream.read()
    if (encoding := file.encoding) is None:
        guess = chardet.detect(data, max_bytes=len(data) + 1)
        encoding = (guess["confidence"] > WEAKEST_GUESS and guess["encoding"]) or "windows-1252"
        if not encoding.lower().startswith(("utf", "ascii")):
            file.declared.notes.append("If accented letters look wrong, name the --encoding.")
    if encoding not in ("ascii", "utf-8"):
        data = data.decode(encoding).encode()
    return data.removeprefix(codecs.BOM_UTF8), encoding.upper()


def _dialect(data: bytes, separator: str | None) -> tuple[bytes, dict[str, Any]]:
    """With the data rid of spaces that would count as separators, or hide an opening quote."""
    head = re.split(rb"\r\n?|\n", data[:HEAD_BYTES], maxsplit=60)
    lines = [line.decode(errors="ignore") for line in head[:-1] or head if line.strip()]
    # The last of these lie below any title. Detection is slow, so a wide file gives only a few.
    sample = "\n".join(lines[-max(2, min(8, 5000 // max(map(len, lines), default=1))) :])
    found = sample and clevercsv.Detector().detect(sample, [separator] if separator else SEPARATORS)
    quote = "'" if found and found.quotechar == "'" else '"'
    separator = separator or (found and found.delimiter) or ","
    before_quotes = f"(?<={re.escape(separator)}) +(?={quote})"
    padding = r"(?m)^ +| +(?= |\r|$)" if separator == " " else before_quotes
    if separator == " " or re.search(padding, "\n".join(lines)[: 2**14]):
        data = re.sub(padding.encode(), b"", data)
    is_quoted = quote.encode() in data
    return data, {"delimiter": separator, "quote_char": quote, "newlines_in_values": is_quoted}


def _as_wide_as(names: list[str], body: list[list[str]]) -> list[str]:
    width = mode(map(len, body or [names]))
    if width == len(names) + 1 and len({row[0] for row in body if row[-1]}) == len(body):
        return ["", *names]  # R's write.table gives its row names no heading.
    if any(names[width:]) or any(any(row[len(names) :]) for row in body):
        return names
    return [*names, *[""] * width][:width]


def _parse(
    data: bytes, dialect: dict[str, Any], start: int, width: int, text: list[int], mark: str | None
) -> tuple[pa.Table, list[int]]:
    """The rows after the first `start`, and the numbers of the lines that held no data."""
    odd, separator = [], dialect["delimiter"]

    def skip_remarks(row: pyarrow.csv.InvalidRow) -> str:
        odd.append(row)
        cells = [cell for part in row.text.split(separator) if (cell := tidy(part).strip('"'))]
        is_total = cells and (label := LABEL.fullmatch(cells[0])) and label["long"]
        is_remark = row.actual_columns == 1 and width > 2
        return "skip" if not cells or is_total or is_remark else "error"

    reading = pyarrow.csv.ReadOptions(
        column_names=list(map(str, range(width))), skip_rows_after_names=start, block_size=2**22
    )
    parsing = pyarrow.csv.ParseOptions(**dialect, ignore_empty_lines=False)
    converting = pyarrow.csv.ConvertOptions(
        column_types={str(at): pa.string() for at in text},
        null_values=COMMON_MISSING,
        true_values=[],
        false_values=[],
        decimal_point=mark or "\x01",  # Without a mark, only whole numbers are safe to convert.
    )
    # pyarrow's own handlers lose a Ctrl-C or SIGTERM that comes as a read ends.
    pa.enable_signal_handlers(False)
    with suppress(pa.ArrowInvalid):
        return pyarrow.csv.read_csv(pa.BufferReader(data), reading, parsing, converting), []
    # Only a single thread can tell the number of an odd row.
    reading.use_threads, reading.block_size = False, min(len(data) + 1, 2**30)
    parsing.invalid_row_handler = skip_remarks
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(pa.BufferReader(data), reading, parsing, converting)
        return table, [row.number for row in odd]
    # pyarrow's own message would quote the row.
    cause = f"Row {odd[-1].number} has {odd[-1].actual_columns} field(s)" if odd else "A row is cut"
    raise InputError(
        f"{cause}, but the header has {width}. Look there for a stray or missing {separator!r} or "
        "quote, or name the --separator or the --encoding."
    )


def _quotes_all_text(data: bytes, least: int) -> bool:
    """As R does, but for the NA that it writes in a gap."""
    return data.startswith(b'"') and data.count(b'"') > least and b'"NA"' not in data


def _markers(columns: list[pa.ChunkedArray]) -> set[str]:
    words = pa.array(filter(str.strip, COMMON_MISSING))
    found = (cells.filter(pc.is_in(cells, words)).unique() for cells in columns)
    return {spelling_key(tidy(cell)) for cells in found for cell in cells.to_pylist()} & MARKERS


def _check_quotes_close(
    texts: list[pa.ChunkedArray], numbers: pd.Index, separator: str, width: int
) -> None:
    """An open quote swallows the rows after it into one cell."""
    mark = f"\\x{ord(separator):02x}"
    row_of_data = rf"[\r\n]([^{mark}\r\n]*{mark}){{{min(width - 1, 50)}}}"
    for cells in texts:
        if (at := pc.index(pc.match_substring_regex(cells, row_of_data), True).as_py()) >= 0:
            raise InputError(f"Row {numbers[at]} opens a quote that it does not close.")
