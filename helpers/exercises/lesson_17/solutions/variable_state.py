import os

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException


def variable_state(conn_id: str) -> str:
    if not os.environ.get(f"AIRFLOW_CONN_{conn_id.upper()}"):
        return "missing"
    try:
        Connection.get(conn_id)
    except AirflowNotFoundException:
        return "malformed"
    return "fine"
