"""The settings, seeds and versions that a result carries."""

import platform
import sys
from collections.abc import Iterator, Mapping
from typing import Any

# Reported if loaded, since only then can they have shaped the numbers.
LIBRARIES = (
    *("pdpe_r", "numpy", "pandas", "scipy", "numba", "sklearn", "statsmodels"),
    *("xgboost", "lightgbm", "torch", "shap"),
)


class Record(Mapping[str, Any]):
    """A read-only mapping that, unlike `MappingProxyType`, can be pickled."""

    def __init__(self, entries: Mapping[str, Any]) -> None:
        self._entries = dict(entries)

    def __getitem__(self, key: str) -> Any:
        return self._entries[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return repr(self._entries)


def record(engine: Any, **settings: Any) -> Record:
    versions = {"python": platform.python_version()}
    for name in LIBRARIES:
        if version := getattr(sys.modules.get(name), "__version__", None):
            versions[name] = str(version)
    if engine:
        versions |= engine.versions()
    return Record({**settings, "engine": engine.name if engine else "native", "versions": versions})
