from base64 import b64encode

from airflow.sdk import BaseHook
from airflow.sdk.log import mask_secret


def basic_header(conn_id: str) -> str:
    connection = BaseHook.get_connection(conn_id)
    encoded = b64encode(f"{connection.login}:{connection.password}".encode()).decode()
    mask_secret(encoded)
    return f"Basic {encoded}"
