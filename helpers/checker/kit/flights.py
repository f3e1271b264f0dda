"""A SQLite database to try an answer on."""

import sqlite3
from contextlib import closing
from typing import Any

from airflow.providers.sqlite.hooks.sqlite import SqliteHook

from helpers.checker.kit.check_services import fresh_service
from helpers.lab import current_lab


class Flights:
    """A fresh copy of the course's four tables."""

    conn_id = "check_flights"

    def __init__(self, also_as: str | None = None) -> None:
        self.path = fresh_service(current_lab().sqlite, self.conn_id, also_as).path

    def hook(self) -> SqliteHook:
        return SqliteHook(sqlite_conn_id=self.conn_id)

    def query(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        """Run and commit one statement, with no lookup and no hook for a watcher to see."""
        with closing(sqlite3.connect(self.path)) as database, database:
            return database.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: Any) -> Any:
        return self.query(sql, *parameters)[0][0]
