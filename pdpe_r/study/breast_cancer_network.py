"""The Wisconsin data, and the PyTorch network that Sathyan, Weinberg and Cohen (2022) fit to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.arrays import Integers
from pdpe_r.runtime.optional import require

CREDIT = (
    "Wisconsin Diagnostic Breast Cancer data, by William Wolberg, Nick Street and Olvi "
    "Mangasarian (UCI Machine Learning Repository), as scikit-learn ships it."
)
# The source's settings.
TRAINING_SHARE, LEARNING_RATE, BATCH, EPOCHS = 0.8, 0.001, 32, 100
# Ours: it gives only the number of layers.
WIDTHS = (64, 32, 16)


def load_tumours() -> tuple[pd.DataFrame, pd.Series]:
    """The 30 measurements, and 1 for a malignant tumour, which scikit-learn codes as 0."""
    from sklearn.datasets import load_breast_cancer

    X, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    return X, (1 - benign).rename("malignant")


def split_rows(count: int, seed: int) -> tuple[Integers, Integers]:
    """Training rows and test rows, at random and not stratified."""
    order, cut = np.random.default_rng(seed).permutation(count), round(TRAINING_SHARE * count)
    return order[:cut], order[cut:]


def train_network(X: pd.DataFrame, y: pd.Series, seed: int) -> Any:
    """A module that returns the probabilities of benign and malignant."""
    torch = require("torch", "torch")
    inputs, labels = torch.tensor(X.to_numpy(np.float32)), torch.tensor(y.to_numpy(np.int64))
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        layers = []
        for before, after in pairwise((X.shape[1], *WIDTHS)):
            layers += [torch.nn.Linear(before, after), torch.nn.ReLU()]
        logits = torch.nn.Sequential(*layers, torch.nn.Linear(WIDTHS[-1], 2))
        optimiser = torch.optim.Adam(logits.parameters(), LEARNING_RATE, fused=True)
        for _ in range(EPOCHS):
            for batch in torch.randperm(len(X)).split(BATCH):
                optimiser.zero_grad()
                # This loss applies the softmax itself.
                torch.nn.functional.cross_entropy(logits(inputs[batch]), labels[batch]).backward()
                optimiser.step()
    return torch.nn.Sequential(logits, torch.nn.Softmax(dim=1)).eval()


@contextmanager
def one_thread() -> Iterator[None]:
    """Keeps PyTorch's sums in one order, whatever the number of cores."""
    torch = require("torch", "torch")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
