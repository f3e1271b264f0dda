"""Stops the learner's code on an interrupt or at a time limit, even if that code catches the interrupt."""

import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from helpers.common.errors import is_learners_file, learners_line_in

# dag.test() leaves its own handlers on the last two.
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)
TICK_SECONDS = 0.05
AGAIN_SECONDS = 1
TICKS_FOR_AN_IMPORT = 100


class Stopper:
    """While it is armed, it raises `KeyboardInterrupt` in the main thread until the block is left."""

    def __init__(self, time_limit: float) -> None:
        self.time_limit = time_limit
        self.stopping = False
        self.out_of_time = False
        self.stuck_at: str | None = None  # The learner's line when the time ran out.
        self._interrupt_at = float("inf")
        self._has_raised = False
        self._patience = TICKS_FOR_AN_IMPORT
        self._finished = threading.Event()

    @contextmanager
    def armed(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():  # No signal can reach another.
            yield
            return
        handlers, tracer = {number: signal.getsignal(number) for number in SIGNALS}, sys.gettrace()
        self._interrupt_at = time.monotonic() + self.time_limit
        clock = threading.Thread(target=self._keep_time, args=(threading.get_ident(),), daemon=True)
        signal.signal(signal.SIGINT, self._interrupt)
        clock.start()
        try:
            yield
        finally:
            self._finished.set()
            sys.settrace(tracer)
            clock.join()
            for number, handler in handlers.items():
                signal.signal(number, handler)
        if self.stopping:
            raise KeyboardInterrupt

    def stop(self) -> None:
        """Begin to stop, as an interrupt would. Any thread may call this."""
        self.stopping = True
        is_about_to_raise = threading.current_thread() is threading.main_thread()
        self._interrupt_at = time.monotonic() + (AGAIN_SECONDS if is_about_to_raise else 0)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        if self._finished.is_set():
            return
        self.stopping = True
        if is_importing(frame) and self._patience:  # A half-imported library would spoil the kernel.
            self._patience -= 1
            self._interrupt_at = time.monotonic()
            return
        self._interrupt_at = time.monotonic() + AGAIN_SECONDS  # A task or a trigger may swallow this one.
        if self._has_raised:
            self._raise_again_in_any_handler(frame)
        self._has_raised = True
        raise KeyboardInterrupt

    def _raise_again_in_any_handler(self, frame: FrameType | None) -> None:
        """A loop around `try: ... except: pass` catches every interrupt, but not one raised by its `except` line."""

        def raise_at_the_next_line(frame: FrameType, event: str, argument: Any) -> Any:
            if event == "line" and not self._finished.is_set():
                raise KeyboardInterrupt
            return raise_at_the_next_line

        sys.settrace(lambda *_: None)  # A frame's own tracer is called only while there is a general one.
        for running, _ in traceback.walk_stack(frame):
            if is_learners_file(running.f_code.co_filename):
                running.f_trace = raise_at_the_next_line

    def _keep_time(self, main_thread: int) -> None:
        while not self._finished.wait(TICK_SECONDS):
            if time.monotonic() >= self._interrupt_at:
                if not (self.stopping or self.out_of_time):
                    self.out_of_time, self.stuck_at = (
                        True,
                        learners_line_in(sys._current_frames()[main_thread]),
                    )
                self._interrupt_at = time.monotonic() + AGAIN_SECONDS  # In case another handler takes it.
                signal.pthread_kill(main_thread, signal.SIGINT)  # SIGALRM belongs to execution_timeout.


def is_importing(frame: FrameType | None) -> bool:
    """Whether a thread is in the middle of an import."""
    return bool(frame) and any(
        "importlib._bootstrap" in f.f_code.co_filename for f, _ in traceback.walk_stack(frame)
    )
