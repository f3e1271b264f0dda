"""Lets an answer's pauses pass at once, while a clock counts them."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from helpers.checker.exercise import NotYet, stop_the_answer
from helpers.common.errors import is_learners_file

MOST_PAUSES = 10_000
_real_sleep = time.sleep


class Clock:
    """Real time plus the pauses that were skipped. Hand `now` to a server, to have it time its requests."""

    def __init__(self) -> None:
        self.pauses: list[float] = []

    def now(self) -> float:
        return time.monotonic() + sum(self.pauses)


@contextmanager
def pauses_skipped() -> Iterator[Clock]:
    """In the block, `sleep` returns at once, however it was imported. Any other wait still counts, in real time."""
    clock = Clock()
    bystanders = set(threading.enumerate()) - {threading.current_thread()}

    def sleep(seconds: float) -> None:
        if threading.current_thread() in bystanders or not seconds >= 0:  # The real one refuses nonsense.
            _real_sleep(seconds)
        elif len(clock.pauses) == MOST_PAUSES:
            stop_the_answer(
                NotYet(f"your code was still waiting after {MOST_PAUSES} pauses. Does its loop end?")
            )
            raise KeyboardInterrupt
        else:
            clock.pauses.append(seconds)

    with ExitStack() as patches:
        patches.enter_context(patch.object(time, "sleep", sleep))
        patches.callback(_rebind, sleep, _real_sleep)
        _rebind(_real_sleep, sleep)
        yield clock


def _rebind(old: object, new: object) -> None:
    """Point each of the learner's own names for `old` at `new`."""
    for module_name, module in list(sys.modules.items()):
        names = getattr(module, "__dict__", {})
        if module_name == "__main__" or is_learners_file(str(names.get("__file__") or "<none>")):
            names.update({name: new for name, value in names.items() if value is old})
