from airflow.providers.postgres.hooks.postgres import PostgresHook


def replace_day(conn_id: str, day: str, rows: list[tuple]) -> None:
    hook = PostgresHook(postgres_conn_id=conn_id)
    with hook.get_conn() as conn, conn.cursor() as cursor:
        cursor.execute("DELETE FROM daily WHERE flight_date = %s", [day])
        cursor.executemany("INSERT INTO daily VALUES (%s, %s, %s, %s)", rows)
