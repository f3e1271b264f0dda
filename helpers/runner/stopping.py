"""Stops a whole run on an interrupt or at its time limit. By itself, `dag.test()` fails one task and goes on."""

import signal
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# dag.test() leaves its own handlers on the last two.
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)
TICK_SECONDS = 0.1
AGAIN_SECONDS = 2
TICKS_FOR_AN_IMPORT = 100


class Stopper:
    def __init__(self, time_limit: float) -> None:
        self.time_limit = time_limit
        self.stopping = False
        self.out_of_time = False
        self._patience = TICKS_FOR_AN_IMPORT
        self._finished = threading.Event()

    @contextmanager
    def armed(self) -> Iterator[None]:
        handlers = {number: signal.getsignal(number) for number in SIGNALS}
        self._interrupt_at = time.monotonic() + self.time_limit
        clock = threading.Thread(target=self._keep_time, args=(threading.get_ident(),), daemon=True)
        signal.signal(signal.SIGINT, self._interrupt)
        clock.start()
        try:
            yield
        finally:
            self._finished.set()
            clock.join()
            for number, handler in handlers.items():
                signal.signal(number, handler)
        if self.stopping:
            raise KeyboardInterrupt

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        if self._finished.is_set():
            return
        self.stopping = True
        if _is_importing(frame) and self._patience:  # A half-imported library would spoil the kernel.
            self._patience -= 1
            self._interrupt_at = time.monotonic()
            return
        self._interrupt_at = time.monotonic() + AGAIN_SECONDS  # A task or a trigger may swallow this one.
        raise KeyboardInterrupt

    def _keep_time(self, main_thread: int) -> None:
        while not self._finished.wait(TICK_SECONDS):
            if time.monotonic() >= self._interrupt_at:
                self.out_of_time |= not self.stopping
                signal.pthread_kill(main_thread, signal.SIGINT)  # SIGALRM belongs to execution_timeout.


def _is_importing(frame: FrameType | None) -> bool:
    return bool(frame) and any(
        "importlib._bootstrap" in f.f_code.co_filename for f, _ in traceback.walk_stack(frame)
    )
