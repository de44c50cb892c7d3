"""The reader for each kind of file."""

import pandas as pd
import pyarrow

from pdpe_r.data.cells import tidy
from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError, PdpeError
from pdpe_r.files import typed
from pdpe_r.files.delimited import read_delimited
from pdpe_r.files.excel import read_excel
from pdpe_r.files.exports import bookkeeping
from pdpe_r.files.source import File

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
READERS = {
    **dict.fromkeys((".xlsx", ".xlsm"), read_excel),
    **dict.fromkeys((".parquet", ".pq", ".feather", ".arrow"), typed.read_arrow),
    **dict.fromkeys(typed.READSTAT_READERS, typed.read_statistical),
    **dict.fromkeys((".rds", ".rda", ".rdata"), typed.read_r),
}
HINTS = {
    **dict.fromkeys((read_delimited, typed.read_statistical), " Or name its --encoding."),
    typed.read_r: " Save the table alone with saveRDS; a fitted model goes after --model.",
}


def read_table(file: File) -> pd.DataFrame:
    """Its index counts rows as the user's own program does. `file.declared` is filled in."""
    with file.path.open("rb") as opened:
        other = read_excel if opened.read(4) in WORKBOOKS else read_delimited
    # Laboratory systems save text as .xls, and people rename workbooks to .csv.
    reader, declared = READERS.get(file.path.suffix.lower(), other), file.declared
    declared.decimal = file.decimal
    try:
        frame = reader(file)
    except (PdpeError, PermissionError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        cause = f"{file.path.name} is damaged, or holds no table ({str(error)[:200]})."
        raise InputError(cause + HINTS.get(reader, "")) from error
    # Arrow would keep what parsing took, which is more than the table itself.
    pyarrow.default_memory_pool().release_unused()
    frame.columns = [tidy(name) or f"column {at + 1}" for at, name in enumerate(frame.columns)]
    if len(repeated := frame.columns[frame.columns.duplicated()].unique()):
        raise InputError(f"More than one column is named {quoted(repeated)}. Rename them.")
    declared.labels = {tidy(name): text for name, text in declared.labels.items() if text}
    declared.value_labels = {tidy(name): texts for name, texts in declared.value_labels.items()}
    declared.bookkeeping = bookkeeping(list(frame.columns))
    return frame
