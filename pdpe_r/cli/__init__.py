"""The `pdpe-r` command. Each subcommand imports its libraries only when it runs."""

import atexit
import gc
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

import click

from pdpe_r.data.questions import OpenQuestionsError
from pdpe_r.errors import PdpeError
from pdpe_r.version import __version__

GARBAGE_THRESHOLD = 100_000
COMMANDS = {
    "explain": "Explain a table of yours, and write a report.",
    "replicate": "Repeat the published studies, and check their claims.",
    "validate": "Check Python's numbers against live R.",
    "doctor": "Show what is installed, what is missing and how to mend it.",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return import_module(f"pdpe_r.cli.{name}").command if name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="pdpe-r")
def program() -> None:
    """Explain a model by moving each feature and averaging the change in its prediction."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command. Whatever goes wrong is told in a line or two."""
    # Searching the libraries' objects for garbage, as they load and at exit, is a fifth of a run.
    gc.set_threshold(GARBAGE_THRESHOLD)
    atexit.register(gc.freeze)
    try:
        with _unwinding_when_killed(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"Warning: {message}")
            status = program.main(arguments, prog_name="pdpe-r", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = error.exit_code
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f"See '{context.command_path} --help'." if context else ""
        _fail(f"Error: {error.format_message()}", error.exit_code, hint)
    except (click.Abort, KeyboardInterrupt):
        _fail("Interrupted.", 130)
    except Terminated as stop:
        _fail("Terminated.", stop.args[0])
    except Exception as error:
        if os.environ.get("PDPE_R_DEBUG"):
            raise
        _fail_with(error)
    sys.exit(status if isinstance(status, int) else 0)


class Terminated(SystemExit):
    """The process got SIGTERM, or its terminal hung up."""


@contextmanager
def _unwinding_when_killed() -> Iterator[None]:
    """Unwinding, rather than dying on the spot, lets a killed run remove its unfinished files."""
    stops = {signal.SIGINT: KeyboardInterrupt, signal.SIGTERM: Terminated}
    if hasattr(signal, "SIGHUP"):  # Windows has none.
        stops[signal.SIGHUP] = Terminated
    reminders: list[threading.Timer] = []

    def stop(number: int, _: object) -> None:
        # An import or a finaliser can swallow the exception, so it is raised until it gets out.
        reminders.append(threading.Timer(1, signal.raise_signal, [number]))
        reminders[-1].start()
        if not isinstance(sys.exception(), KeyboardInterrupt | Terminated | click.Abort):
            raise stops[signal.Signals(number)](128 + number)

    heeded = [number for number in stops if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
    finally:
        for reminder in reminders:
            reminder.cancel()
        for number, handler in previous.items():
            signal.signal(number, handler)


def _fail_with(error: Exception) -> NoReturn:
    if isinstance(error, OpenQuestionsError):
        for line in str(error).splitlines():
            _say(line)
        sys.exit(1)
    if isinstance(error, PdpeError):
        _fail(f"Error: {error}")
    if isinstance(error, MemoryError):
        _fail("Error: the machine ran out of memory. Try fewer rows, columns or --jobs.")
    if isinstance(error, OSError):
        where = f": {error.filename}" if error.filename else ""
        _fail(f"Error: {error.strerror or error}{where}")
    _fail(f"Error: {type(error).__name__}: {error}", hint="Set PDPE_R_DEBUG=1 for the traceback.")


def _fail(message: str, status: int = 1, hint: str = "") -> NoReturn:
    for line in filter(None, (message, hint)):
        _say(line)
    sys.exit(status)


def _say(message: str) -> None:
    """One line, with nothing in it that a terminal would obey."""
    line = re.sub(r"\s*\n\s*", " ", message.rstrip())
    click.echo("".join(mark if mark.isprintable() else " " for mark in line), err=True)
