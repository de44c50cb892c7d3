import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtri

from pdpe_r.networks.kernels.normal_quantile import normal_quantile
from pdpe_r.networks.kernels.random import RRandom

seeds = st.integers(1 - 2**31, 2**31 - 1)


@given(seeds, st.lists(st.integers(0, 1500), max_size=5))
def test_words_are_the_mersenne_twisters_however_they_are_asked_for(seed, counts):
    random, twister = RRandom(seed), np.random.MT19937()
    twister.state = {"bit_generator": "MT19937", "state": {"key": random.state[:624], "pos": 624}}
    for count in counts:
        assert_array_equal(random.words(count), twister.random_raw(count))
        assert_array_equal(random.uniform(count), twister.random_raw(count) / 2**32)


@given(seeds, st.integers(1, 3000))
def test_a_sample_of_everything_is_a_permutation(seed, population):
    assert_array_equal(np.sort(RRandom(seed).sample(population)), np.arange(population))


@pytest.mark.parametrize(
    ("population", "size", "replace"), [(3, 4, False), (0, 1, True), (10**7 + 1, 1, False)]
)
def test_an_impossible_sample_is_refused(population, size, replace):
    with pytest.raises(ValueError, match="Cannot draw"):
        RRandom(1).sample(population, size, replace)


@pytest.mark.parametrize("probability", [1e-18, 1e-12, 1e-5, 0.074, 0.076, 0.6, 0.99, 1 - 1e-13])
def test_the_normal_quantile_in_each_region(probability, monkeypatch):
    from pdpe_r.networks.kernels import normal_quantile as module

    # Only kernels can call the compiled form.
    monkeypatch.setattr(module, "_rational", module._rational.py_func)
    assert_allclose(normal_quantile.py_func(probability), ndtri(probability), rtol=2e-15)
