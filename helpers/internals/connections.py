"""The private names behind the connection doctor. Airflow must be imported before any of these is called."""

import json
from functools import cache
from types import SimpleNamespace
from typing import Any


@cache
def _quiet_connection_class() -> type:
    from airflow.sdk import Connection

    class QuietConnection(Connection):
        """Airflow's own `extra_dejson` logs a traceback for bad JSON, and adds to the process's masks."""

        @property
        def extra_dejson(self) -> Any:
            try:
                return json.loads(self.extra or "{}")
            except json.JSONDecodeError:
                return {}

    return QuietConnection


def parse_connection(text: str) -> Any:
    """The connection that a hook gets from this text. The public route hides the parser's verdict."""
    from airflow.sdk._shared.secrets_backend.base import BaseSecretsBackend

    connection = BaseSecretsBackend._deserialize_connection_value(_quiet_connection_class(), "doctor", text)
    connection.get_uri()  # A lookup does this for its cache, and drops the connection if it fails.
    return connection


def installed_types() -> list[str]:
    """The connection types that have a hook. The public ProvidersManager takes far longer to load."""
    from airflow.sdk.providers_manager_runtime import ProvidersManagerTaskRuntime

    return sorted(ProvidersManagerTaskRuntime().hooks)


def backends_searched_here() -> list[Any]:
    """The secrets backends that a hook in this process asks, in order. No public name lists them."""
    from airflow.sdk.execution_time.supervisor import ensure_secrets_backend_loaded

    return list(ensure_secrets_backend_loaded())


def http_headers(extra: dict[str, Any]) -> dict[str, Any]:
    """The extras that HttpHook sends as headers. Only this function of the hook knows which they are."""
    from airflow.providers.http.hooks.http import _process_extra_options_from_connection

    return _process_extra_options_from_connection(SimpleNamespace(extra_dejson=extra), {})[0]
