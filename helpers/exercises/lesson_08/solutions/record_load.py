from datetime import datetime

from airflow.providers.postgres.hooks.postgres import PostgresHook


def record_load(conn_id: str, source: str, day: str, row_count: int, loaded_at: datetime) -> None:
    PostgresHook(postgres_conn_id=conn_id).upsert_rows(
        "loads",
        [(source, day, row_count, loaded_at)],
        target_fields=["source", "day", "row_count", "first_loaded"],
        conflict_fields=["source", "day"],
        update_fields=["row_count"],
    )
