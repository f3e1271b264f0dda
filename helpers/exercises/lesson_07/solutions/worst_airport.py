from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.sdk import dag, task


@dag()
def airport_report() -> None:
    @task
    def worst_airport(ds: str) -> str:
        sql = """
            SELECT origin FROM flights WHERE dep_time IS NULL AND flight_date = ?
            GROUP BY origin ORDER BY COUNT(*) DESC
        """
        return SqliteHook(sqlite_conn_id="flights").get_first(sql, parameters=[ds])[0]

    worst_airport()
