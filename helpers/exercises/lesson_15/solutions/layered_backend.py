from pathlib import Path

from airflow.sdk.bases.secrets_backend import BaseSecretsBackend


class LayeredBackend(BaseSecretsBackend):
    def __init__(self, folders: list[str]) -> None:
        self.folders = folders

    def get_conn_value(self, conn_id: str, team_name: str | None = None) -> str | None:
        for folder in self.folders:
            path = Path(folder) / f"{conn_id}.json"
            if path.is_file():
                return path.read_text()
        return None
