"""Options as the user types them: in Python, in a shell or in R."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import zip_longest
from typing import Any, Literal

Dialect = Literal["python", "shell", "r"]
# The command's flags that are not simply the argument's name.
FLAGS = {"steps": "step", "kinds": "kind", "pairs": "pair", "curves": "curve", "labels": "label"}
# What stands for an option in a dialect that lacks it.
ELSEWHERE = {
    "shell": {name: f"`{name}` (in Python or R)" for name in ("fit", "groups", "joint", "output")},
    "r": {"features": "the formula"},
}
_dialect: ContextVar[tuple[Dialect, str]] = ContextVar("dialect", default=("python", ""))


@contextmanager
def speaking(dialect: Dialect, command: str = "") -> Iterator[None]:
    """`command` is what was typed in a shell, so that messages can offer it with more options."""
    token = _dialect.set((dialect, command))
    try:
        yield
    finally:
        _dialect.reset(token)


def option(name: str, value: Any = ...) -> str:
    """An option for a message, with a value if one is given. Lists and dicts may nest."""
    dialect = _dialect.get()[0]
    if name in ELSEWHERE.get(dialect, ()):
        return ELSEWHERE[dialect][name]
    if dialect == "shell":
        flag = "--" + FLAGS.get(name, name).replace("_", "-")
        if value is None or value is False or (isinstance(value, Mapping) and not value):
            return f"--no-{name}"
        if value is ... or value is True:
            return flag
        return " ".join(f"{flag} {shlex.quote(word)}" for word in _in_shell(value))
    if value is ...:
        return f"`{name}`"
    return f"{name}={value!r}" if dialect == "python" else f"{name} = {_in_r(value)}"


def the_table() -> str:
    return {"python": "X", "r": "`data`", "shell": "the file"}[_dialect.get()[0]]


def spelled(value: Any) -> str:
    """A value for a message. R writes its logicals and collections in its own way."""
    is_own = _dialect.get()[0] == "r" and isinstance(value, bool | list | Mapping)
    return _in_r(value) if is_own else repr(value)


def to_paste(added: Mapping[str, Any], given: Mapping[str, Any]) -> str:
    """A whole command with options added, or arguments that include what was `given` for each."""
    dialect, command = _dialect.get()
    if dialect == "shell":
        return " ".join([command, *(option(name, value) for name, value in added.items())]).strip()
    return ", ".join(option(name, joined(given.get(name), value)) for name, value in added.items())


def joined(first: Any, second: Any) -> Any:
    """Two values of one option as one. Lists and dicts add up; otherwise the second stands."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return {**first, **{key: joined(first.get(key), value) for key, value in second.items()}}
    return [*first, *second] if isinstance(first, list) and isinstance(second, list) else second


def _in_shell(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={word}" for key, each in value.items() for word in _in_shell(each)]
    return list(map(str, value)) if isinstance(value, list | tuple) else [str(value)]


def _in_r(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple):
        items = list(value.values() if isinstance(value, Mapping) else value)
        names = [f"{_r_name(str(key))} = " for key in value] if isinstance(value, Mapping) else []
        if len(items) == 1 and not names and not isinstance(items[0], list | tuple):
            return _in_r(items[0])
        is_nested = not items or any(isinstance(item, list | tuple) for item in items)
        entries = map("".join, zip_longest(names, map(_in_r, items), fillvalue=""))
        return f"{'list' if is_nested else 'c'}({', '.join(entries)})"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return (
        "NULL" if value is None else str(value).upper() if isinstance(value, bool) else str(value)
    )


def _r_name(name: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z][\w.]*", name) and name not in ("in", "if", "next", "repeat")
    return name if is_plain else _in_r(name)
