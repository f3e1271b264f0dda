import pandas as pd
from airflow.providers.sqlite.hooks.sqlite import SqliteHook


def seats_lost(hook: SqliteHook, day: str) -> pd.DataFrame:
    sql = """
        SELECT origin, COUNT(*) AS flights, SUM(seats) AS seats
        FROM flights LEFT JOIN planes USING (tailnum)
        WHERE dep_time IS NULL AND flight_date = ?
        GROUP BY origin
    """
    return hook.get_df(sql, parameters=[day])
