from airflow.providers.sqlite.hooks.sqlite import SqliteHook


def never_left(conn_id: str) -> int:
    hook = SqliteHook(sqlite_conn_id=conn_id)
    return hook.get_first("SELECT COUNT(*) FROM flights WHERE dep_time IS NULL")[0]
