import pytest

from pdpe_r.runtime.dialect import option, speaking, to_paste

ADDED = {"exclude": ["a b"], "missing": {"y": [9, 99]}, "complete_rows": True}


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [
        ("python", "exclude=['x', 'a b'], missing={'y': [9, 99]}, complete_rows=True"),
        ("r", 'exclude = c("x", "a b"), missing = list(y = c(9, 99)), complete_rows = TRUE'),
        ("shell", "run --exclude x --exclude 'a b' --missing y=9 --missing y=99 --complete-rows"),
    ],
)
def test_answers_are_spelled_for_the_caller_and_keep_what_was_given(dialect, expected):
    with speaking(dialect, "run --exclude x"):
        assert to_paste(ADDED, {"exclude": ["x"]}) == expected


def test_names_and_pairs_in_r():
    with speaking("r"):
        assert option("steps", {"age": 10, 'a "b"': 1}) == r'steps = c(age = 10, "a \"b\"" = 1)'
        assert option("pairs", [("a", "b")]) == 'pairs = list(c("a", "b"))'
