"""What a lesson's checks are written with."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

Judge = Callable[[Any], None]


class NotYet(Exception):
    """The answer is wrong. The message names the input, what was expected, what happened and the likely cause."""


class NotAttempted(Exception):
    """The answer is still the starter."""


@dataclass(frozen=True)
class Exercise:
    judge: Judge
    hints: Sequence[str]
    done: str


def exercise(*, hints: Sequence[str], done: str) -> Callable[[Judge], Exercise]:
    """Make an exercise of a function that raises `NotYet` at a wrong answer. `done` follows "Correct."."""
    return lambda judge: Exercise(judge, hints, done)


@contextmanager
def trying(situation: str) -> Iterator[None]:
    """Open any feedback from this block with the situation, such as "For the day 2013-02-09"."""
    try:
        yield
    except NotYet as feedback:
        raise NotYet(f"{situation}, {feedback}") from None
    except BaseException as error:
        vars(error).setdefault("situation", situation)
        raise
