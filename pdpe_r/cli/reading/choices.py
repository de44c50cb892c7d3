"""What the user asked of each column, matched to the file's own names."""

from collections.abc import Mapping, Sequence
from typing import Any

from pdpe_r.data.features import check_kind
from pdpe_r.errors import InputError
from pdpe_r.files.cells import read_number
from pdpe_r.files.table import find_column


class Choices:
    def __init__(self, given: Mapping[str, Any], names: Sequence[str]) -> None:
        """`given` holds the options as typed on the command line."""
        self._names = names
        self.impute, self.positive = given["impute"], given["positive"]
        self.target = find_column(names, given["target"], "--target")
        self.by, self.cluster, self.weights = (
            None if given[role] is None else find_column(names, given[role], f"--{role}")
            for role in ("by", "cluster", "weights")
        )
        if self.target in (self.by, self.cluster, self.weights):
            raise InputError(f"The target {self.target!r} cannot also group or weight the rows.")
        self.exclude = [name for text in given["exclude"] for name in self._list(text, "--exclude")]
        self.keep = [name for text in given["keep"] for name in self._list(text, "--keep")]
        self.pairs = [
            tuple(find_column(names, name, "--pair") for name in pair) for pair in given["pair"]
        ]
        if any(first == second for first, second in self.pairs):
            raise InputError("--pair takes two different columns.")
        self.reference = dict(self._assignments(given["reference"], "--reference"))
        self.kinds = dict(self._assignments(given["kind"], "--kind"))
        steps = {name: _step(text) for name, text in self._assignments(given["step"], "--step")}
        self.steps = {name: size for name, (size, _) in steps.items()}
        self.step_units = {name: unit for name, (_, unit) in steps.items() if unit}
        for name, kind in self.kinds.items():
            check_kind(name, kind)

        # "<=5" is a value, where "bmi=0" is a column's.
        for_one = [text for text in given["missing"] if "=" in text.lstrip("<>=")]
        self._missing_anywhere = [text for text in given["missing"] if text not in for_one]
        self._missing = self._assignments(for_one, "--missing")

    def missing(self, name: str) -> list[str]:
        return [*self._missing_anywhere, *(word for at, word in self._missing if at == name)]

    def kind(self, name: str) -> str | None:
        """The kind that the user stated, or implied by giving a step."""
        return self.kinds.get(name, "continuous" if name in self.steps else None)

    def _list(self, text: str, option: str) -> list[str]:
        """One name, which may hold commas, or several joined by commas."""
        try:
            return [find_column(self._names, text, option)]
        except InputError:
            return [find_column(self._names, name, option) for name in text.split(",")]

    def _assignments(self, texts: Sequence[str], option: str) -> list[tuple[str, str]]:
        return [pair for text in texts for pair in self._assignment(text, option)]

    def _assignment(self, text: str, option: str) -> list[tuple[str, str]]:
        """Both a name and a value may hold "=", so each is tried as the divide."""
        error = InputError(f"{option} takes COLUMN=VALUE, not {text!r}.")
        for at in (at for at in range(len(text) - 1, 0, -1) if text[at] == "="):
            try:
                return [(name, text[at + 1 :].strip()) for name in self._list(text[:at], option)]
            except InputError as unknown:
                error = unknown
        raise error


def _step(text: str) -> tuple[float, str]:
    """Such as "10" or "10 years"."""
    number, _, unit = text.partition(" ")
    size = read_number(number, ".")
    if not size or "," in number or unit[:1].isdigit():
        raise InputError(f"--step takes a number other than 0, such as 10 or 0.5, not {text!r}.")
    return size, unit.strip()
