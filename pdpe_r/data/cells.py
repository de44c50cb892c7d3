"""What one cell's text means: nothing, a number, a date or a word."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import islice

import pandas as pd

from pdpe_r.data.labels import printable

# These sets hold spelling keys. No one means a blank or a spreadsheet's error as an answer.
BLANKS = frozenset(
    ("", "<na>", "\\n", "#n/a", "#na", "#nv", "#null!", "#div/0!", "#value!", "#ref!", "#num!")
) | {"#name?"}
DASHES = frozenset(("-", "--", "---", "–", "—"))
# Missing among numbers. Among words they may be answers: North America, a negative stain.
MARKERS = DASHES | {"?", "na", "n/a", "n.a", "nan", "nat", "null", "missing", "(missing)"}
NOT_KNOWN = {"nk", "unk", "unknown", "refused", "don't know"} | {
    f"not {word}" for word in ("available", "done", "known", "measured", "recorded", "reported")
}
NO_NUMBER = BLANKS | MARKERS | NOT_KNOWN
# A word among numbers that says nothing about a person, and so may be quoted however rare.
HARMLESS = re.compile(r"(?i)[<>≤≥]=? ?[\d.,]{1,6}|none|n\.?d\.?")
# With more distinct values than this, numbers are measurements rather than names of groups.
FEW_VALUES = 10

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\u200b\u200e\u200f\ufeff\xad]")
_SIGNS = str.maketrans("\u2212\u2013\uff0d\uff0b\uff0e\uff0c\u2019", "---+.,'")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_LOSS = re.compile(r"([$€£¥]?) ?\((.+)\)")
_WITH_UNIT = re.compile(
    r"([-+−]?)([$€£¥]?) ?([-+−]?\d[\d.,' ]*?) ?((?:[^\d\s.,:/+-]\D{0,10}[23]?)?)"
)
_CHOICES = re.compile(r"[1-9]\d?(, ?[1-9]\d?)*")
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_DAY, _YEAR = r"[0-3]?\d(st|nd|rd|th)?", r"(19|20)\d\d"
_TIME = r"[0-2]?\d:[0-5]\d(:[0-5]\d(\.\d+)?)?( ?[ap]m)?( ?(z|utc|[+-][\d:]+))?"
DATE = re.compile(
    rf"(\w+day,? )?(({_YEAR}|[0-3]?\d)[-/.] ?[0-3]?\d[-/.] ?({_YEAR}|\d\d?)"
    rf"|{_YEAR}[-/][01]\d|[01]?\d[-/]{_YEAR}|{_YEAR}年\d+月(\d+日)?"
    rf"|{_DAY}[-. ]*{_MONTH}([-, ]*({_YEAR}|\d\d))?|{_DAY}[-. ]+[^\W\d]{{3,9}}[-. ]+{_YEAR}"
    rf"|{_MONTH}[- ]({_DAY},? )?({_YEAR}|\d\d))([ t:,]+{_TIME})?"
    rf"|(?!1:\d+$){_TIME}",  # 1:40 is a titre.
    re.IGNORECASE,
)


def tidy(cell: object) -> str:
    """The text as it looks: without stray spaces or invisible marks, and with whole accents."""
    text = cell if isinstance(cell, str) else "" if pd.isna(cell) is True else str(cell)
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", printable(_INVISIBLE.sub("", text)))
    return " ".join(text.split())


def spelling_key(text: str) -> str:
    """Equal for "Male", "MALE" and "male."."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def name_key(name: object) -> str:
    """Equal for "Blood Pressure", "blood_pressure" and "BloodPressure"."""
    return re.sub(r"[\s_.]", "", spelling_key(tidy(name)))


def read_number(text: str, decimal: str) -> float | None:
    """The number that `text` spells with this decimal mark, thousands separators allowed."""
    text = text if text.isascii() else text.translate(_SIGNS)
    return float(text.translate(_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(text) else None


def is_number(text: str) -> bool:
    return read_number(text, ".") is not None or read_number(text, ",") is not None


def split_unit(text: str) -> tuple[str, str] | None:
    """The number and the unit of "12", "12 kg", "$1,200" or an accountant's "(1,997)"."""
    if is_number(text):
        return text, ""
    loss = _LOSS.fullmatch(text)
    match = _WITH_UNIT.fullmatch(f"-{loss[1]}{loss[2]}" if loss else text)
    if match and is_number(number := match[1] + match[3]):
        return number, match[2] + match[4]
    return None


def lists_choices(texts: Collection[str]) -> bool:
    """Whether commas join answers, as in "1", "2" and "1,2". Decimals would give "2,2" or "0,5"."""
    joined = [text for text in texts if "," in text and text[-1:].isdigit()]
    if not joined or not all(map(_CHOICES.fullmatch, joined)):
        return False
    lists = [text.replace(" ", "").split(",") for text in joined]
    firsts, later = {*texts, *(p[0] for p in lists)}, {part for p in lists for part in p[1:]}
    never_twice = all(len(set(parts)) == len(parts) for parts in lists)
    return never_twice and later != {"5"} and 2 * len(later & firsts) >= len(later)


def decimal_mark(texts: Iterable[str], least: int = 1) -> str | None:
    """The mark that most of a column proves: "12,5" proves a comma, and "1,234" nothing."""
    marked = (text for text in texts if text[-1:].isdigit() and not text.isdigit())
    fitting = ([mark for mark in ".," if read_number(text, mark) is not None] for text in marked)
    votes = list(islice((marks[0] for marks in fitting if len(marks) == 1), 7))
    return max(".,", key=votes.count) if len(votes) >= least else None


def shown_mark(columns: Iterable[Collection[str]], usual: str | None) -> str | None:
    """The decimal mark of a whole table. None if its columns disagree, or a slip may explain it."""
    numbers = [sorted(texts) for texts in columns if not lists_choices(texts)]
    if (marks := set(map(decimal_mark, numbers)) - {None}) <= {usual}:
        return usual
    return marks.pop() if len(marks) == 1 and any(decimal_mark(n, 3) for n in numbers) else None
