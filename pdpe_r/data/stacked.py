"""Tables that were imputed elsewhere and stacked, as by mice's complete(..., "long")."""

import numpy as np
import pandas as pd

from pdpe_r.arrays import Integers
from pdpe_r.errors import InputError

COPY, ROW = STACK_COLUMNS = (".imp", ".id")
# The number under which mice adds the table as it was before imputing.
ORIGINAL = 0


def read_copies(frame: pd.DataFrame) -> Integers | None:
    """The number of the imputation that each row belongs to; None if the table is no stack."""
    if COPY not in frame.columns:
        return None
    numbers = pd.to_numeric(frame[COPY].astype(object), errors="coerce").to_numpy(dtype=float)
    if not ((numbers >= 0) & (numbers % 1 == 0)).all():
        raise InputError(f"{COPY!r} must number the imputations 1, 2, 3... in every row.")
    copies = numbers.astype(np.intp)
    parts = rows_of_copies(copies)
    if len(parts) < 2:
        raise InputError(
            f"{COPY!r} holds {len(parts)} imputation(s), but intervals that allow for imputing "
            "need two or more. Stack them all, or pass the table with its gaps."
        )
    ids = pd.factorize(frame[ROW])[0] if ROW in frame.columns else np.zeros(len(frame))
    if not all(np.array_equal(np.sort(ids[rows]), np.sort(ids[parts[0]])) for rows in parts):
        raise InputError(f"The imputations in {COPY!r} do not all hold the same rows.")
    return copies


def rows_of_copies(copies: Integers) -> list[Integers]:
    return [np.flatnonzero(copies == copy) for copy in np.unique(copies) if copy != ORIGINAL]
