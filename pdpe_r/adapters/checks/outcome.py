"""Predictions are of the outcome that we name: its class, its scale, and from the right columns.

A weak or noisy model is still a model. Each check refuses only where the data show beyond doubt
that some other reading fits y, and this one does not.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy.special import expit

from pdpe_r.adapters.checks.probe import Probe, joined
from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.family import Family
from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

# In standard errors. Luck alone goes this far for one useless model in 10,000.
BEYOND_DOUBT = 3.7
# What predictions may be of in place of y, and the way back.
LINKS: tuple[tuple[str, Callable[[Floats], Floats]], ...] = (
    ("its logarithm", np.exp),
    ("its logarithm", np.expm1),
    ("its logarithm", lambda values: 10**values),
    ("its square root", np.square),
    ("its exponential", np.log),
)
MOST_SWAPPED, SWAP_ROWS = 30, 300


def correlation(first: Floats, second: Floats) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.sqrt((first @ first) * (second @ second)) or 1))


def check_direction(predicted: Floats, y: Floats, family: Family, units: int) -> None:
    """`units` counts the independent rows or clusters."""
    agreement = correlation(predicted, y)
    if agreement * np.sqrt(units) < -BEYOND_DOUBT and agreement < -0.1:
        sense = family.positive if family.binary else "high"
        raise InputError(
            f"The model's predictions fall where {family.name!r} is {sense} (correlation "
            f"{agreement:.2f}), so they are of the other class, or y or the order of columns is "
            f"not as in training. The model must predict the class that {option('positive')} names."
        )


def wrong_scale(predicted: Floats, y: Floats, family: Family, output: str) -> str | None:
    """The refusal, if the predictions are plainly not on the scale of y."""
    low, high = y.min(), y.max()
    if family.binary and output != "value" and predicted.min() >= 0 and predicted.max() <= 1:
        return None
    span = f"The model's predictions run from {predicted.min():.3g} to {predicted.max():.3g}"
    if family.binary and (low, high) == (0, 1):
        # A straight line through 0s and 1s strays a little, but keeps their mean.
        bias, as_logits = (abs(p.mean() - y.mean()) for p in (predicted, expit(predicted)))
        is_biased = bias > max(
            0.15 if output == "unknown" else 0.3, 2 * as_logits, BEYOND_DOUBT / np.sqrt(len(y))
        )
        strays = np.mean(np.abs(predicted - 0.5) > 0.75) > 0.25 and output == "unknown"
        if strays or (is_biased and predicted.min() < 0):
            return (
                f"{span}, which is not the scale of the two classes of {family.name!r}. If they "
                f"are log-odds, pass {option('output', 'logit')}; else return probabilities."
            )
    advice = "Pass y as the model was trained on it, or return predictions on the scale of y."
    if not family.binary and (link := _better_link(predicted, y, output == "unknown")):
        return f"{span}: they fit {family.name!r} only as {link}. {advice}"
    lower, upper = np.quantile(predicted, [0.1, 0.9])
    margin = 0 if len(y) >= 100 and not family.binary else y.std()
    is_apart = upper < low - margin or lower > high + margin
    is_apart = is_apart and abs(predicted.mean() - y.mean()) > y.std()
    # Other units, such as thousands or per cent.
    is_wider = upper - lower > 10 * (high - low)
    is_smaller = low >= 0 and 30 * np.abs(predicted).mean() < y.mean()
    if len(y) >= 20 and (
        is_apart or ((is_wider or is_smaller) and correlation(predicted, y) > 0.2)
    ):
        return f"{span}, but {family.name!r} from {low:.3g} to {high:.3g}. {advice}"
    return None


def _better_link(predicted: Floats, y: Floats, may_be_of_mean: bool) -> str | None:
    """A function may return the link of y's mean, where an estimator has a transformed y."""
    miss, bias = np.abs(predicted - y), abs(predicted.mean() - y.mean())
    # On its own scale a model does about as well as a constant, at the least.
    constant = np.abs(y - np.median(y)).mean()
    is_biased = may_be_of_mean and bias > max(0.2 * y.std(), 1.5 * _doubt(y - predicted))
    if miss.mean() < 1.05 * constant and not is_biased:
        return None
    for words, inverse in LINKS if y.min() >= 0 else LINKS[-1:]:
        with np.errstate(all="ignore"):
            undone = inverse(predicted)
            gain = miss - np.abs(undone - y)
            is_nearer = gain.mean() > max(0.1 * miss.mean(), _doubt(gain))
            is_centred = is_biased and abs(undone.mean() - y.mean()) < bias / 3
            fits = (miss - gain).mean() < 1.15 * constant and correlation(undone, y) > 0.1
            if fits and (is_nearer or is_centred):
                return words
    return None


def _doubt(gains: Floats) -> float:
    return BEYOND_DOUBT * float(gains.std()) / np.sqrt(len(gains))


def check_column_order(probe: Probe, y: Floats) -> None:
    """A model that knows no names cannot tell us that it was trained on another order.

    It shows in a model that does far worse than a straight line, until columns change places.
    """
    movable = [j for j in probe.numeric if np.isfinite(probe.columns[j]).all()]
    if not 1 < len(movable) <= min(MOST_SWAPPED, len(y) / 10) or not y.std():
        return
    design = np.column_stack([np.ones(len(y)), *(probe.columns[j] for j in movable)])
    line = np.sum((design @ np.linalg.lstsq(design, y)[0] - y) ** 2) / (len(y) - design.shape[1])
    attainable = y.var() - line
    reached = y.var() * correlation(probe.observed, y) ** 2
    if attainable < 0.05 * y.var() or reached > 0.6 * attainable:
        return
    order = _best_order(probe, movable, y[:SWAP_ROWS])
    moved = [label for j, label in enumerate(probe.labels) if order[j] != j]
    if not moved or (swapped := probe.attempt([probe.columns[j] for j in order])) is None:
        return
    loss = (swapped - y) ** 2
    gain = (probe.observed - y) ** 2 - loss
    is_good = y.var() - loss.mean() > 0.95 * attainable
    if is_good and gain.mean() > max(0.2 * attainable, _doubt(gain)):
        better = quoted([probe.labels[j] for j in order], most=MOST_SWAPPED)
        raise InputError(
            f"The model predicts y badly, but well once {quoted(moved)} change places, so it was "
            f"trained on another order of columns, such as {better}. Pass them in that order or, "
            "if they are in order, leave y out."
        )


def _best_order(probe: Probe, movable: list[int], y: Floats) -> Integers:
    """Make the best exchange of two columns, for as long as one helps."""
    columns, order = probe.head(len(y)), np.arange(len(probe.labels))
    loss = np.mean((probe.observed[: len(y)] - y) ** 2)
    for _ in range(2 * len(movable)):
        orders = np.tile(order, (len(movable) * (len(movable) - 1) // 2, 1))
        for each, pair in zip(orders, map(list, combinations(movable, 2)), strict=True):
            each[pair] = each[pair[::-1]]
        predicted = probe.attempt(joined([[columns[j] for j in each] for each in orders]))
        if predicted is None:
            break
        losses = np.mean((predicted.reshape(len(orders), -1) - y) ** 2, axis=1)
        if losses.min() > loss - 0.01 * min(loss, y.var()):
            break
        order, loss = orders[losses.argmin()], losses.min()
    return order
