from contextlib import closing

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.postgres.hooks.postgres import PostgresHook


def load_flights(day: str) -> None:
    text = S3Hook("lake").read_key(f"flights/{day}.csv", "nyc-flights")
    with closing(PostgresHook("warehouse").get_conn()) as connection, connection.cursor() as cursor:
        cursor.execute("DELETE FROM flights WHERE flight_date = %s", [day])
        with cursor.copy("COPY flights FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(text)
        connection.commit()
