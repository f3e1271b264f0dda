"""Keeps an answer off the lesson's own servers, whose data the later cells describe.

It stands where a request leaves the process, since a hook or an engine made earlier looks nothing up.
"""

import http.client
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any
from unittest.mock import patch

from sqlalchemy import Engine, event

from helpers.checker.exercise import NotYet, stop_the_answer
from helpers.lab import Lab

CHECK_PREFIX = "check_"  # Of the connection ids of the checks' own servers.
STEPS_BETWEEN_LOOKS = 1_000_000
FEEDBACK = (
    "your code turned to the lesson's own server or database, and the check has its own. "
    "Make each hook or engine inside your code, from the hook or the id that it is given."
)


@contextmanager
def lesson_guarded(lab: Lab) -> Iterator[None]:
    """Stop the answer as soon as it turns to one of the lesson's servers, before anything is sent."""
    lessons = {
        key: service
        for key, service in lab.services.items()
        if not (key[1] or "").startswith(CHECK_PREFIX) and not key[0].startswith("airflow")
    }
    addresses = {str(getattr(service, "port", None) or service.path) for service in lessons.values()}  # type: ignore[attr-defined]

    def guard(address: object) -> None:
        if str(address).removeprefix("file:").partition("?")[0].replace("///", "/") in addresses:
            stop_the_answer(NotYet(FEEDBACK))
            raise KeyboardInterrupt  # Which `except Exception` lets through.

    def connect_to_sqlite(database: Any, *arguments: Any, **options: Any) -> sqlite3.Connection:
        guard(database)
        link: sqlite3.Connection = real_connect(database, *arguments, **options)
        link.set_progress_handler(lambda: None, STEPS_BETWEEN_LOOKS)  # Lets an interrupt reach a long query.
        return link

    def guard_the_engine(link: Any) -> None:
        guard(link.engine.url.port or link.engine.url.database)

    real_connect = sqlite3.connect
    with ExitStack() as patches:
        for module in (sqlite3, sqlite3.dbapi2):
            patches.enter_context(patch.object(module, "connect", connect_to_sqlite))
        patches.enter_context(
            _before(http.client.HTTPConnection, "putrequest", lambda link: guard(link.port))
        )
        if any(kind == "postgres" for kind, _ in lessons):
            link_class = import_module("psycopg").Connection
            patches.enter_context(_before(link_class, "wait", lambda link: guard(link.pgconn.port.decode())))
        event.listen(Engine, "engine_connect", guard_the_engine)
        patches.callback(event.remove, Engine, "engine_connect", guard_the_engine)
        yield


def _before(owner: type, name: str, first: Callable[[Any], None]) -> Any:
    """A patch that hands the object to `first` before each call of one of its methods."""
    method = getattr(owner, name)

    def guarded(self: Any, *arguments: Any, **options: Any) -> Any:
        first(self)
        return method(self, *arguments, **options)

    return patch.object(owner, name, guarded)
