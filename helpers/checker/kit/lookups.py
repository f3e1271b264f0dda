"""Watches connections being looked up, at the place that answers, so that the call's spelling does not matter."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from airflow.secrets.environment_variables import EnvironmentVariablesBackend


@contextmanager
def watching_lookups() -> Iterator[list[str]]:
    """The id of each lookup in the block. During a check the variables are the first place that is asked."""
    conn_ids: list[str] = []
    look = EnvironmentVariablesBackend.get_conn_value

    def note_and_look(backend: Any, conn_id: str, team_name: str | None = None) -> str | None:
        conn_ids.append(conn_id)
        return look(backend, conn_id, team_name)

    with patch.object(EnvironmentVariablesBackend, "get_conn_value", note_and_look):
        yield conn_ids
