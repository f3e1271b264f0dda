"""Measures the memory that an answer takes to read back a large file."""

import os
import sys
import tracemalloc
from contextlib import suppress
from functools import cache
from typing import Any

import pandas as pd

_watching: list["Rereading"] = []


class Rereading:
    """A block in which, after `watch`, a file of over `limit` bytes must be read in less memory than that.

    Tracing memory is slow, so it starts only when such a file is opened for reading.
    The text that `read_csv` parses is in memory that cannot be traced, so a frame of all the `rows` counts too.
    """

    def __init__(self, rows: int, limit: int) -> None:
        self.took_too_much = False
        self._rows, self._limit = rows, limit
        self._profiler = sys.getprofile()
        self._baseline: int | None = None
        self._was_tracing = tracemalloc.is_tracing()

    def __enter__(self) -> None:
        _listen()

    def __exit__(self, *_: object) -> None:
        _watching.clear()
        if self._baseline is not None:
            sys.setprofile(self._profiler)
            self.took_too_much |= tracemalloc.get_traced_memory()[1] - self._baseline > self._limit
            if not self._was_tracing:
                tracemalloc.stop()

    def watch(self) -> None:
        _watching[:] = [self]

    def notice(self, file: Any, flags: int) -> None:
        if self._baseline is not None or flags & os.O_WRONLY:
            return
        with suppress(OSError, ValueError):  # The answer's own `open` will report it.
            if os.stat(file).st_size > self._limit:
                tracemalloc.start()
                tracemalloc.reset_peak()
                self._baseline = tracemalloc.get_traced_memory()[0]
                sys.setprofile(self._notice_frame)

    def _notice_frame(self, call: Any, event: str, value: object) -> None:
        is_from_a_reader = event == "return" and call.f_globals.get("__name__", "").startswith("pandas.io.")
        if is_from_a_reader and isinstance(value, pd.DataFrame) and len(value) >= self._rows:
            self.took_too_much = True


@cache
def _listen() -> None:
    """Hear of every file that Python opens. An audit hook cannot be removed, so there is only ever one."""

    def hear(event: str, arguments: tuple) -> None:
        if event == "open":
            for rereading in _watching:
                rereading.notice(arguments[0], arguments[2])

    sys.addaudithook(hear)
