"""Which labels of a time-to-event outcome mean the event, and which mean censoring."""

import re
from collections.abc import Hashable, Sequence

from pdpe_r.data.frames import quoted
from pdpe_r.data.labels import label_text
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

Labels = tuple[Hashable, ...]

NO_EVENT = re.compile(
    r"0|false|no|n|neg(ative)?|none|no event|(right )?cens(or(ed|ing)?)?|alive|living|survived"
    r"|(event|disease|relapse|recurrence) free|lost( to follow ?up)?|ltfu|withdr(ew|awn)"
    r"|end of (study|follow ?up)|ongoing"
)
# CDISC's CNSR is 1 for a censored row, but in other data sets such a column is 1 for an event.
NAMED_FOR_CENSORING = re.compile(r"\b(cnsr|cens|censor|censored|censoring|alive|survived)\b")


def read_events(name: str, classes: Labels, named: Labels) -> tuple[Labels, Labels]:
    """The labels of the event and of censoring, given those `named`. Any others compete."""
    quiet = tuple(label for label in classes if _means_no_event(label))
    if not named:
        named = _only_event(name, classes, quiet)
    others = tuple(label for label in classes if label not in named)
    if set(named) <= set(quiet) and not NAMED_FOR_CENSORING.search(_words(name)):
        raise InputError(
            f"{option('positive')} names the event, but {quoted(named)} in {name!r} reads as no "
            "event. Name the event: the chance of surviving is 1 less its risk. If that is the "
            "event, recode it as 1 and censoring as 0."
        )
    if len(classes) <= 2:
        return named, others
    if censored := tuple(label for label in quiet if label in others):
        return named, censored
    raise InputError(
        f"None of {quoted(others)} in {name!r} is known to mean censoring. Recode censored rows "
        "as 0 or 'censored'; every other label is then a competing event."
    )


def _only_event(name: str, classes: Labels, quiet: Sequence[Hashable]) -> Labels:
    events = tuple(label for label in classes if label not in quiet)
    spelled = [label_text(label).lower() for label in events]
    if not events:
        raise InputError(f"The outcome {name!r} holds no event, only {quoted(classes)}.")
    is_code = all(word in ("1", "2", "true", "yes", "y") for word in spelled)
    if not (is_code and NAMED_FOR_CENSORING.search(_words(name))):
        if len(events) == 1:
            return events
        # As R's Surv reads them.
        if spelled == ["1", "2"] and not quiet:
            return events[1:]
    raise InputError(
        f"Say which value of {name!r} is the event: pass {option('positive')}, as one of "
        f"{quoted(events if len(classes) > 2 else classes)}."
    )


def _means_no_event(label: Hashable) -> bool:
    """Exports often join a code and its words, as in "0:LIVING"."""
    return any(NO_EVENT.fullmatch(_words(part)) for part in label_text(label).split(":"))


def _words(text: str) -> str:
    return re.sub(r"[\s_.-]+", " ", text.lower()).strip()
