from airflow.providers.sqlite.hooks.sqlite import SqliteHook


def flights_to(hook: SqliteHook, airports: list[str]) -> int:
    placeholders = ", ".join("?" for _ in airports)
    sql = f"SELECT COUNT(*) FROM flights WHERE dest IN ({placeholders})"
    return hook.get_first(sql, parameters=airports)[0]
