"""Missing values. By default: the complete rows of the columns that are mostly there."""

from collections.abc import Collection

import pandas as pd

from pdpe_r.cli.reading.disguises import code_counts
from pdpe_r.data.labels import label_text
from pdpe_r.data.screening import numbers_of
from pdpe_r.errors import InputError
from pdpe_r.report.explain_account import Account, as_option

MIN_ROWS = 20
# A column with fewer gaps than this share is never given up to save rows.
MANY_GAPS = 0.2


def close_gaps(
    X: pd.DataFrame, account: Account, keep: Collection[str], impute: bool
) -> pd.DataFrame:
    """Leave out columns, emptiest first, until half the rows are complete. Then drop or fill."""
    gaps = X.isna()
    gaps = gaps.loc[:, gaps.any()]
    for name, share in gaps.mean().sort_values(ascending=False, kind="stable").items():
        costly = not impute and share > MANY_GAPS and gaps.any(axis=1).mean() > 0.5
        if name not in keep and (share > 0.5 or costly) and X.shape[1] > 1:
            X, gaps = X.drop(columns=name), gaps.drop(columns=name)
            account.leave_out(name, f"missing in {share:.0%} of rows", as_option("--keep", [name]))
            account.too_empty.append(name)
    if impute:
        return X.assign(**{name: _filled(X[name], account) for name in gaps})
    complete = drop_incomplete_rows(X, account)
    if len(complete) < len(X) / 10:
        raise _too_few(complete, X)
    return complete


def drop_incomplete_rows(frame: pd.DataFrame, account: Account) -> pd.DataFrame:
    """Each row that goes is counted once, under the emptiest column that it lacks."""
    gaps = frame.isna()
    dropped = pd.Series(False, frame.index)
    for at in (-gaps.sum().to_numpy()).argsort(kind="stable")[: gaps.any().sum()]:
        if count := (gaps.iloc[:, at] & ~dropped).sum():
            account.rows_left_out[f"{frame.columns[at]} is missing"] = int(count)
        dropped |= gaps.iloc[:, at]
    complete = frame[~dropped] if dropped.any() else frame
    if len(complete) < MIN_ROWS:
        raise _too_few(complete, frame)
    return complete


def _too_few(complete: pd.DataFrame, frame: pd.DataFrame) -> InputError:
    if len(complete) == len(frame):
        return InputError(f"The file has {len(frame)} row(s) of data; {MIN_ROWS} are the least.")
    counts = frame.isna().sum().nlargest(3)
    worst = ", ".join(f"{name!r} ({count:,})" for name, count in counts[counts > 0].items())
    return InputError(
        f"Only {len(complete):,} of {len(frame):,} rows are complete; most gaps are in {worst}. "
        "A feature's gaps can be avoided with --exclude, or filled with --impute."
    )


def _filled(values: pd.Series, account: Account) -> pd.Series:
    numbers = numbers_of(values)
    if len(numbers) and code_counts(numbers) is None:
        filler, what = values.quantile(0.5, interpolation="lower"), "the median"
    else:
        filler, what = values.mode().iloc[0], "the commonest value"
    account.column_notes[str(values.name)].append(f"gaps filled with {what}, {label_text(filler)}")
    account.filled += int(values.isna().sum())
    return values.fillna(filler)
