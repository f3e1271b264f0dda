from datetime import date

from airflow.providers.postgres.hooks.postgres import PostgresHook


def worst_day(conn_id: str, origins: list[str]) -> date | None:
    sql = """SELECT flight_date FROM daily WHERE origin = ANY(%s)
             GROUP BY flight_date ORDER BY sum(cancelled) DESC LIMIT 1"""
    row = PostgresHook(postgres_conn_id=conn_id).get_first(sql, parameters=[origins])
    return row[0] if row else None
