from airflow.providers.sqlite.hooks.sqlite import SqliteHook

hook = SqliteHook(sqlite_conn_id="flights")
planes = hook.get_first("SELECT COUNT(*) FROM planes")[0]
