import pandas as pd
from airflow.providers.sqlite.hooks.sqlite import SqliteHook


def save_day(hook: SqliteHook, day: str, frame: pd.DataFrame) -> None:
    hook.run("DELETE FROM daily WHERE flight_date = ?", parameters=[day])
    frame.to_sql("daily", hook.get_sqlalchemy_engine(), index=False, if_exists="append")
