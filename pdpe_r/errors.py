"""The errors that users can act on. The command line prints them without a traceback."""


class PdpeError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(PdpeError, ValueError):
    """The data, the model or an option cannot be used as given."""


class MissingDependencyError(PdpeError, ImportError):
    """R, an R package or an optional Python package is not installed."""


class RError(PdpeError, RuntimeError):
    """R signalled an error."""


class RWarning(UserWarning):
    """R signalled a warning."""


class ConvergenceError(PdpeError, RuntimeError):
    """Training stopped before it converged."""

    def __init__(self, message: str, steps: int = 0, gradient: float = float("nan")) -> None:
        super().__init__(message)
        self.steps = steps
        self.gradient = gradient
