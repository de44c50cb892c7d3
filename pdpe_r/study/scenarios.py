"""Simulated data: the paper's six scenarios, users' own, and the seed of each replicate."""

import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import combinations
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.frames import quoted
from pdpe_r.data.limits import MAX_ROWS, check_limit, whole_number
from pdpe_r.errors import InputError
from pdpe_r.networks.engine import Process
from pdpe_r.networks.engines import choose_engine

MAX_SCENARIO_FEATURES = 200
MAX_SIMULATED_CELLS = 500_000_000
MAX_BASE_SEED = 2_000_000_000


def _position(name: Any) -> int:
    if not (isinstance(name, str) and re.fullmatch(r"X[1-9][0-9]{0,8}", name)):
        raise InputError(f"A scenario's features are named X1, X2, ..., not {name!r}.")
    return int(name[1:]) - 1


def _positions(term: Any) -> tuple[int, ...]:
    return tuple(_position(name.strip()) for name in str(term).split(":"))


def _read_terms(terms: Any, what: str, example: str) -> dict[str, float]:
    """Checked terms, with each product's factors in the order of the columns."""
    if not isinstance(terms, Mapping):
        raise InputError(f"{what} must map terms to numbers, as in {{{example!r}: 0.5}}.")
    checked = {}
    for term, value in terms.items():
        positions = sorted(_positions(term))
        if (len(positions) > 1) != (":" in example):
            raise InputError(f"{what} takes terms such as {example!r}, not {term!r}.")
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"The coefficient of {term} must be a finite number, not {value!r}.")
        name = ":".join(f"X{position + 1}" for position in positions)
        if name in checked:
            raise InputError(f"{what} gives {name} twice.")
        checked[name] = float(value)
    return checked


def _read_covariance(values: Any) -> tuple[tuple[float, ...], ...]:
    try:
        matrix = np.array(values, dtype=float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or not np.isfinite(matrix).all():
        raise InputError("covariance must be a square matrix of finite numbers.")
    whole_number(len(matrix), "The size of covariance", 2, MAX_SCENARIO_FEATURES)
    if not np.allclose(matrix, matrix.T, rtol=1e-12, atol=0):
        raise InputError("covariance must be symmetric.")
    eigenvalues = np.linalg.eigvalsh(matrix)
    if eigenvalues[0] <= 1e-12 * eigenvalues[-1]:
        raise InputError(
            f"covariance must be positive definite, but has the eigenvalue {eigenvalues[0]:.3g}."
        )
    return tuple(map(tuple, matrix.tolist()))


@dataclass(frozen=True)
class Scenario:
    """Y = I(sum of terms + standard normal noise > 0), or a fair coin if there is no term.

    X1, X2, ... are normal with mean 0 and `covariance` (by default the identity); those named in
    `binary` then become I(X >= 0). `features` defaults to the size of the covariance, or else the
    highest feature named. Replicate r, counted from 1, is drawn with the seed `seed + r`.
    """

    name: str
    coefficients: Mapping[str, float] = field(default_factory=dict)
    products: Mapping[str, float] = field(default_factory=dict)
    covariance: Any = None
    n: int = 1000
    binary: Sequence[str] = ()
    features: int = 0
    seed: int = 5_000_000
    # mvrnorm's "eigen" draws vary with the processor when eigenvalues repeat; Cholesky's do not.
    factorisation: Literal["eigen", "cholesky"] = "cholesky"

    def __post_init__(self) -> None:
        # The name becomes part of file names.
        if not (isinstance(self.name, str) and re.fullmatch(r"\w[\w-]{0,59}", self.name)):
            raise InputError(
                f"A scenario's name takes up to 60 letters, digits, - and _, not {self.name!r}."
            )
        if self.factorisation not in ("eigen", "cholesky"):
            raise InputError("factorisation must be 'eigen' or 'cholesky'.")
        if not isinstance(self.binary, list | tuple):
            raise InputError(f"binary must be a list of feature names, not {self.binary!r}.")
        coefficients = _read_terms(self.coefficients, "coefficients", "X1")
        products = _read_terms(self.products, "products", "X1:X2")
        covariance = None if self.covariance is None else _read_covariance(self.covariance)
        named = [j + 1 for t in (*coefficients, *products, *self.binary) for j in _positions(t)]
        count = self.features or (len(covariance) if covariance else max([2, *named]))
        count = whole_number(count, "features", 2, MAX_SCENARIO_FEATURES)
        if covariance and len(covariance) != count:
            raise InputError(f"covariance has {len(covariance)} rows, but features is {count}.")
        if max(named, default=0) > count:
            raise InputError(f"The scenario names X{max(named)}, but has {count} features.")
        checked = {
            "coefficients": coefficients,
            "products": products,
            "covariance": covariance,
            "features": count,
            "binary": tuple(sorted(set(self.binary), key=_position)),
            "n": whole_number(self.n, "n", 1, MAX_ROWS),
            "seed": whole_number(self.seed, "seed", 0, MAX_BASE_SEED),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def columns(self) -> list[str]:
        return [f"X{j + 1}" for j in range(self.features)]

    @property
    def terms(self) -> dict[str, float]:
        """The terms that enter the outcome, with their coefficients."""
        return {term: b for term, b in {**self.coefficients, **self.products}.items() if b}

    @property
    def interactions(self) -> list[str]:
        """The pairs of features that share a product, as "X1:X2"."""
        factors = (dict.fromkeys(term.split(":")) for term in self.terms)
        pairs = (":".join(pair) for names in factors for pair in combinations(names, 2))
        return list(dict.fromkeys(pairs))

    def probability(self, x: pd.DataFrame) -> Floats:
        """The true probability that Y = 1."""
        from scipy.special import ndtr

        total = np.zeros(len(x))
        for term, coefficient in self.terms.items():
            total += coefficient * np.prod([x[name] for name in term.split(":")], axis=0)
        return ndtr(total)

    @property
    def process(self) -> Process:
        return Process(
            covariance=np.array(self.covariance) if self.covariance else np.eye(self.features),
            binary=tuple(map(_position, self.binary)),
            terms=tuple((value, _positions(term)) for term, value in self.terms.items()),
            factorisation=self.factorisation,
        )


def _paper_covariance() -> Any:
    matrix = 0.1 * np.eye(10, k=1) + 0.3 * np.eye(10, k=2)
    matrix[0, 1] = matrix[5, 6] = 0.5
    return np.eye(10) + matrix + matrix.T


_PAPER_TERMS: dict[int, tuple[dict[str, float], dict[str, float]]] = {
    1: ({}, {}),
    2: ({"X1": 1, "X2": -0.6, "X3": 0.4, "X6": 0.7, "X7": 0.1, "X8": -0.8}, {}),
    3: ({"X1": 1, "X2": 0.7, "X7": -0.2}, {"X1:X2": -0.4}),
}
PAPER_SCENARIOS = {
    f"{outcome}-{case}": Scenario(
        f"{outcome}-{case}",
        *terms,
        covariance=_paper_covariance() if case == 2 else None,
        binary=("X6", "X7", "X8", "X9", "X10"),
        features=10,
        seed=1_000_000 * outcome + 100_000 * case,
        factorisation="eigen",
    )
    for outcome, terms in _PAPER_TERMS.items()
    for case in (1, 2)
}


def as_scenario(scenario: Any) -> Scenario:
    if isinstance(scenario, Scenario):
        return scenario
    if not isinstance(scenario, str) or scenario not in PAPER_SCENARIOS:
        raise InputError(
            f"Unknown scenario {scenario!r}. The paper's are {quoted(PAPER_SCENARIOS)}."
        )
    return PAPER_SCENARIOS[scenario]


def read_scenarios(path: str | PathLike[str]) -> list[Scenario]:
    """The `[[scenario]]` tables of a TOML file. Their keys are the fields of `Scenario`."""
    try:
        document = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read scenarios from {path}: {error}") from error
    entries = document.pop("scenario", None)
    is_tables = isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)
    if document or not entries or not is_tables:
        raise InputError(f"{path} must hold one or more [[scenario]] tables and nothing else.")
    known = [item.name for item in fields(Scenario)]
    for entry in entries:
        if unknown := [key for key in entry if key not in known]:
            raise InputError(f"{path}: unknown key {quoted(unknown)}. Use {quoted(known, 20)}.")
        if "name" not in entry:
            raise InputError(f"{path}: each [[scenario]] needs a name.")
    return [Scenario(**entry) for entry in entries]


def simulate(
    scenario: str | Scenario, n: int | None = None, seed: int = 1, engine: str = "auto"
) -> pd.DataFrame:
    """The data that R draws after `set.seed(seed)`: columns X1, X2, ... and Y.

    `scenario` is one of the paper's ("1-1" to "3-2") or your own; `n` defaults to its size.
    """
    scenario = as_scenario(scenario)
    rows = scenario.n if n is None else whole_number(n, "n", 1, MAX_ROWS)
    check_limit(rows * scenario.features, MAX_SIMULATED_CELLS, "values", "Draw fewer rows.")
    seed = whole_number(seed, "seed", 1 - 2**31, 2**31 - 1)
    x, y = choose_engine(engine).draw(scenario.process, rows, seed)
    columns = {
        name: values.astype(int) if name in scenario.binary else values
        for name, values in zip(scenario.columns, x.T, strict=True)
    }
    return pd.DataFrame(columns | {"Y": y.astype(int)})
