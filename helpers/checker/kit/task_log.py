"""All that a real task's log would hold."""

import io
import logging
import os
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from tempfile import TemporaryFile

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
    """What the block prints, logs at INFO or above, warns of or raises, and what its subprocesses print."""
    log = TaskLog()

    def receive(line: logs.Line) -> None:
        if line.level >= logging.INFO:
            log.add(f"{line.message}\n")
            if sys.exception():  # A line does not say whether it came with `exc_info`, so assume that it did.
                log.add(traceback.format_exc())

    with (
        _descriptors_sent_to(log),
        logs.sent_to(receive),
        redirect_stdout(log),
        redirect_stderr(log),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("always")
        warnings.showwarning = lambda message, *_, **__: log.add(f"{message}\n")
        try:
            yield log
        except Exception as error:
            log.add("".join(traceback.format_exception(error)))
            raise


@contextmanager
def _descriptors_sent_to(log: TaskLog) -> Iterator[None]:
    """Add, at the block's end, what went to the process's own output and not through `sys.stdout`."""
    with TemporaryFile() as file:
        originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
        try:
            for descriptor in originals:
                os.dup2(file.fileno(), descriptor)
            yield
        finally:
            for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
                stream.flush()
            for descriptor, original in originals.items():
                os.dup2(original, descriptor)
                os.close(original)
            file.seek(0)
            log.add(file.read().decode(errors="replace"))
