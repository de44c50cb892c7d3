"""The embedded R: started on first use, and entered by one thread at a time through `call`."""

import ctypes
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from pdpe_r.errors import InputError, MissingDependencyError, RError, RWarning
from pdpe_r.r import installation
from pdpe_r.r.objects import RObject, unreferenced

_starting = threading.Lock()


def call(function: str, /, **arguments: Any) -> Any:
    """Run a function of our R scripts and return its value in Python's types.

    R's warnings and errors become Python's, Ctrl-C works, and R's seed is left as it was.
    An argument may be a Python function, which R can call until this call returns.
    """
    return _session().run(function, arguments, convert=True)


def call_for_object(function: str, /, **arguments: Any) -> RObject:
    """As `call`, but the value stays in R."""
    return _session().run(function, arguments, convert=False)


def _session() -> "_Session":
    with _starting:
        return _start()


@cache
def _start() -> "_Session":
    with (
        _variables(installation.start_up_variables()),
        _keeping_ctrl_c(),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "R is not initialized by the main thread")
        try:
            from rpy2 import rinterface
        except (ImportError, OSError) as error:
            raise MissingDependencyError(installation.why_r_did_not_load(str(error))) from error
        if not rinterface.embedded.isinitialized():
            rinterface.embedded.set_initoptions(("pdpe_r", "--quiet", "--no-save", "--no-restore"))
            rinterface.initr(interactive=False)
    return _Session()


@contextmanager
def _keeping_ctrl_c() -> Iterator[None]:
    """rpy2 replaces the handler as it starts. Where R is the host, that handler is set from C."""
    get_handler = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(
        ("PyOS_getsig", ctypes.pythonapi)
    )
    set_handler = ctypes.PYFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p)(
        ("PyOS_setsig", ctypes.pythonapi)
    )
    in_python, in_c = signal.getsignal(signal.SIGINT), get_handler(signal.SIGINT)
    try:
        yield
    finally:
        if in_python is not None and _in_main_thread():
            signal.signal(signal.SIGINT, in_python)
        set_handler(signal.SIGINT, in_c)


@contextmanager
def _variables(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values if name != "R_HOME"}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


class _Session:
    def __init__(self) -> None:
        from rpy2 import rinterface

        from pdpe_r.r import conversion

        self.conversion = conversion
        self.library = rinterface.openrlib.rlib
        # rpy2's own lock, so that other code that takes it also waits for us.
        self.lock = rinterface.openrlib.rlock
        # Under reticulate, R started first and looks after signals itself.
        self.is_guest = rinterface.embedded.is_r_externally_initialized()
        self.callbacks: list[Callable[..., Any]] = []
        # An exception cannot cross R's stack: R is told to stop, and `run` raises it afterwards.
        self.python_error: BaseException | None = None
        base = rinterface.baseenv
        with self.lock:
            # Base R comes before the user's workspace, and the scripts name every other package.
            self.functions = base["new.env"](parent=base[".BaseNamespaceEnv"])
            folder = installation.scripts_folder()
            for script in sorted([*folder.glob("functions/*.R"), *folder.glob("pdpe/R/model-*.R")]):
                base["sys.source"](str(script), envir=self.functions)
            self.dispatch = rinterface.rternalize(self._run_callback)

    def run(self, function: str, arguments: dict[str, Any], convert: bool) -> Any:
        if self.is_guest and not _in_main_thread():
            raise RError("The R that started Python can be called only from the main thread.")
        with self.lock:
            unreferenced.clear()
            # R objects live only inside `_evaluate`, so that all are released under the lock.
            outer_callbacks = len(self.callbacks)
            try:
                kind, value, text, r_warnings = self._evaluate(function, arguments, convert)
            finally:
                del self.callbacks[outer_callbacks:]
                error, self.python_error = self.python_error, None
        if error is not None:
            raise error
        for warning in r_warnings:
            warnings.warn(warning, RWarning, stacklevel=4)
        if kind != "value":
            raise _failure(kind, text[0])
        return value

    def _evaluate(self, function: str, arguments: dict[str, Any], convert: bool) -> tuple:
        from_r = self.conversion.from_r
        sent = self.conversion.to_r(
            {
                name: self._callback(v) if _is_python_function(v) else v
                for name, v in arguments.items()
            }
        )
        with self._interruptible():
            kind, value, text, r_warnings = self.functions["guarded_call"](function, sent)
        value = from_r(value) if convert else RObject(value)
        return kind[0], value, from_r(text), from_r(r_warnings)

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """Stop R when a signal's handler raises, as Ctrl-C's does. rpy2 would swallow that."""
        numbers = (signal.SIGINT, signal.SIGTERM) if _in_main_thread() and not self.is_guest else ()
        handlers = {n: handler for n in numbers if callable(handler := signal.getsignal(n))}

        def handle(number: Any, frame: Any) -> None:
            try:
                handlers[number](number, frame)
            except BaseException as error:
                self.python_error = error
                self.library.R_interrupts_pending = 1

        for number in handlers:
            signal.signal(number, handle)
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            self.library.R_interrupts_pending = 0

    def _callback(self, function: Callable[..., Any]) -> Any:
        self.callbacks.append(function)
        return self.functions["python_function"](self.dispatch, len(self.callbacks) - 1)

    def _run_callback(self, key: Any, arguments: Any) -> Any:
        try:
            result = self.callbacks[key[0]](*self.conversion.from_r(arguments))
            return self.conversion.to_r([result])
        except BaseException as error:
            self.python_error = error
            return self.conversion.to_r(None)


def _is_python_function(value: Any) -> bool:
    return callable(value) and not hasattr(value, "__sexp__")


def _failure(kind: str, text: str) -> BaseException:
    if kind == "interrupt":
        return KeyboardInterrupt()
    if kind == "refused":
        return InputError(text)
    if kind == "package":
        advice = installation.how_to_get_package(text)
        return MissingDependencyError(f"The R package {text} is not installed. {advice}")
    return RError(f"R stopped with: {text}")
