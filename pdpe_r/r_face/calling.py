"""The one door through which R calls a verb."""

import sys
import threading
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from pdpe_r.errors import PdpeError
from pdpe_r.r_face.crossing import from_r, to_r
from pdpe_r.r_face.verbs import VERBS
from pdpe_r.runtime.dialect import speaking
from pdpe_r.runtime.progress import drawing_with

REDRAW_SECONDS = 0.2

# R exits without shutting Python down. joblib's tracker process then tidies up after the workers,
# and need not say so.
sys.warnoptions.append("ignore:resource_tracker:UserWarning")


def call(verb: str, arguments: Any, draw: Any) -> Any:
    """Errors that users can act on, and warnings, come back as values for R to signal."""
    reply: dict[str, Any] = {}
    with (
        speaking("r"),
        drawing_with(partial(_ConsoleBar, from_r(draw))),
        warnings.catch_warnings(record=True) as caught,
    ):
        try:
            reply["value"] = VERBS[verb](**from_r(arguments))
        except (PdpeError, OSError) as error:
            reply["error"] = {"type": type(error).__name__, "message": str(error)}
    return to_r(reply | {"warnings": [str(warning.message) for warning in caught]})


class _ConsoleBar:
    """Progress on R's console, which only the main thread may write to."""

    def __init__(self, draw: Callable[..., None], description: str, total: float | None) -> None:
        self.draw, self.description, self.total = draw, description, total
        self.drawn = -REDRAW_SECONDS

    def update(self, done: float, detail: str) -> None:
        is_due = time.monotonic() - self.drawn > REDRAW_SECONDS
        if is_due and threading.current_thread() is threading.main_thread():
            self.drawn = time.monotonic()
            self.draw(self.description, done / self.total if self.total else None, detail)

    def stop(self) -> None:
        self.draw()
