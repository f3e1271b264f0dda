"""What the checks of several lessons share."""

import sqlite3
from contextlib import closing
from typing import Any

from helpers.checker import NotYet
from helpers.lab import current_lab


class Flights:
    """A fresh copy of the SQLite tables, registered as `conn_id`, to try an answer on."""

    conn_id = "check_flights"  # Not the lesson's id, so a check neither disturbs its file nor depends on it.

    def __init__(self) -> None:
        self.path = current_lab().sqlite(self.conn_id).path

    def query(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with closing(sqlite3.connect(self.path)) as database, database:
            return database.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: Any) -> Any:
        return self.query(sql, *parameters)[0][0]


def require_type(value: object, kind: type | tuple[type, ...], wanted: str) -> None:
    """Refuse a value of the wrong type. `wanted` reads like "a number"."""
    if value is None:
        raise NotYet(f"the result was `None`, not {wanted}. Is a `return` missing?")
    if not isinstance(value, kind):
        raise NotYet(f"the result was the {type(value).__name__} `{brief(value)}`, not {wanted}.")


def brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 70 else text[:70] + "..."
