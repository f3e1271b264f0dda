"""The secrets backend under which a rotation is tried."""

from pathlib import Path

from airflow.sdk.bases.secrets_backend import BaseSecretsBackend


class OneFileBackend(BaseSecretsBackend):
    """Knows one connection, named after its file, and reads it at every lookup."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)

    def get_conn_value(self, conn_id: str, team_name: str | None = None) -> str | None:
        return self.path.read_text() if conn_id == self.path.stem else None
