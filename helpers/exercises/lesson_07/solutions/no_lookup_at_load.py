from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.sdk import dag, task


@dag()
def daily_share() -> None:
    @task
    def share(ds: str) -> float:
        hook = SqliteHook(sqlite_conn_id="flights")
        total = hook.get_first("SELECT COUNT(*) FROM flights")[0]
        sql = "SELECT COUNT(*) FROM flights WHERE flight_date = ?"
        return hook.get_first(sql, parameters=[ds])[0] / total

    share()
