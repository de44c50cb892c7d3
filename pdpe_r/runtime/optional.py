"""Packages that only some features need."""

from importlib import import_module
from typing import Any

from pdpe_r.errors import MissingDependencyError


def require(module: str, extra: str) -> Any:
    """Import `module`, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingDependencyError(
            f"This needs the package {module.partition('.')[0]!r}, which could not be imported "
            f'({error}). Install it with `pip install ".[{extra}]"` in a clone of pdpe_r.'
        ) from error
