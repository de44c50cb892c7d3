"""What one cell's text means: nothing, a number, a date or a word."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from pdpe_r.data.labels import printable

MISSING = frozenset(
    ("", "?", "na", "n/a", "n.a", "nan", "nat", "null", "<na>", "\\n", "missing", "(missing)")
) | {"#n/a", "#na", "#nv", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
DASHES = frozenset(("-", "--", "---", "–", "—"))
# Among words these can be answers, as in "none, mild, severe".
MISSING_AMONG_NUMBERS = (
    MISSING
    | DASHES
    | {"none", "nd", "n.d", "n/d", "nk", "unk", "unknown", "refused", "don't know"}
    | {f"not {word}" for word in ("applicable", "available", "done", "known", "measured")}
    | {f"not {word}" for word in ("recorded", "reported")}
)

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


def read_number(text: str, decimal: str) -> float | None:
    """The number that `text` spells with this decimal mark, thousands separators allowed."""
    text = text if text.isascii() else text.translate(_SIGNS)
    return float(text.translate(_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(text) else None


def is_number(text: str) -> bool:
    return any(read_number(text, mark) is not None for mark in ".,")


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that most cells prove: "12,5" proves a comma, and "1,234" proves nothing."""
    votes: Counter[str] = Counter()
    for text in texts:
        marks = [
            mark for mark in ".," if not text.isdigit() and read_number(text, mark) is not None
        ]
        if len(marks) == 1:
            votes[marks[0]] += 1
            if votes.total() == 100:
                break
    return votes.most_common(1)[0][0] if votes else None
