"""What an exercise is, and how its check gives feedback."""

import dis
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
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


@dataclass
class Trial:
    """The check that is running."""

    stop: Callable[[], None]
    situations: list[str] = field(default_factory=list)
    objection: NotYet | None = None


_trials: list[Trial] = []


@contextmanager
def trial_in_progress(stop: Callable[[], None]) -> Iterator[Trial]:
    """Make `trying` and `stop_the_answer` speak of a new check, which `stop` interrupts."""
    _trials.append(Trial(stop))
    try:
        yield _trials[-1]
    finally:
        _trials.pop()


@contextmanager
def trying(situation: str) -> Iterator[None]:
    """Open any feedback from this block with the situation, such as "For the day 2013-02-09"."""
    situations = _trials[-1].situations
    situations.append(situation)
    try:
        yield
    except NotYet as feedback:
        raise NotYet(f"{situation}, {feedback}") from None
    except BaseException as error:
        vars(error).setdefault("situations", situations[:])
        raise
    finally:
        situations.pop()


def stop_the_answer(objection: NotYet) -> None:
    """End the check with this feedback, from any thread, however the answer handles errors."""
    if not _trials:  # A server's thread may outlast the check.
        return
    trial = _trials[-1]
    if trial.objection is None:
        trial.objection = NotYet(", ".join([*trial.situations, str(objection)]))
        trial.stop()
