"""Load one day's flights and weather into the warehouse, check them, and publish a summary.

Needs the connections `lake` (S3), `warehouse` (Postgres) and `weather`. A run's logical date is the day
that it loads. Any task can run again: each replaces what it wrote before.
"""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.sdk import BaseHook, CronDataIntervalTimetable, dag, task
from airflow.sdk.exceptions import AirflowFailException
from psycopg import sql
from weather_provider.hooks import AIRPORTS, end_of, hours_in
from weather_provider.operators import WeatherToS3Operator
from weather_provider.sensors import WeatherSensor

BUCKET = "{{ lake_bucket() }}"
DAY = "{{ ds }}"
FLIGHTS_KEY = "flights/{{ ds }}.csv"
WEATHER_KEY = "weather/{{ ds }}.csv"
MAX_WIND_MPH = 200  # A faster wind is a faulty instrument.
LONGEST_WAIT = timedelta(hours=6)

CREATE_TABLES = """
    -- IF NOT EXISTS can still fail when two runs create a table at once, so they take turns.
    SELECT pg_advisory_xact_lock(hashtext('daily_flights'));
    CREATE TABLE IF NOT EXISTS flights (
        flight_date date, carrier text, flight integer, origin text, dest text NOT NULL, tailnum text,
        sched_dep_time integer NOT NULL, dep_time integer, dep_delay integer, arr_delay integer,
        distance integer, time_hour timestamptz NOT NULL,
        PRIMARY KEY (flight_date, carrier, flight, origin)
    );
    CREATE TABLE IF NOT EXISTS weather (
        weather_date date, hour integer NOT NULL, origin text, temp float, wind_speed float, wind_gust float,
        precip float, visib float, time_hour timestamptz,
        PRIMARY KEY (weather_date, origin, time_hour)
    )
"""

# Each rule is a name, and a query that is true of a sound day.
QUALITY_RULES = {
    "flights at each airport": "SELECT count(DISTINCT origin) = 3 FROM flights WHERE flight_date = %(day)s",
    "a delay for each departure": """
        SELECT bool_and((dep_time IS NULL) = (dep_delay IS NULL)) FROM flights WHERE flight_date = %(day)s
    """,
    "weather for each hour at each airport": """
        SELECT count(*) = cardinality(%(airports)s::text[]) * %(hours)s
        FROM weather WHERE weather_date = %(day)s AND origin = ANY(%(airports)s)
    """,
    "nine in ten winds credible": """
        SELECT count(*) FILTER (WHERE wind_speed <= %(max_wind)s) >= 0.9 * count(*)
        FROM weather WHERE weather_date = %(day)s
    """,
}

SUMMARY = """
    WITH day_flights AS (
        SELECT count(*) AS flights,
               count(*) - count(dep_time) AS never_left,
               round(avg(dep_delay), 1) AS mean_delay_minutes
        FROM flights WHERE flight_date = %(day)s
    ), day_weather AS (
        SELECT max(wind_speed) FILTER (WHERE wind_speed <= %(max_wind)s) AS max_wind_mph,
               min(visib) AS min_visibility_miles
        FROM weather WHERE weather_date = %(day)s
    )
    SELECT to_json(summary) FROM (SELECT * FROM day_flights, day_weather) AS summary
"""


def lake_bucket() -> str:
    """The bucket that the connection `lake` names. Only a store of your own has a default."""
    extra = BaseHook.get_connection("lake").extra_dejson  # Raises for a missing id, where S3Hook would not.
    if named := extra.get("service_config", {}).get("s3", {}).get("bucket_name"):
        return named
    if extra.get("endpoint_url"):
        return "nyc-flights"
    raise AirflowFailException(
        "A bucket's name on AWS is global, so name yours in the extra of the connection `lake`: "
        '{"service_config": {"s3": {"bucket_name": "..."}}}'
    )


def keep_to_the_deadline(context: Any) -> None:
    """Give a sensor the time that its run has left. Its own `timeout` would start again at each retry."""
    deadline = max(context["dag_run"].start_date, end_of(context["ds"])) + LONGEST_WAIT
    context["task"].timeout = max(1, (deadline - datetime.now(UTC)).total_seconds())


WAITING: dict[str, Any] = {"deferrable": True, "poke_interval": 60, "pre_execute": keep_to_the_deadline}


@task
def load(key: str, table: str, day_column: str, day: str) -> int:
    """Replace one day of a table with a CSV object's rows, in one transaction. Return how many.

    A file that was cut at the end of a line looks whole, so its sender must state its number of rows.
    """
    file = S3Hook("lake").get_key(key, lake_bucket()).get()  # One request, so the two belong together.
    text, stated = file["Body"].read().decode("utf-8-sig").rstrip("\r\n"), file["Metadata"].get("rows", "")
    if not stated.isdecimal():
        raise AirflowFailException(f"{key} does not state its number of rows, in the metadata `rows`.")
    delete, copy_in, count = (
        sql.SQL(statement).format(table=sql.Identifier(table), day=sql.Identifier(day_column))
        for statement in (
            "DELETE FROM {table} WHERE {day} = %s",
            "COPY {table} FROM STDIN (FORMAT csv, HEADER match)",
            "SELECT count(*) FROM {table} WHERE {day} = %s",
        )
    )
    with closing(PostgresHook("warehouse").get_conn()) as connection, connection.cursor() as cursor:
        cursor.execute(delete, [day])
        with cursor.copy(copy_in) as copy:
            copy.write(text)
        copied = cursor.rowcount
        (of_the_day,) = cursor.execute(count, [day]).fetchone()
        if copied != int(stated):
            raise AirflowFailException(f"{key} holds {copied} rows, and its sender states {stated}.")
        if copied == 0 or of_the_day != copied:
            raise AirflowFailException(f"{key} holds {copied} rows, {of_the_day} of them for {day}.")
        connection.commit()
    return copied


@task
def check_quality(day: str) -> None:
    """Fail, without retries, if the day breaks a rule: the same rows would only break it again."""
    warehouse = PostgresHook("warehouse")
    parameters = {"day": day, "hours": hours_in(day), "airports": list(AIRPORTS), "max_wind": MAX_WIND_MPH}
    broken = [rule for rule, query in QUALITY_RULES.items() if not warehouse.get_first(query, parameters)[0]]
    if broken:
        raise AirflowFailException(f"{day} breaks these rules: {', '.join(broken)}.")


@task
def publish_summary(day: str) -> str:
    """Write the day's figures to S3 as JSON. Return the key."""
    (figures,) = PostgresHook("warehouse").get_first(SUMMARY, {"day": day, "max_wind": MAX_WIND_MPH})
    key = f"summaries/{day}.json"
    S3Hook("lake").load_string(json.dumps({"day": day, **figures}), key, lake_bucket(), replace=True)
    return key


@dag(
    # In UTC, as a date typed into a command is, so that a day has one logical date however its run starts.
    # The run starts in New York's evening, and its sensors wait for the day to end.
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2013, 2, 1, tzinfo=UTC),
    end_date=datetime(2013, 2, 14, tzinfo=UTC),  # The course's data ends here. A live feed needs no end.
    catchup=False,
    default_args={"retries": 2, "retry_delay": timedelta(minutes=5)},
    user_defined_macros={"lake_bucket": lake_bucket},
    doc_md=__doc__,
)
def daily_flights() -> None:
    create_tables = SQLExecuteQueryOperator(
        task_id="create_tables", conn_id="warehouse", sql=CREATE_TABLES, do_xcom_push=False
    )
    wait_for_flights = S3KeySensor(
        task_id="wait_for_flights", aws_conn_id="lake", bucket_name=BUCKET, bucket_key=FLIGHTS_KEY, **WAITING
    )
    wait_for_weather = WeatherSensor(
        task_id="wait_for_weather", weather_conn_id="weather", day=DAY, **WAITING
    )
    fetch_weather = WeatherToS3Operator(
        task_id="fetch_weather",
        weather_conn_id="weather",
        aws_conn_id="lake",
        start=DAY,
        end=DAY,
        bucket_name=BUCKET,
        key=WEATHER_KEY,
    )
    load_flights = load.override(task_id="load_flights")(FLIGHTS_KEY, "flights", "flight_date", DAY)
    load_weather = load.override(task_id="load_weather")(WEATHER_KEY, "weather", "weather_date", DAY)

    wait_for_flights >> load_flights
    wait_for_weather >> fetch_weather >> load_weather
    create_tables >> [load_flights, load_weather] >> check_quality(DAY) >> publish_summary(DAY)


daily_flights()
