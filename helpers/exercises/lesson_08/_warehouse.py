"""The database that the checks of lessons 08 and 09 try answers on."""

from collections.abc import Callable

from airflow.providers.postgres.hooks.postgres import PostgresHook

from helpers.lab import current_lab

CONN_ID = (
    "check_warehouse"  # Not the lesson's id, so a check neither disturbs its tables nor depends on them.
)


def fresh_warehouse(create: str) -> PostgresHook:
    """A hook on an emptied database, in which `create` has been run."""
    current_lab().postgres(CONN_ID)
    hook = PostgresHook(postgres_conn_id=CONN_ID)
    hook.run(create)
    return hook


def raises(answer: Callable[..., object], *arguments: object) -> bool:
    """Whether the call would fail its task."""
    try:
        answer(*arguments)
    except Exception:
        return True
    return False
