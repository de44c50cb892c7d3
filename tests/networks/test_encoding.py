import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pdpe_r import InputError
from pdpe_r.networks.encoding import Encoding

TABLE = pd.DataFrame(
    {
        "age": pd.array([30, 41, 52, 63, 45, 38], dtype="Int64"),
        "race": ["white", "black", "asian", "white", "black", "white"],
        "smoker": [True, False, True, False, False, True],
        "band": pd.cut([1, 5, 1, 5, 1, 1], [0, 2, 9]),
    }
)


def test_each_level_but_the_reference_is_an_input():
    encoding, x = Encoding.fit(TABLE, scale=False)
    assert encoding.input_names == ["age", "race=black", "race=white", "smoker", "band=(2, 9]"]
    assert_array_equal(x[:3], [[30, 0, 1, 1, 0], [41, 1, 0, 0, 1], [52, 0, 0, 1, 0]])


@given(st.permutations(range(6)), st.permutations(list(TABLE)))
def test_the_order_of_rows_and_columns_changes_no_value(rows, columns):
    encoding, scaled = Encoding.fit(TABLE)
    assert_array_equal(encoding.matrix(TABLE.loc[rows, columns]), encoding.matrix(TABLE)[rows])
    assert_allclose(Encoding.fit(TABLE.loc[rows])[1], scaled[rows], atol=1e-14)


def test_scaled_inputs_have_mean_0_and_sd_1_and_the_table_is_untouched():
    frame = pd.DataFrame(np.random.default_rng(0).normal(5, 3, size=(50, 2)))
    before = frame.copy()
    x = Encoding.fit(frame)[1]
    assert_allclose([x.mean(axis=0), x.std(axis=0, ddof=1)], [[0, 0], [1, 1]], atol=1e-14)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("column", ["age", "race", "band"])
def test_a_missing_value_is_named_and_counted(column):
    holed = TABLE.assign(**{column: TABLE[column].where(TABLE.index > 1)})
    for use in (Encoding.fit, Encoding.fit(TABLE)[0].matrix):
        with pytest.raises(InputError, match=f"missing values: 2 in '{column}'"):
            use(holed)


def test_an_unseen_category_and_text_for_a_number_are_named():
    encoding = Encoding.fit(TABLE)[0]
    with pytest.raises(InputError, match="'race' holds 'other', which the model never saw"):
        encoding.matrix(TABLE.assign(race="other"))
    with pytest.raises(InputError, match="'age' held numbers"):
        encoding.matrix(TABLE.assign(age="30"))


def test_numeric_categories_match_whatever_their_type():
    encoding = Encoding.fit(pd.DataFrame({"stage": pd.Categorical([1, 2, 3])}))[0]
    assert_array_equal(encoding.matrix(pd.DataFrame({"stage": [3.0, 1.0]})), [[0, 1], [0, 0]])


def test_a_resample_accepts_the_levels_it_lacks_and_keeps_identifiers_out():
    table = pd.concat([TABLE] * 20, ignore_index=True).assign(row=np.arange(120))
    whole = Encoding.fit(table)[0]
    resample = table[table.race != "black"].sample(120, replace=True, random_state=0)
    encoding = Encoding.fit(resample, like=whole)[0]
    assert list(encoding.excluded) == list(whole.excluded) == ["row"]
    assert_array_equal(encoding.matrix(table)[:3, 1], [1, 0, 0])


def test_a_column_that_was_constant_is_used_once_it_varies():
    earlier = Encoding.fit(TABLE.assign(age=1))[0]
    assert "age" in Encoding.fit(TABLE, like=earlier)[0].names


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, 1, 1], "'a': constant"),
        ([1e300, 0, -1e300], "too large"),
        ([1, "1", 1], "read the same"),
    ],
)
def test_an_unusable_table_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        Encoding.fit(pd.DataFrame({"a": values}))
