import json

from airflow.sdk import Connection


def set_timeout(connection: Connection, seconds: int) -> None:
    extra = connection.extra_dejson  # A new dict on every read.
    extra["connect_timeout"] = seconds
    connection.extra = json.dumps(extra)
