"""Shapley values against the shap package and R's iml, and LIME against lime, on one thread.

Where the peer is slow it explains only the first rows, and both times are given for one row.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import shap
from lime.lime_tabular import LimeTabularExplainer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.timing import best_time, print_table, seconds, times
from pdpe_r import Network, fit_network, shapley, simulate
from pdpe_r.arrays import Floats
from pdpe_r.attribution.lime_weights import lime_weights

Explainer = Callable[[pd.DataFrame], Any]


def race(
    work: str,
    peer: str,
    X: pd.DataFrame,
    ours: Explainer,
    theirs: Explainer,
    peer_rows: int,
    tolerance: float,
) -> list[str]:
    for explainer in (ours, theirs):
        explainer(X.head(1))
    our_time, our_values = best_time(lambda: ours(X), budget=1.5)
    their_time, their_values = best_time(lambda: theirs(X.head(peer_rows)), budget=1.5)
    gap = np.abs(np.asarray(our_values)[:peer_rows] - np.asarray(their_values)).max()
    assert gap < tolerance, f"{work}: the answers differ by {gap}"
    ours_a_row, theirs_a_row = our_time / len(X), their_time / peer_rows
    ratio = times(theirs_a_row / ours_a_row)
    return [work, peer, seconds(ours_a_row), seconds(theirs_a_row), ratio, f"{gap:.0e}"]


def in_numpy(network: Network) -> Callable[[Floats], Floats]:
    """The network as its user would write it for shap."""

    def forward(x: Floats) -> Floats:
        for layer in network.weights:
            x = 1 / (1 + np.exp(-(x @ layer[1:] + layer[0])))
        return x[:, 0]

    return forward


def probability(model: Any) -> Callable[[Floats], Floats]:
    return lambda x: model.predict_proba(x)[:, 1]


def exact(
    work: str, model: Any, function: Any, X: pd.DataFrame, rows: int, peer_rows: int
) -> list[str]:
    background = X.tail(100)
    peer = shap.ExactExplainer(function, background.to_numpy())
    return race(
        f"Exact, {work}",
        "shap Exact",
        X.head(rows),
        lambda rows: shapley(model, rows, background).values,
        lambda rows: peer(rows.to_numpy(), silent=True).values,
        peer_rows,
        1e-10,
    )


def results() -> Iterator[list[str]]:
    data = simulate("3-1", n=1000, seed=1).astype(float)
    X, y = data.drop(columns="Y"), data["Y"]
    noise = np.random.default_rng(0).normal(size=(1000, 30))
    # shap takes two values as equal if they agree to five digits, and is then off by about 1e-9.
    continuous = (X + noise[:, :10] / 10).round(4)
    for name, table in (("the paper's data", X), ("10 continuous", continuous)):
        network = fit_network(table, y, scale=False)
        yield exact(f"network, {name}", network, in_numpy(network), table, 1000, 200)
        linear = LogisticRegression().fit(table.to_numpy(), y)
        yield exact(f"logistic regression, {name}", linear, probability(linear), table, 100, 100)
    boosted = HistGradientBoostingClassifier(max_iter=20).fit(X.to_numpy(), y)
    yield exact("boosted trees, the paper's data", boosted, probability(boosted), X, 10, 10)

    network = fit_network(X, y, scale=False)
    linear = LogisticRegression().fit(X.to_numpy(), y)
    for name, model, peer_rows in (("network", network, 20), ("logistic regression", linear, 5)):
        yield race(
            f"iml's estimator, {name}",
            "iml",
            X,
            lambda rows, model=model: shapley(model, rows, X, "iml").values,
            lambda rows, model=model: shapley(model, rows, X, "iml", engine="r").values,
            peer_rows,
            1e-12,
        )

    wide = pd.DataFrame(noise).assign(signal=X["X1"]).iloc[:, 1:].add_prefix("x")
    network = fit_network(wide, y, threshold=1, scale=False)
    linear = LogisticRegression().fit(wide.to_numpy(), y)
    for name, model, function in (
        ("network", network, in_numpy(network)),
        ("logistic regression", linear, probability(linear)),
    ):
        peer = shap.PermutationExplainer(function, wide.tail(100).to_numpy(), seed=0)
        yield race(
            f"Sampled, {name}, 30 features",
            "shap Permutation",
            wide.head(50),
            lambda rows, model=model: shapley(model, rows, wide.tail(100), "sampled").values,
            lambda rows, peer=peer: peer(rows.to_numpy(), max_evals=610, silent=True).values,
            50,
            0.1,
        )

    lime = LimeTabularExplainer(wide.to_numpy(), feature_selection="none", random_state=0)

    def by_lime(rows: pd.DataFrame) -> list[list[float]]:
        found = (lime.explain_instance(row, linear.predict_proba) for row in rows.to_numpy())
        return [[weight for _, weight in sorted(each.as_map()[1])] for each in found]

    yield race(
        "LIME, logistic regression, 30 features",
        "lime",
        wide.head(20),
        lambda rows: lime_weights(linear, rows, wide).values,
        by_lime,
        20,
        0.1,
    )


if __name__ == "__main__":
    print_table(["Work", "Peer", "Ours, a row", "Peer, a row", "Ratio", "Largest gap"], results())
