from collections.abc import Callable
from unittest.mock import create_autospec

from airflow.providers.postgres.hooks.postgres import PostgresHook


def test_copy(copy_long_delays: Callable) -> None:
    hook = create_autospec(PostgresHook, instance=True)
    hook.get_records.return_value = [(1, 59), (2, 60), (3, 240)]

    copy_long_delays(hook)

    hook.insert_rows.assert_called_once_with(
        "late",
        [(2, 60), (3, 240)],
        target_fields=["flight", "dep_delay"],
    )
