"""Short, repeatable, masked log lines: no time, no source position and no traceback."""

import atexit
import logging
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, NoReturn

from helpers.common.redaction import redact
from helpers.internals.logs import let_info_through

BOOKKEEPING = {
    "event",
    "level",
    "logger",
    "timestamp",
    "exc_info",
    "filename",
    "lineno",
    "category",
    "stacklevel",
}
# Loggers whose INFO lines are about Airflow's or a library's own workings, not about the learner's code.
MACHINERY = {
    "airflow",
    "task",
    "supervisor",
    "alembic",
    "botocore",
    "aiobotocore",
    "httpx",
    "httpx2",
    "matplotlib",
}
LEARNERS = ("airflow.task", "airflow.providers")


class Line(NamedTuple):
    level: int
    logger: str
    message: str

    def __str__(self) -> str:
        return f"{logging.getLevelName(self.level)} - {self.message}"

    @property
    def from_machinery(self) -> bool:
        return self.logger.partition(".")[0] in MACHINERY and not self.logger.startswith(LEARNERS)


def print_warnings(line: Line) -> None:
    if line.level >= logging.WARNING:
        print(redact(str(line)))


def print_hook_lines(line: Line) -> None:
    if line.level >= logging.WARNING or not line.from_machinery:
        print(redact(str(line)))


_receivers: list[Callable[[Line], None]] = [print_warnings]


@contextmanager
def sent_to(receiver: Callable[[Line], None]) -> Iterator[None]:
    """Hand every log line to `receiver` alone for a while."""
    _receivers.append(receiver)
    try:
        yield
    finally:
        _receivers.remove(receiver)


@cache
def take_over() -> None:
    """Route structlog, which hooks use, and the standard library's logging to the current receiver."""
    import structlog

    let_info_through()
    # In place, because loggers that already exist hold this same list.
    structlog.get_config()["processors"][-1] = _receive_event
    root = logging.getLogger()
    root.handlers[:] = [_Handler()]
    for name in (None, *LEARNERS):
        logging.getLogger(name).setLevel(logging.INFO)
    # At exit Airflow closes its async database pool from the wrong thread, and logs a harmless error.
    atexit.register(_receivers.append, lambda line: None)


def _receive_event(logger: object, method: str, event: MutableMapping[str, Any]) -> NoReturn:
    import structlog

    category = f"{event['category']}: " if "category" in event else ""
    details = "".join(f" {key}={value}" for key, value in event.items() if key not in BOOKKEEPING)
    level = logging.getLevelNamesMapping().get(event["level"].upper(), logging.ERROR)
    _receivers[-1](Line(level, event.get("logger") or "airflow", f"{category}{event.get('event')}{details}"))
    raise structlog.DropEvent


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            _receivers[-1](Line(record.levelno, record.name, record.getMessage()))
        except Exception:
            self.handleError(record)
