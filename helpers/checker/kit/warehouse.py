"""A PostgreSQL database to try an answer on."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import psycopg
from sqlalchemy import Pool, event

from helpers.checker.exercise import NotYet
from helpers.checker.kit.check_services import fresh_service
from helpers.lab import current_lab


class Warehouse:
    """An emptied database, in which the statements of `set_up` have been run. `server` is the lab's service."""

    conn_id = "check_warehouse"

    def __init__(self, *set_up: str, also_as: str | None = None) -> None:
        self.server = fresh_service(current_lab().postgres, self.conn_id, also_as)
        # PostgreSQL sees no deadlock when one thread holds both links, and would let it wait for ever.
        self.query(";".join(["ALTER ROLE CURRENT_USER SET lock_timeout = '1s'", *set_up]))

    def query(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        """Run and commit SQL, with no lookup and no hook for a watcher to see."""
        with self._link() as link:
            cursor = link.execute(sql, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def value(self, sql: str, *parameters: Any) -> Any:
        return self.query(sql, *parameters)[0][0]

    def insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        """Add rows that have a value for each column."""
        with self._link() as link, link.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def _link(self) -> psycopg.Connection:
        server = self.server
        address = {"host": server.host, "port": server.port, "dbname": server.database}
        return psycopg.connect(**address, user=server.login, password=server.password)  # type: ignore[arg-type]


@contextmanager
def explaining_waits(advice: str) -> Iterator[None]:
    """Say what happened when an answer's second link waits for its first."""
    try:
        yield
    except Exception as error:
        if is_a_wait(error):
            raise NotYet(
                f"one of your links waited for another to commit, and would have waited for ever. {advice}"
            ) from None
        raise


def is_a_wait(error: BaseException | None) -> bool:
    """Whether this is the error that ends a wait for a lock. SQLAlchemy wraps it as `orig`."""
    return isinstance(getattr(error, "orig", error), psycopg.errors.LockNotAvailable)


@contextmanager
def watching_links() -> Iterator[list[psycopg.Connection]]:
    """The links that the block opens, by any route. Holding them keeps Python from closing a forgotten one."""
    links: list[psycopg.Connection] = []
    make = psycopg.Connection.__init__

    def make_and_note(link: psycopg.Connection, *arguments: Any, **options: Any) -> None:
        make(link, *arguments, **options)
        links.append(link)

    with patch.object(psycopg.Connection, "__init__", make_and_note):
        yield links


@contextmanager
def requiring_closed_links(advice: str) -> Iterator[None]:
    """Refuse a block that leaves a link open. One that went back to an engine's pool is the pool's to close."""
    in_a_pool: set[psycopg.Connection] = set()
    listeners = {
        "checkin": lambda link, *_: in_a_pool.add(link),
        "checkout": lambda link, *_: in_a_pool.discard(link),
    }
    with watching_links() as links, ExitStack() as stack:
        for name, listener in listeners.items():
            event.listen(Pool, name, listener)
            stack.callback(event.remove, Pool, name, listener)
        try:
            yield
        finally:
            forgotten = [link for link in links if not link.closed and link not in in_a_pool]
            for link in forgotten:
                link.close()
    if forgotten:
        raise NotYet(f"your code left a link to the database open. {advice}")
