import json

from sqlalchemy import make_url


def to_airflow(url: str) -> str:
    parts = make_url(url)
    fields = {
        "conn_type": "postgres",
        "login": parts.username,
        "password": parts.password,
        "host": parts.host,
        "port": parts.port,
        "schema": parts.database,
        "extra": dict(parts.query),
    }
    return json.dumps(fields)
