"""A SQLite database to try an answer on."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any
from unittest.mock import patch

from airflow.providers.sqlite.hooks.sqlite import SqliteHook

from helpers.checker.exercise import NotYet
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

    def insert(self, table: str, rows: Iterable[Sequence[Any]]) -> None:
        """Add rows. `table` may name their columns, as in "planes (tailnum, seats)"."""
        with closing(sqlite3.connect(self.path)) as database, database:
            for row in rows:
                database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' for _ in row)})", row)

    def rows_left_in(self, table: str, columns: str = "*") -> list[tuple[Any, ...]]:
        """A table's rows after an answer has run, which may have dropped, altered or locked it."""
        try:
            return self.query(f"SELECT {columns} FROM {table}")
        except sqlite3.OperationalError as error:
            raise NotYet(f"the table `{table}` could not be read afterwards: {error}.") from None


@contextmanager
def closing_forgotten_links() -> Iterator[list[sqlite3.Connection]]:
    """Afterwards, the list holds the SQLite links that the block opened, by any route, and did not close."""
    opened: list[sqlite3.Connection] = []
    forgotten: list[sqlite3.Connection] = []
    connect = sqlite3.connect

    def connect_and_note(*arguments: Any, **options: Any) -> sqlite3.Connection:
        opened.append(connect(*arguments, **options))
        return opened[-1]

    try:
        with (
            patch.object(sqlite3, "connect", connect_and_note),
            patch.object(sqlite3.dbapi2, "connect", connect_and_note),
        ):
            yield forgotten
    finally:
        for link in opened:
            with suppress(sqlite3.ProgrammingError):  # Which a closed link raises.
                link.rollback()
                forgotten.append(link)
                link.close()
