"""All that a real task's log would hold."""

import io
import logging
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

from airflow.sdk.log import redact

from helpers.sandbox import logs


class TaskLog(io.TextIOBase):
    """Each piece of text is masked as far as Airflow could mask it at the moment when it was written."""

    def __init__(self) -> None:
        self.text = ""
        self._shown_to_the_learner = sys.stdout

    def write(self, text: str) -> int:
        self.add(text)
        return self._shown_to_the_learner.write(text)

    def add(self, text: str) -> None:
        self.text += str(redact(text))


@contextmanager
def watching_the_task_log() -> Iterator[TaskLog]:
    """What the block prints, logs at INFO or above, warns of or raises."""
    log = TaskLog()

    def receive(line: logs.Line) -> None:
        if line.level >= logging.INFO:
            log.add(f"{line.message}\n")
        if sys.exception():  # As `log.exception` would write it.
            log.add(traceback.format_exc() if line.level >= logging.ERROR else "")

    with logs.sent_to(receive), redirect_stdout(log), redirect_stderr(log), warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = lambda message, *_, **__: log.add(f"{message}\n")
        try:
            yield log
        except Exception as error:
            log.add("".join(traceback.format_exception(error)))
            raise
