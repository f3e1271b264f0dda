"""Lets an answer's pauses pass at once, while a clock counts them."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from types import FunctionType
from typing import Any
from unittest.mock import patch

from helpers.checker.exercise import NotYet, stop_the_answer
from helpers.common.errors import is_learners_file

MOST_PAUSES = 10_000
ENDLESS = f"your code was still waiting after {MOST_PAUSES} pauses. Does its loop end?"
TIMERS = ("monotonic", "perf_counter", "time")


class Clock:
    """Real time plus the pauses that were skipped. Hand `now` to a server, to have it time its requests."""

    def __init__(self) -> None:
        self.pauses: list[float] = []

    def now(self) -> float:
        return time.monotonic() + sum(self.pauses)


@dataclass(eq=False)
class _Timer:
    """Stands in for one of `TIMERS`. Only the answer and tenacity see the skipped time: our own limits must not."""

    real: Callable[[], float]
    clock: Clock

    def __call__(self) -> float:
        caller = sys._getframe(1)
        if is_learners_file(caller.f_code.co_filename) or caller.f_globals.get("__name__") == "tenacity":
            return self.real() + sum(self.clock.pauses)
        return self.real()


@contextmanager
def pauses_skipped(most: int = MOST_PAUSES, beyond_that: str = ENDLESS) -> Iterator[Clock]:
    """In the block, `sleep` returns at once, however it was imported. Any other wait still counts, in real time.

    An answer that pauses more than `most` times is stopped, with `beyond_that` as the feedback.
    """
    clock, real_sleep, ended = Clock(), time.sleep, threading.Event()
    bystanders = set(threading.enumerate()) - {threading.current_thread()}

    def sleep(seconds: Any) -> None:
        is_a_length = isinstance(seconds, Real) and not seconds < 0  # The real one refuses anything else.
        # A library that is first imported in the block may keep this function.
        if ended.is_set() or threading.current_thread() in bystanders or not is_a_length:
            real_sleep(seconds)
        elif len(clock.pauses) == most:
            stop_the_answer(NotYet(beyond_that))
            raise KeyboardInterrupt
        else:
            clock.pauses.append(seconds)

    stand_ins: dict[str, Any] = {"sleep": sleep} | {
        name: _Timer(getattr(time, name), clock) for name in TIMERS
    }
    pairs = [(getattr(time, name), stand_in) for name, stand_in in stand_ins.items()]
    try:
        _rebind({id(real): stand_in for real, stand_in in pairs})
        with patch.multiple(time, **stand_ins):
            yield clock
    finally:
        ended.set()
        _rebind({id(stand_in): real for real, stand_in in pairs})


def _rebind(replacements: dict[int, object]) -> None:
    """Replace objects, given by their `id`, in the learner's own names and default arguments."""
    for module_name, module in list(sys.modules.items()):
        names = getattr(module, "__dict__", {})
        if module_name != "__main__" and not is_learners_file(str(names.get("__file__") or "<none>")):
            continue
        for name, value in list(names.items()):
            if id(value) in replacements:
                names[name] = replacements[id(value)]
            elif type(value) is FunctionType and value.__defaults__:
                value.__defaults__ = tuple(replacements.get(id(each), each) for each in value.__defaults__)
