"""Stops a whole run on an interrupt or at its time limit. By itself, `dag.test()` fails one task and goes on."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# dag.test() leaves its own handlers on the last two.
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)


class Stopper:
    def __init__(self, time_limit: float) -> None:
        self.time_limit = time_limit
        self.stopping = False
        self.out_of_time = False
        self._finished = threading.Event()

    @contextmanager
    def armed(self) -> Iterator[None]:
        handlers = {number: signal.getsignal(number) for number in SIGNALS}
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

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        if not self._finished.is_set():
            self.stopping = True
            raise KeyboardInterrupt

    def _keep_time(self, main_thread: int) -> None:
        wait = self.time_limit
        while not self._finished.wait(wait):
            self.out_of_time = True
            signal.pthread_kill(main_thread, signal.SIGINT)  # SIGALRM belongs to execution_timeout.
            wait = 2  # Again, in case a task swallows it.
