"""The breast-cancer study: train the source's network on several splits, and explain each."""

from importlib.util import find_spec

import pandas as pd

from pdpe_r.adapters.dispatch import as_predictor
from pdpe_r.analysis.explaining import explain
from pdpe_r.attribution.comparison import compare
from pdpe_r.networks.native_engine import NativeEngine
from pdpe_r.study.breast_cancer_findings import SPLITS, breast_cancer_findings
from pdpe_r.study.breast_cancer_network import load_tumours, one_thread, split_rows, train_network
from pdpe_r.study.findings import Section

QUICK_SPLITS = 2
# The random rows of each split that SHAP and LIME explain.
ROWS, QUICK_ROWS = 40, 15


def run_breast_cancer(quick: bool) -> Section:
    """Split s, counted from 1, draws its rows, its weights and its samples from the seed s."""
    # The shap package takes longer to load and compile than a quick run takes in all.
    shapley_method = "iml" if quick or find_spec("shap") is None else "sampled"
    methods = ["shap", "lime"] if find_spec("lime") else ["shap"]
    count, rows = (QUICK_SPLITS, QUICK_ROWS) if quick else (SPLITS, ROWS)
    rates, comparisons = [], []
    with one_thread():
        raw, y = load_tumours()
        for split in range(1, count + 1):
            training, test = split_rows(len(y), split)
            X = (raw - raw.iloc[training].mean()) / raw.iloc[training].std()
            predictor = as_predictor(train_network(X.iloc[training], y.iloc[training], split), X)
            accuracy = NativeEngine().accuracy(y.to_numpy(float)[test], predictor(X.iloc[test]))
            rates.append({"split": split, **vars(accuracy)})
            comparisons.append(
                compare(
                    predictor,
                    X,
                    methods=methods,
                    rows=rows,
                    shapley_method=shapley_method,
                    seed=split,
                    progress=False,
                )
            )
            if split == 1:
                pairs = explain(predictor, X, y, progress=False).interactions
    return breast_cancer_findings(pd.DataFrame(rates), comparisons, pairs)
