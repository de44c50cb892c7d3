import numpy as np
import pandas as pd
import pytest

from pdpe_r.data.family import Binary, Count, Family, read_family
from pdpe_r.data.features import read_features
from pdpe_r.data.sample import Sample
from pdpe_r.errors import InputError

RNG = np.random.default_rng(0)
Z = RNG.standard_normal(1000)


def censored(labels, positive=None, name="status"):
    return read_family(pd.Series(labels, name=name), positive, horizon=5, timed=True)


@pytest.mark.parametrize(
    ("labels", "positive", "endings"),
    [
        ([0, 1], None, [0, 1]),
        ([True, False], None, [1, 0]),
        ([1, 2], None, [0, 1]),
        ([1.0, 2.0], 1, [1, 0]),
        ([1, 1], None, [1, 1]),
        (["Dead", "Alive"], None, [1, 0]),
        (["0:LIVING", "1:DECEASED"], None, [0, 1]),
        (["A", "D"], "D", [0, 1]),
        ([0, 1, 2], 2, [0, 2, 1]),
        ([0, 1, 2, 3], ["1", 3], [0, 1, 2, 1]),
        (["alive", "Lost to follow-up", "relapse", "death"], "relapse", [0, 0, 1, 2]),
    ],
)
def test_event_codings_are_read(labels, positive, endings):
    assert censored(labels, positive).endings(pd.Series(labels)).tolist() == endings


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0, 1, 2], {}, "which value of 'status' is the event"),
        (["A", "D"], {}, "which value"),
        ([0, 1], {"name": "CNSR"}, "which value of 'CNSR'"),
        ([1, 2, 3], {"positive": 1}, "Recode censored rows"),
        (["alive", "dead"], {"positive": "alive"}, "reads as no event"),
        ([0, 0], {}, "holds no event"),
        ([0, 1], {"positive": 3}, "3 is not among"),
    ],
)
def test_a_doubtful_event_coding_is_refused(labels, options, message):
    with pytest.raises(InputError, match=message):
        censored(labels, **options)


@pytest.mark.parametrize(
    ("values", "family"),
    [
        (RNG.poisson(0.3, 1000), Count),
        (RNG.poisson(np.exp(1 + 0.5 * Z)).astype(float), Count),
        (RNG.poisson(20 * np.exp(0.5 * Z)), Count),
        (1 + RNG.negative_binomial(1, 0.2, 1000), Count),
        (RNG.integers(0, 11, 1000), Family),
        (RNG.binomial(4, 0.3, 1000) + 1, Family),
        (np.round(120 * np.exp(0.15 * Z)), Family),
        (np.round(5 * Z), Family),
        (np.exp(Z), Family),
    ],
)
def test_counts_are_told_from_ratings_and_measurements(values, family):
    assert type(read_family(pd.Series(values))) is family


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([0, 1], {"timed": True}, "pass `horizon` for the risk .* or family='count'"),
        ([0, 1], {"horizon": 5}, "needs each row's follow-up"),
        ([0, 1], {"horizon": -1, "timed": True}, "a number above 0"),
        ([0, 1], {"horizon": 5, "timed": True, "kind": "count"}, "`horizon` has no meaning"),
        ([0, 1], {"timed": True, "kind": "binary"}, "`time` has no meaning"),
        ([0, 1.5, 2], {"kind": "count"}, "has 1.5"),
        (["a", "b"], {"kind": "count"}, "needs numbers"),
        ([0, 1], {"kind": "gamma"}, "must be one of"),
        ([1, 2, 3], {"positive": [1, 2, 3]}, "every class"),
    ],
)
def test_options_that_do_not_fit_the_outcome_are_refused(labels, options, message):
    with pytest.raises(InputError, match=message):
        read_family(pd.Series(labels), **options)


def read(labels, family, **options):
    frame = pd.DataFrame({"x": Z[: len(labels)]})
    return Sample.read(frame, read_features(frame), labels, family, **options)


def test_several_positive_classes_cut_an_ordinal_outcome():
    grades = pd.Series([1, 4, 3, 2], name="grade")
    sample = read(grades, read_family(grades, [4, 3]))
    assert type(sample.family) is Binary and sample.y.tolist() == [0, 1, 1, 0]
    assert sample.labels.tolist() == ["other", "3 or 4", "3 or 4", "other"]
    assert sample.family.quantity == "probability of grade = 3 or 4"


def test_only_rows_censored_before_the_horizon_are_unknown():
    status = [1, 0, 1, 2, 0, 1, 1]
    sample = read(status, censored(status, 1), time=[2, 2, 3, 4, 5, 5, 6])
    assert sample.y.tolist() == sample.labels.tolist() == [1, 0, 1, 0, 0, 1, 0]
    np.testing.assert_allclose(sample.observed, [1, 0, *[6 / 5] * 5])


@pytest.mark.parametrize(
    ("time", "message"),
    [
        ([1, -2], "1 of them are not, such as -2"),
        ([1, "3 months"], "such as '3 months'"),
        ([1, np.inf], "such as inf"),
        ([1, None], "missing in 1 row"),
        (pd.to_timedelta([1, 2], "D"), "dates or durations"),
        ([400, 700], "the first is at 700"),
    ],
)
def test_bad_times_are_refused(time, message):
    with pytest.raises(InputError, match=message):
        read([0, 1], censored([0, 1]), time=time)


def test_person_time_must_be_above_zero():
    with pytest.raises(InputError, match="above 0"):
        read([0, 3], Count("y", timed=True), time=[0, 1])
