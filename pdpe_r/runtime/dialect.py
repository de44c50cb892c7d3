"""Options as the user types them: in Python, in a shell or in R."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

Dialect = Literal["python", "shell", "r"]
# The command's flags that are not simply the argument's name.
FLAGS = {"steps": "step", "kinds": "kind", "pairs": "pair", "curves": "curve"}
_dialect: ContextVar[Dialect] = ContextVar("dialect", default="python")


@contextmanager
def speaking(dialect: Dialect) -> Iterator[None]:
    token = _dialect.set(dialect)
    try:
        yield
    finally:
        _dialect.reset(token)


def option(name: str, value: Any = ...) -> str:
    """An option for a message, with a value if one is given."""
    dialect = _dialect.get()
    if dialect == "shell":
        flag = FLAGS.get(name, name).replace("_", "-")
        if value is None:
            return f"--no-{name}"
        return f"--{flag}" if value is ... else f"--{flag} {shlex.quote(str(value))}"
    if value is ...:
        return f"`{name}`"
    return f"{name}={value!r}" if dialect == "python" else f"{name} = {_in_r(value)}"


def _in_r(value: Any) -> str:
    return "NULL" if value is None else str(value).upper() if value is True else repr(value)
