from functools import cached_property

import requests
from airflow.sdk import BaseHook, Connection


class HealthHook(BaseHook):
    def __init__(self, conn_id: str) -> None:
        super().__init__()
        self.conn_id = conn_id
        self._session: requests.Session | None = None

    @cached_property
    def connection(self) -> Connection:
        return self.get_connection(self.conn_id)

    def get_conn(self) -> requests.Session:
        if self._session is None:
            self._session = requests.Session()
            self._session.auth = (self.connection.login or "", self.connection.password or "")
        return self._session

    def is_up(self) -> bool:
        url = f"{self.connection.schema}://{self.connection.host}:{self.connection.port}/health"
        return self.get_conn().get(url, timeout=30).ok
