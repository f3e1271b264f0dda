import pandas as pd
from airflow.providers.postgres.hooks.postgres import PostgresHook

from helpers.recipes import load_frame


def reload_day(conn_id: str, day: str, frame: pd.DataFrame) -> None:
    hook = PostgresHook(postgres_conn_id=conn_id)
    hook.run("TRUNCATE delays_staging")  # First, because a run that failed may have left rows there.
    load_frame(hook, "delays_staging", frame)
    hook.run(
        ["DELETE FROM delays WHERE flight_date = %(day)s", "INSERT INTO delays SELECT * FROM delays_staging"],
        parameters={"day": day},
    )
