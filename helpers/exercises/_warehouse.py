"""The database that the checks of lessons 08 and 09 try answers on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg
from airflow.providers.postgres.hooks.postgres import PostgresHook

from helpers.checker import NotYet
from helpers.lab import current_lab

# Not the lesson's id, so a check neither disturbs its tables nor depends on them.
CONN_ID = "check_warehouse"


def fresh_warehouse(create: str) -> PostgresHook:
    """A hook on an emptied database, in which `create` has been run."""
    current_lab().postgres(CONN_ID)
    hook = PostgresHook(postgres_conn_id=CONN_ID)
    # PostgreSQL sees no deadlock when one thread holds both links, and would let such an answer wait for ever.
    hook.run(["ALTER ROLE CURRENT_USER SET lock_timeout = '1s'", create])
    return hook


@contextmanager
def explaining_waits(advice: str) -> Iterator[None]:
    """Say what happened when an answer's second link waits for its first."""
    try:
        yield
    except psycopg.errors.LockNotAvailable:
        raise NotYet(
            f"one of your links waited for another to commit, and would have waited for ever. {advice}"
        ) from None


def raises(answer: Callable[..., object], *arguments: object) -> bool:
    """Whether the call would fail its task."""
    try:
        answer(*arguments)
    except Exception:
        return True
    return False
