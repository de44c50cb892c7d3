"""What only the owner of a table can say, asked all at once with answers to paste."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import joined, option, to_paste

Answer = dict[str, Any]
# Past this many questions, a line for each answer would bury the user.
MOST_SPELLED_OUT = 12
MOST_TRIALS = 5


@dataclass(frozen=True)
class Question:
    column: Hashable
    text: str
    # What each answer means, and its options. The likeliest comes first. None rules an option out.
    answers: dict[str, Answer]

    @property
    def options(self) -> set[str]:
        return {name for answer in self.answers.values() for name in answer}


# The questions that an answer leaves open.
Left = Callable[[Answer], Sequence[Question]]


class OpenQuestionsError(InputError):
    """Its message has several lines."""

    questions: Sequence[Question] = ()


def in_or_out(name: Hashable, **more: None) -> dict[str, Answer]:
    return {"Leave it out": {"exclude": [name], **more}, "Use it": {"keep": [name], **more}}


def ask(questions: Sequence[Question], given: Mapping[str, Any], left: Left) -> OpenQuestionsError:
    """Each line is tried until it leaves no question, so pasting it brings no second round."""
    count = "A question" if len(questions) == 1 else f"{len(questions)} questions"
    lines = [f"{count} before anything is fitted. Paste the line that fits."]
    if len(questions) > 1:
        lines[0] += " Each line gives the other questions their first answer; edit it as needed."
    for number, question in enumerate(questions, start=1):
        lines += ["", f"{number}. {question.column!r} {question.text}"]
        others = [other for other in questions if other is not question]
        for meaning, answer in question.answers.items() if number <= MOST_SPELLED_OUT else ():
            lines += [f"   {meaning}:", f"     {to_paste(_completed(answer, others, left), given)}"]
    if any("exclude" in question.options for question in questions):
        lines += ["", f"Listing the columns to use in {option('features')} settles their roles."]
    error = OpenQuestionsError("\n".join(lines))
    error.questions = questions
    return error


def _completed(answer: Answer, others: Sequence[Question], left: Left) -> Answer:
    """With the first answer to each other question that does not contradict it."""
    for _ in range(MOST_TRIALS):
        for question in others:
            taken = {name for name, value in answer.items() if not isinstance(value, list | dict)}
            stated = (_stated(each) for each in question.answers.values())
            answer = joined(answer, next((each for each in stated if not taken & each.keys()), {}))
        if not (others := left(_stated(answer))):
            break
    return _stated(answer)


def _stated(options: Answer) -> Answer:
    return {name: value for name, value in options.items() if value is not None}
