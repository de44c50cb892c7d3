"""Changes to a table that must not change the effects of a given model."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

from pdpe_r import explain

COLUMNS = ["u", "v", "sex", "site"]
seeds = st.integers(0, 10**6)


def table(seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "u": random.normal(size=36),
            "v": random.exponential(size=36),
            "sex": random.permutation(["f", "m"] * 18),
            "site": random.permutation(["a", "b", "c"] * 12),
        }
    )


def model(d):
    return expit(d.u * (d.sex == "m") + np.sin(d.v * d.u) - (d.site == "c") * d.v)


def by_name(result, name_of=str):
    values = {(name_of(r.feature), r.contrast[:4]): r.estimate for r in result.effects.itertuples()}
    for r in result.interactions.itertuples():
        moves = [(name_of(r.feature_1), r.contrast_1[:4]), (name_of(r.feature_2), r.contrast_2[:4])]
        for column in ("estimate", "joint", "paper_contrast"):
            values[column, frozenset(moves)] = getattr(r, column)
    return values


def assert_same(one, other):
    assert one.keys() == other.keys()
    assert_allclose([other[key] for key in one], list(one.values()), atol=1e-9)


@given(seeds, st.permutations(range(36)), st.permutations(COLUMNS))
def test_order_of_rows_and_columns(seed, rows, columns):
    X = table(seed)
    plain, shuffled = explain(model, X), explain(model, X.iloc[rows][columns])
    assert_same(by_name(plain), by_name(shuffled))
    assert_allclose(shuffled.row_effects.loc[X.index, plain.row_effects.columns], plain.row_effects)


@given(seeds, st.lists(st.text(min_size=1), min_size=4, max_size=4, unique=True))
def test_renaming(seed, names):
    X = table(seed)
    renamed = explain(lambda d: model(d.set_axis(COLUMNS, axis=1)), X.set_axis(names, axis=1))
    assert_same(
        by_name(explain(model, X)), by_name(renamed, dict(zip(names, COLUMNS, strict=True)).get)
    )


@given(seeds, st.floats(1e-3, 1e6), st.floats(-100, 100))
def test_change_of_units(seed, factor, origin):
    X = table(seed)
    other = explain(
        lambda d: model(d.assign(v=(d.v - origin) / factor)), X.assign(v=X.v * factor + origin)
    )
    assert_same(by_name(explain(model, X)), by_name(other))


@given(seeds)
def test_whole_weights_repeat_rows(seed):
    X, steps = table(seed), {"u": 1, "v": 2}
    counts = np.random.default_rng(seed).integers(1, 4, len(X))
    weighted = explain(model, X, steps=steps, weights=counts)
    assert_same(
        by_name(weighted), by_name(explain(model, X.loc[X.index.repeat(counts)], steps=steps))
    )
