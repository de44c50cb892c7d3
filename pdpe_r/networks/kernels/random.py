"""R's default random numbers: Mersenne Twister, normals by inversion, sampling by rejection."""

import math

import numpy as np
from numba import types
from numpy.typing import NDArray

from pdpe_r.arrays import Floats, Integers
from pdpe_r.networks.kernels.compiling import inner, kernel
from pdpe_r.networks.kernels.normal_quantile import normal_quantile

WORDS = 624
# The generator's 624 words, then the position of the next: the layout that kernels pass around.
State = NDArray[np.uint32]
STATE = types.uint32[::1]
# Above this, R's `sample` draws without replacement in another way.
MAX_POPULATION = 10**7


@kernel(STATE, types.int64)
def _seed(state: State, seed: int) -> None:
    for position in range(-51, WORDS):
        seed = (69069 * seed + 1) & 0xFFFFFFFF
        state[max(position, 0)] = seed
    state[WORDS] = WORDS


@inner
def _mix(word: int, after: int, far: int) -> int:
    joined = (word & 0x80000000) | (after & 0x7FFFFFFF)
    return far ^ (joined >> 1) ^ (-(after & 1) & 0x9908B0DF)


@inner
def _twist(state: State) -> None:
    # Split where the indices wrap around, so that the loops vectorise.
    for i in range(WORDS - 397):
        state[i] = _mix(state[i], state[i + 1], state[i + 397])
    for i in range(396):
        state[i + 227] = _mix(state[i + 227], state[i + 228], state[i])
    state[WORDS - 1] = _mix(state[WORDS - 1], state[0], state[396])
    state[WORDS] = 0


@inner
def _temper(word: int) -> int:
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


@inner
def _next_word(state: State) -> int:
    if state[WORDS] == WORDS:
        _twist(state)
    state[WORDS] += 1
    return _temper(state[state[WORDS] - 1] & 0xFFFFFFFF)


@kernel(STATE, STATE)
def _fill_words(state: State, out: NDArray[np.uint32]) -> None:
    while len(out):
        if state[WORDS] == WORDS:
            _twist(state)
        ready = state[state[WORDS] : WORDS][: len(out)]
        for i in range(len(ready)):
            out[i] = _temper(ready[i] & 0xFFFFFFFF)
        state[WORDS] += len(ready)
        out = out[len(ready) :]


@inner
def _next_uniform(state: State) -> float:
    word = _next_word(state)
    # R never returns 0.
    return word * 2.0**-32 if word else 0.5 * 2.328306437080797e-10


@inner
def next_index(state: State, population: int) -> int:
    """`sample.int(population, 1) - 1`, for use inside kernels."""
    mask = population - 1
    for shift in (1, 2, 4, 8, 16):
        mask |= mask >> shift
    while True:
        # R takes 16 bits from each draw, and one draw more than it needs at a multiple of 16.
        index, covered = 0, 0
        while covered <= mask:
            index = index << 16 | _next_word(state) >> 16
            covered = covered << 16 | 0xFFFF
        if index & mask < population:
            return index & mask


@kernel(STATE, types.float64[::1], types.boolean)
def _fill(state: State, out: Floats, normal: bool) -> None:
    for i in range(len(out)):
        value = _next_uniform(state)
        if normal:
            # One uniform has too few bits for the tails.
            value = normal_quantile((math.floor(2**27 * value) + _next_uniform(state)) / 2**27)
        out[i] = value


@kernel(STATE, types.int64[::1], types.int64, types.int64[::1])
def _sample(state: State, out: Integers, population: int, urn: Integers) -> None:
    """Draw from `urn` without replacement or, if it is empty, from all with replacement."""
    for i in range(len(out)):
        out[i] = index = next_index(state, population)
        if len(urn):
            population -= 1
            out[i], urn[index] = urn[index], urn[population]


class RRandom:
    """The stream that follows `set.seed(seed)` in R 3.6 or later. Positions count from 0."""

    def __init__(self, seed: int) -> None:
        self.state: State = np.empty(WORDS + 1, np.uint32)
        _seed(self.state, seed)

    def words(self, n: int) -> NDArray[np.uint32]:
        """The 32-bit outputs behind `runif(n)`."""
        out = np.empty(n, np.uint32)
        _fill_words(self.state, out)
        return out

    def uniform(self, n: int) -> Floats:
        """`runif(n)`."""
        out = np.empty(n)
        _fill(self.state, out, False)
        return out

    def normal(self, n: int) -> Floats:
        """`rnorm(n)`."""
        out = np.empty(n)
        _fill(self.state, out, True)
        return out

    def bernoulli(self, n: int) -> Floats:
        """`rbinom(n, 1, 0.5)`."""
        return (self.uniform(n) >= 0.5).astype(float)

    def sample(self, population: int, size: int | None = None, replace: bool = False) -> Integers:
        """`sample.int(population, size, replace) - 1`."""
        size = population if size is None else size
        if size and not (0 < population <= MAX_POPULATION and (replace or size <= population)):
            raise ValueError(f"Cannot draw {size} from a population of {population}.")
        out = np.empty(size, np.int64)
        _sample(self.state, out, population, np.arange(0 if replace else population))
        return out

    def mvrnorm(self, n: int, covariance: Floats) -> Floats:
        """`MASS::mvrnorm(n, 0, covariance)`, through the same LAPACK and BLAS routines."""
        from scipy import linalg

        # numpy's driver gives some eigenvectors the other sign.
        values, vectors = linalg.eigh(covariance, driver="evr")
        factor = vectors[:, ::-1] * np.sqrt(np.maximum(values[::-1], 0))
        return linalg.blas.dgemm(1.0, factor, self._normal_columns(n, len(values)).T).T

    def cholesky_normal(self, n: int, covariance: Floats) -> Floats:
        """`matrix(rnorm(n * p), n) %*% chol(covariance)`."""
        from scipy import linalg

        factor = linalg.cholesky(covariance)
        return linalg.blas.dgemm(1.0, self._normal_columns(n, len(factor)), factor)

    def _normal_columns(self, n: int, columns: int) -> Floats:
        return self.normal(n * columns).reshape(columns, n).T
