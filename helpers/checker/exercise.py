"""What a lesson's checks are written with."""

import dis
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

Judge = Callable[[Any], None]
DOES_NOTHING = {"RESUME", "NOP", "RETURN_VALUE"}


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


def is_blank(answer: object) -> bool:
    """Whether this is still a starter's `...`, or a function with nothing else in it."""
    if not inspect.isfunction(answer):
        return answer is ...
    steps = [step for step in dis.get_instructions(answer) if step.opname not in DOES_NOTHING]
    return all(step.opname.endswith("_CONST") and step.argval in (None, ...) for step in steps)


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
