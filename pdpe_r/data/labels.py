"""The labels of classes and levels: their order, their text, and which is positive."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

from pdpe_r.data.frames import plain, quoted
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

# Negative, then positive. 1/2 is absent because both directions are in common use.
CONVENTIONS = (
    ("0", "1"),
    ("0.0", "1.0"),
    ("-1", "1"),
    ("-1.0", "1.0"),
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("neg", "pos"),
    ("negative", "positive"),
    ("absent", "present"),
    ("unchecked", "checked"),
)


# Control characters break XML and steer terminals; direction marks reorder their neighbours.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(value: Any) -> str:
    return _UNPRINTABLE.sub(" ", str(value))


def choose_positive(classes: Sequence[Hashable], positive: Hashable | None) -> Hashable:
    """The class that `positive` names or, without it, the one that convention makes positive."""
    labels = [plain(label) for label in classes]
    if positive is not None:
        return find_label(labels, positive, "The positive class")
    if (conventional := conventional_positive(labels)) is not None:
        return conventional
    raise InputError(
        f"Say which class is positive: pass {option('positive')}, as one of "
        f"{quoted(in_order(labels))}."
    )


def conventional_positive(labels: Sequence[Hashable]) -> Hashable | None:
    by_word = {str(label).strip().lower(): label for label in labels}
    for negative, positive in CONVENTIONS:
        if len(labels) == 2 and by_word.keys() == {negative, positive}:
            return by_word[positive]
    return None


def find_label(labels: Sequence[Hashable], wanted: Hashable, what: str) -> Hashable:
    """The label equal to `wanted`, or spelled as it: a command line and R give only text."""
    for label in labels:
        if label == wanted:
            return label
    for label in labels:
        if str(wanted) in (str(label), label_text(label)) or str(label) == label_text(wanted):
            return label
    raise InputError(f"{what} {wanted!r} is not among {quoted(labels)}.")


def label_text(label: Hashable) -> str:
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)


def in_order(labels: Any) -> list[Hashable]:
    """Numbers ascending, then the rest alphabetically: an order that no row order can change."""
    values = [plain(label) for label in labels]
    numbers = sorted(value for value in values if isinstance(value, int | float))
    return numbers + sorted((v for v in values if not isinstance(v, int | float)), key=str)
