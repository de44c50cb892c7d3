"""The reader for each kind of file."""

from collections.abc import Callable
from pathlib import Path

import pyarrow

from pdpe_r.errors import InputError, PdpeError
from pdpe_r.files import typed
from pdpe_r.files.delimited import read_delimited
from pdpe_r.files.excel import read_excel
from pdpe_r.files.exports import bookkeeping
from pdpe_r.files.table import FileOptions, FileTable

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
R_HINT = (
    " Some fitted models stop a file from being read without R. Save the table alone with "
    "saveRDS; a model goes after --model."
)
Reader = Callable[[Path, FileOptions], FileTable]
READERS: dict[str, Reader] = {
    **dict.fromkeys((".xlsx", ".xlsm"), read_excel),
    **dict.fromkeys((".parquet", ".pq", ".feather", ".arrow"), typed.read_arrow),
    **dict.fromkeys(typed.READSTAT_READERS, typed.read_statistical),
    **dict.fromkeys((".rds", ".rda", ".rdata"), typed.read_r),
}


def read_table(path: Path, options: FileOptions) -> FileTable:
    with path.open("rb") as file:
        start = file.read(4)
    if not start:
        raise InputError(f"{path.name} is empty.")
    # Laboratory systems save text as .xls, and people rename workbooks to .csv.
    reader = READERS.get(path.suffix.lower(), read_excel if start in WORKBOOKS else read_delimited)
    try:
        table = reader(path, options)
    except (PdpeError, PermissionError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        hint = R_HINT * (reader is typed.read_r)
        hint += " Or name its --encoding." * (reader in (read_delimited, typed.read_statistical))
        raise InputError(
            f"{path.name} is damaged, or holds no table ({str(error)[:200]}).{hint}"
        ) from error
    # Arrow would keep what parsing took, which is more than the table itself.
    pyarrow.default_memory_pool().release_unused()
    table.declared.bookkeeping = bookkeeping(list(table.frame.columns))
    return table
