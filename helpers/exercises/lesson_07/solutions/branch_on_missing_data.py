from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import dag, task


@dag()
def careful_triage() -> None:
    @task.branch
    def choose(ds: str) -> str:
        hook = SqliteHook(sqlite_conn_id="flights")
        sql = "SELECT COUNT(*), COUNT(dep_time) FROM flights WHERE flight_date = ?"
        scheduled, departed = hook.get_first(sql, parameters=[ds])
        if scheduled == 0:
            return "missing_data"
        return "raise_alarm" if scheduled - departed > 100 else "all_is_well"

    outcomes = ["raise_alarm", "all_is_well", "missing_data"]
    choose() >> [EmptyOperator(task_id=name) for name in outcomes]
