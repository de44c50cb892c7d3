"""CSV and its relatives."""

import csv
import io
import math
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import charset_normalizer
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from pdpe_r.data.limits import check_limit
from pdpe_r.errors import InputError
from pdpe_r.files.cells import decimal_mark, tidy
from pdpe_r.files.layout import HEAD_ROWS, SUMMARY_WORD, Header, find_header, table_below
from pdpe_r.files.table import FileOptions, FileTable

MAX_MEGABYTES = 4_000
HEAD_BYTES = 2**20
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
ENCODINGS = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1250", "cp1251"),
    *("cp1253", "cp1254", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "cp950"),
]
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
    cells = (cell for row in rows[header.body_start :] for cell in row)
    decimal = options.decimal or decimal_mark(cells) or ("." if separator == "," else None)

    start = len(head.getvalue()[: ends[header.body_start - 1]].encode())
    body, skipped = _parse(data, start, header, separator, quote, decimal)
    table = table_below(header, body, decimal)
    form = f"Read as {encoding} text, separated by {SEPARATORS.get(separator, repr(separator))}"
    table.notes.insert(0, form + (", with decimal commas." if decimal == "," else "."))
    if not (options.encoding or encoding.startswith("UTF")):
        table.notes.insert(1, "If accented letters look wrong, name the --encoding.")
    table.notes += [f"Row {number} is no row of the table, and was skipped." for number in skipped]
    return table


def _as_utf8(path: Path, encoding: str | None) -> tuple[bytes, str]:
    with pa.input_stream(str(path), compression="detect") as stream:
        data = stream.read()
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=[encoding] if encoding else ENCODINGS, threshold=math.inf
    )
    match = min(matches, key=_unlikeliness, default=None)
    if match is None:
        raise InputError(
            f"{path.name} is not text in {encoding or 'a usual encoding'}. Name its --encoding, "
            "or give it the extension of its format."
        )
    if match.encoding != "utf_8" or match.bom:
        data = str(match).removeprefix("\ufeff").encode()
    return data, match.encoding.replace("_", "-").upper()


def _unlikeliness(match: charset_normalizer.CharsetMatch) -> tuple[bool, float, int]:
    """A table has too few words for the library's language scores, so ties go to the usual."""
    is_proven = match.bom or (match.encoding == "utf_8" and match.chaos < 1)
    usual = [at for at, name in enumerate(ENCODINGS) if name in match.could_be_from_charset]
    return not is_proven, match.chaos // 0.2, min(usual, default=0)


def _dialect(data: bytes, separator: str | None) -> tuple[str, str]:
    head = data[:HEAD_BYTES].decode(errors="ignore").splitlines()
    lines = [line for line in head[: min(60, len(head) - 1) or 1] if line.strip()]
    # The last of these lie below any title. Detection is slow, so a wide file gives only a few.
    sample = "\n".join(lines[-max(2, min(20, 5000 // max(map(len, lines), default=1))) :])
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
    return Header(names, header.body_start, header.notes)


def _parse(
    data: bytes, start: int, header: Header, separator: str, quote: str, decimal: str | None
) -> tuple[pd.DataFrame, list[int]]:
    """The rows from byte `start` on, and the numbers of the lines of text among them."""
    width, quoted = len(header.names), quote.encode() in data
    odd: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd.append(row)
        return "skip" if _is_aside(row, separator) else "error"

    def read(carefully: bool) -> pa.Table:
        # pyarrow's own handlers lose a Ctrl-C or SIGTERM that comes as a read ends.
        pa.enable_signal_handlers(False)
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            # Only a single thread can tell the number of an odd row.
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(width))),
                use_threads=not carefully,
                block_size=min(len(data) + 1, 2**30) if carefully else 2**22,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=quote,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside if carefully else None,
            ),
            pyarrow.csv.ConvertOptions(
                null_values=COMMON_MISSING,
                strings_can_be_null=True,
                true_values=[],
                false_values=[],
                # While the mark is unknown, only whole numbers are safe to convert.
                decimal_point=decimal or "\x01",
            ),
        )

    try:
        parsed = read(carefully=False)
    except pa.ArrowInvalid:
        try:
            parsed = read(carefully=True)
        except pa.ArrowInvalid:
            if not odd:
                raise
            raise InputError(
                f"Row {header.body_start + odd[-1].number} has {odd[-1].actual_columns} field(s), "
                f"but the header has {width}. Look there for a stray or missing "
                f"{separator!r} or quote, or name the --separator."
            ) from None

    body = parsed.to_pandas(date_as_object=False, split_blocks=True)
    numbers = pd.RangeIndex(1, len(body) + len(odd) + 1) + header.body_start
    body.index = numbers.delete([row.number - 1 for row in odd]) if odd else numbers
    if quoted:
        _check_quotes_close(parsed, body.index, separator)
    return body, [header.body_start + row.number for row in odd if tidy(row.text)]


def _is_aside(row: pyarrow.csv.InvalidRow, separator: str) -> bool:
    cells = [cell for part in row.text.split(separator) if (cell := tidy(part))]
    is_remark = len(cells) == 1 and row.actual_columns == 1 and row.expected_columns > 2
    return not cells or is_remark or bool(SUMMARY_WORD.fullmatch(cells[0].strip('"')))


def _check_quotes_close(parsed: pa.Table, numbers: pd.Index, separator: str) -> None:
    """An open quote swallows the rows after it into one cell."""
    mark = f"\\x{ord(separator):02x}"
    row_of_data = rf"[\r\n]([^{mark}\r\n]*{mark}){{{min(parsed.num_columns - 1, 50)}}}"
    for column in parsed.columns:
        if pa.types.is_string(column.type) and parsed.num_columns > 2 and separator != " ":
            swallowed = pyarrow.compute.match_substring_regex(column, row_of_data).fill_null(False)
            if len(found := np.flatnonzero(swallowed.to_numpy())):
                raise InputError(f"Row {numbers[found[0]]} opens a quote that it does not close.")
