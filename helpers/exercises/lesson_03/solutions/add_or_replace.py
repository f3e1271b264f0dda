from collections.abc import Callable
from contextlib import suppress


def set_up(airflow: Callable[[str], None], conn_id: str, uri: str) -> None:
    with suppress(RuntimeError):  # The first time, there is nothing to delete.
        airflow(f"connections delete {conn_id}")
    airflow(f"connections add {conn_id} --conn-uri '{uri}'")
