"""Tables that were imputed elsewhere and stacked, as by mice's complete(..., "long")."""

import numpy as np
import pandas as pd

from pdpe_r.arrays import Integers
from pdpe_r.errors import InputError

COPY, ROW = STACK_COLUMNS = (".imp", ".id")
# The number under which mice adds the table as it was before imputing.
ORIGINAL = 0
# What SAS, SPSS and Stata call that column. As plain rows, a stack counts each many times.
FOREIGN_COPIES = ("_imputation_", "imputation_", "_mi_m")


def read_copies(frame: pd.DataFrame) -> Integers | None:
    """Rows x 2: each row's imputation, and the row that it copies. None if this is no stack."""
    if COPY not in frame.columns:
        for name in frame.columns:
            if str(name).lower() in FOREIGN_COPIES and frame[name].nunique() > 1:
                raise InputError(
                    f"{name!r} shows that the table is a stack of imputations. To have them "
                    f"pooled, rename it {COPY!r}, and any identifier of the rows {ROW!r}."
                )
        return None
    numbers = pd.to_numeric(frame[COPY].astype(object), errors="coerce").to_numpy(dtype=float)
    if not ((numbers >= 0) & (numbers % 1 == 0)).all():
        raise InputError(f"{COPY!r} must number the imputations 1, 2, 3... in every row.")
    ids = pd.factorize(frame[ROW])[0] if ROW in frame.columns else np.zeros(len(frame))
    copies = np.column_stack([numbers, ids]).astype(np.intp)
    parts = rows_of_copies(copies)
    if len(parts) < 2:
        raise InputError(
            f"{COPY!r} holds under two imputations, but intervals that allow for imputing "
            "need two or more. Stack them all, or pass the table with its gaps."
        )
    alike = all(np.array_equal(ids[rows], ids[parts[0]]) for rows in parts)
    if not alike or np.count_nonzero(numbers == ORIGINAL) not in (0, len(parts[0])):
        raise InputError(f"The imputations in {COPY!r} do not all hold the same rows.")
    return copies


def rows_of_copies(copies: Integers) -> list[Integers]:
    order = np.lexsort(copies.T[::-1])
    order = order[copies[order, 0] != ORIGINAL]
    return np.split(order, np.flatnonzero(np.diff(copies[order, 0])) + 1)
