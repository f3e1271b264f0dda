import pandas as pd
from airflow.providers.sqlite.hooks.sqlite import SqliteHook


def flights_of(hook: SqliteHook, tailnum: str) -> pd.DataFrame:
    return hook.get_df(
        "SELECT flight_date, dep_delay FROM flights WHERE tailnum = ? ORDER BY flight_date",
        parameters=[tailnum],
        parse_dates=["flight_date"],
        dtype={"dep_delay": "Int64"},
    )
