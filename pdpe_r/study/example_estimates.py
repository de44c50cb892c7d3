"""Estimates on fresh data that between them use every part of the estimator, for R to repeat."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from pdpe_r.analysis.estimating import estimate
from pdpe_r.results.estimation import Estimation


def example_estimates(n: int, seed: int) -> Iterator[tuple[str, Estimation]]:
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"age": random.normal(size=n), "dose": random.lognormal(size=n)})
    X = X.assign(drug=random.integers(2, size=n), site=random.choice(["a", "b", "c"], n))
    index = X["age"] * (X["drug"] - 0.3) - 0.5 * np.log(X["dose"]) + 0.5 * (X["site"] == "b")
    run = partial(estimate, pairs=[("age", "drug")], features=list(X), seed=seed, progress=False)

    ill = random.random(n) < expit(index)
    yield "binary", run(X, ill, by="drug", curves="dose", joint=[("age", "dose", "site")])
    weights, cluster = random.uniform(1, 4, n), random.integers(n // 4, size=n)
    score = index + random.normal(size=n)
    yield "weighted clusters", run(X, score, by="site", weights=weights, cluster=cluster)
    years = random.uniform(1, 4, n)
    yield "counts", run(X, random.poisson(years * np.exp(index / 3)), time=years, family="count")
    event, lost = random.exponential(np.exp(-index / 2)), random.exponential(4, n)
    gaps = X.assign(age=X["age"].mask(random.random(n) < 0.1))
    censored = run(gaps, event < lost, time=np.minimum(event, lost), horizon=1, imputations=2)
    yield "censored, with gaps", censored
