"""Each stage is judged by what it leaves in the warehouse and the lake, on good days and bad ones."""

import json
from typing import Any

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.sdk import DAG, timezone
from airflow.sdk.exceptions import AirflowFailException

from helpers.checker import NotYet, exercise, trying
from helpers.exercises._support import brief, require_type
from helpers.exercises.lesson_18._stage import call, raised_by, require_own_hooks
from helpers.exercises.lesson_18._world import (
    as_csv,
    fresh_api,
    fresh_lake,
    fresh_warehouse,
    require_table,
    true_rows,
)
from helpers.runner import run_dag
from helpers.services.s3 import BUCKET, S3

DAY, OTHER_DAY, BLIZZARD, FAULTY_WIND = "2013-02-11", "2013-02-03", "2013-02-09", "2013-02-12"
NOT_LOADED = "Did you commit, and are the hooks made inside the function?"
ONE_TRANSACTION = "Delete and load in one transaction, with one commit."
DELETE_FIRST = "An upsert removes nothing: delete the day's rows first."
ONLY_THE_DAY = "Delete the rows of the given day only."


def require_settings(sensor: S3KeySensor, poke_interval: float) -> None:
    if sensor.task_id != "wait_for_flights":
        raise NotYet(f"The task id is `{sensor.task_id}`, not `wait_for_flights`.")
    if sensor.aws_conn_id != "lake":
        raise NotYet(f"The sensor uses the connection `{sensor.aws_conn_id}`. Set `aws_conn_id` to `lake`.")
    if sensor.poke_interval != poke_interval:
        raise NotYet(
            f"Given `poke_interval={poke_interval}`, the sensor has {sensor.poke_interval:g}. Pass it on."
        )
    if not (sensor.deferrable or sensor.reschedule):
        raise NotYet("The sensor would hold a slot while it waits. Defer it, or have it rescheduled.")
    if sensor.timeout != 6 * 60 * 60:
        raise NotYet(
            f"The sensor would give up after {sensor.timeout:g} seconds, not six hours. Set `timeout`."
        )
    if sensor.soft_fail or sensor.never_fail:
        raise NotYet(
            "If the file never came, the sensor would be skipped and the run would pass. Let it fail."
        )


@exercise(
    hints=[
        "It needs `aws_conn_id`, `bucket_name` and a `bucket_key` in which `{{ ds }}` stands for the day.",
        'Either `deferrable=True` or `mode="reschedule"` frees the slot. `timeout` takes a `timedelta`.',
    ],
    done="It waited for its own day's file, which came late, and held no slot.",
)
def wait_stage(wait_for_flights: Any) -> None:
    lake = fresh_lake()
    with trying("When the function was called"):
        sensor = wait_for_flights(0.25)
        require_type(sensor, S3KeySensor, "an `S3KeySensor`")
    require_settings(sensor, 0.25)
    require_own_file(sensor, lake)
    with DAG("check_wait_stage") as dag:
        wait_for_flights(0.25)
    with trying(f"When the file for {DAY} came late"):
        S3Hook("lake").delete_objects(BUCKET, f"flights/{DAY}.csv")
        lake.deliver(DAY, after=1)
        run_dag(dag, logical_date=DAY, time_limit=60)
        if not S3Hook("lake").check_for_key(f"flights/{DAY}.csv", BUCKET):
            raise NotYet("the run ended before it was there.")


def require_own_file(sensor: S3KeySensor, lake: S3) -> None:
    """Poke before and after the day's file arrives, so that a wrong key is told at once."""
    sensor.render_template_fields({"ds": DAY, "logical_date": timezone.parse(DAY)})
    with trying(f"For {DAY}, with the key `{sensor.bucket_key}`"):
        lake.deliver(OTHER_DAY)
        if sensor.poke({}):
            raise NotYet("another day's file satisfied the sensor. Put `{{ ds }}` in the key.")
        S3Hook("lake").load_string("", f"flights/{DAY}.csv.part", BUCKET)
        if sensor.poke({}):
            raise NotYet(f"the unfinished `flights/{DAY}.csv.part` satisfied the sensor. Use the exact key.")
        lake.deliver(DAY)
        if not sensor.poke({}):
            raise NotYet(
                f"the sensor did not find `flights/{DAY}.csv` in `{BUCKET}`. "
                "The day is `{{ ds }}`, in a plain string."
            )


@exercise(
    hints=[
        "Delete the day's rows and then load the file. Both must be in one transaction.",
        "Each call of `run` or `copy_expert` commits by itself. Use one `get_conn()`, and commit at the end.",
        'On its cursor: `with cursor.copy("COPY flights FROM STDIN (FORMAT csv, HEADER)") as copy:`, '
        "and inside it `copy.write(text)`.",
    ],
    done="A second run, a corrected file and a damaged file all leave the table right.",
)
def flights_stage(load_flights: Any) -> None:
    require_own_hooks(load_flights)
    lake = fresh_lake()
    fresh_warehouse()
    others, rows = true_rows("flights", OTHER_DAY), true_rows("flights", DAY)
    for day, situation, expected, advice in [
        (OTHER_DAY, f"After loading {OTHER_DAY}", others, NOT_LOADED),
        (DAY, f"After loading {OTHER_DAY} and then {DAY}", others + rows, ONLY_THE_DAY),
        (DAY, f"On a second run for {DAY}", others + rows, "It should change nothing."),
    ]:
        with trying(situation):
            lake.deliver(day)
            call(load_flights, day)
            require_table("flights", expected, advice)

    corrected = [rows[0] | {"dep_delay": "77"}, *rows[1:-1]]
    with trying("After a corrected file, with one flight changed and one removed"):
        S3Hook("lake").load_string(as_csv(corrected), f"flights/{DAY}.csv", BUCKET, replace=True)
        call(load_flights, DAY)
        require_table("flights", others + corrected, DELETE_FIRST)
    with trying("After a file with a word for a number in its last row"):
        damaged = [*rows[:-1], rows[-1] | {"flight": "unknown"}]
        S3Hook("lake").load_string(as_csv(damaged), f"flights/{DAY}.csv", BUCKET, replace=True)
        if not raised_by(load_flights, DAY):
            raise NotYet("the function did not raise, so its task would have passed.")
        require_table("flights", others + corrected, ONE_TRANSACTION)


WITHDRAWN_READING = "INSERT INTO weather (weather_date, hour, origin, time_hour) VALUES (%s, 0, 'TEB', %s)"
REFUSE_LAST_HOUR = "ALTER TABLE weather ADD CHECK (hour < 23) NOT VALID"  # The rows already there may stay.
FETCH_FIRST = "Fetch the readings before you delete anything."
EMPTY_GENERATOR = "Test a list of the readings: a generator is true even when it yields nothing."


@exercise(
    hints=[
        "Fetch all the readings first, with `list(...)`. Touch the table only once you have some.",
        "Then delete the day's rows and insert the new ones on one connection, and commit.",
        "`cursor.executemany` takes dicts when the statement's placeholders are named, like `%(origin)s`.",
    ],
    done="It loads each day once, rides out a brief failure, and loses nothing to a lasting one.",
)
def weather_stage(load_weather: Any) -> None:
    require_own_hooks(load_weather)
    api = fresh_api()
    warehouse = fresh_warehouse()
    both = true_rows("weather", OTHER_DAY, DAY)
    with trying(f"After loading {OTHER_DAY}"):
        call(load_weather, OTHER_DAY)
        require_table("weather", true_rows("weather", OTHER_DAY), NOT_LOADED)
    with trying(f"After loading {DAY} too, from an API that failed once"):
        api.fail(times=1)
        call(load_weather, DAY)
        require_table("weather", both, ONLY_THE_DAY)
    with trying(f"On a second run for {DAY}, over rows that were out of date"):
        warehouse.run("UPDATE weather SET temp = 0 WHERE weather_date = %s", parameters=[DAY])
        call(load_weather, DAY)
        require_table("weather", both, "The API's readings should replace the day's rows.")
    with trying("On a run over a row that the API no longer has"):
        warehouse.run(WITHDRAWN_READING, parameters=[DAY, DAY])
        call(load_weather, DAY)
        require_table("weather", both, DELETE_FIRST)
    for situation, spoil, why_not, advice in [
        ("When the API refused every request", lambda: api.fail(times=100, status=403), "", FETCH_FIRST),
        (
            "When the API had no readings for the day",
            lambda: api.hold_back(DAY),
            EMPTY_GENERATOR,
            FETCH_FIRST,
        ),
        ("When the table refused a reading", lambda: warehouse.run(REFUSE_LAST_HOUR), "", ONE_TRANSACTION),
    ]:
        with trying(situation):
            api.reset()
            spoil()
            if not raised_by(load_weather, DAY):
                raise NotYet(f"the function did not raise, so its task would have passed. {why_not}".strip())
            require_table("weather", both, advice)


FAULTS = {
    "no flights from LGA": "DELETE FROM flights WHERE origin = 'LGA' AND flight_date = %s",
    "no weather for EWR": "DELETE FROM weather WHERE origin = 'EWR' AND weather_date = %s",
    "one flight that left with no `dep_delay`": """
        UPDATE flights SET dep_delay = NULL WHERE ctid = (
            SELECT min(ctid) FROM flights WHERE dep_time IS NOT NULL AND flight_date = %s)
    """,
    "no flights at all": "DELETE FROM flights WHERE flight_date = %s",
}


@exercise(
    hints=[
        "Each rule can be one query that gives true or false, limited to the day.",
        "`count(DISTINCT origin) = 3` serves for two of them.",
        "For the third, count the day's flights `WHERE dep_time IS NOT NULL AND dep_delay IS NULL`.",
    ],
    done="It stops each kind of faulty day without retries, and lets the blizzard through.",
)
def quality_stage(check_quality: Any) -> None:
    require_own_hooks(check_quality)
    for fault, spoil in FAULTS.items():
        warehouse = fresh_warehouse(DAY, BLIZZARD, FAULTY_WIND)
        warehouse.run(spoil, parameters=[DAY])
        warehouse.run("DELETE FROM weather WHERE hour = 3 AND weather_date = %s", parameters=[FAULTY_WIND])
        for day in (BLIZZARD, FAULTY_WIND):
            with trying(f"For {day}, which breaks no rule"):
                try:
                    check_quality(day)
                except AirflowFailException as error:
                    raise NotYet(
                        f"the function refused it with `{error}`. Look only at the given day. A flight that "
                        "never left has no delay, and an hour of weather may be missing."
                    ) from None
        with trying(f"For a day with {fault}"):
            refusal = raised_by(check_quality, DAY)
            if refusal is None:
                raise NotYet(
                    "the function did not raise. Is there a rule for that, limited to the day? "
                    "A row from `get_first` is true even when it is `(False,)`."
                )
            if not isinstance(refusal, AirflowFailException):
                raise NotYet(
                    f"the function raised `{type(refusal).__name__}`, so Airflow would retry the task. "
                    "Raise `AirflowFailException`."
                )


SUMMARY_ADVICE = {
    "day": "Write the day as it was given.",
    "flights": "Count all of the day's rows, and no other day's.",
    "never_left": "`count(dep_time)` counts the flights that did leave.",
    "max_wind_mph": "Take the highest `wind_speed` that is at most 200, and pick the day by `weather_date`.",
}


def require_summary(expected: dict[str, Any]) -> None:
    key, lake = f"summaries/{expected['day']}.json", S3Hook("lake")
    if not lake.check_for_key(key, BUCKET):
        raise NotYet(f"there was no `{key}` in `{BUCKET}`. Write it there with `load_string`.")
    text = lake.read_key(key, BUCKET)
    try:
        summary = json.loads(text)
    except ValueError:
        raise NotYet(f"the object held `{brief(text)}`, which is not JSON. Use `json.dumps`.") from None
    if not isinstance(summary, dict) or summary.keys() != expected.keys():
        raise NotYet(
            f"the summary was `{text[:200]}`. It should have exactly the keys `{', '.join(expected)}`."
        )
    for name, value in expected.items():
        if summary[name] != value:
            is_row = isinstance(summary[name], list)
            advice = "Take the value out of its row with `[0]`." if is_row else SUMMARY_ADVICE[name]
            raise NotYet(f"`{name}` should be `{value!r}`, and yours is `{summary[name]!r}`. {advice}")


@exercise(
    hints=[
        "Query each table by itself. A join would repeat each flight for every reading.",
        "`count(*)` counts rows, and `count(dep_time)` only those where it is not NULL.",
        "`load_string` refuses to overwrite an object unless you pass `replace=True`.",
    ],
    done="The figures are right, the faulty wind is left out, and a second run replaces the first.",
)
def summary_stage(publish_summary: Any) -> None:
    require_own_hooks(publish_summary)
    fresh_lake().deliver(DAY)
    warehouse = fresh_warehouse(DAY, FAULTY_WIND)
    figures = {"day": DAY, "flights": 929, "never_left": 73, "max_wind_mph": 20.7}
    for expected in (figures, {"day": FAULTY_WIND, "flights": 893, "never_left": 6, "max_wind_mph": 23.0}):
        with trying(f"For {expected['day']}"):
            publish_summary(expected["day"])
            require_summary(expected)
    with trying(f"On a second run for {DAY}, after its flights were corrected"):
        warehouse.run("UPDATE flights SET dep_time = 2359 WHERE dep_time IS NULL")
        publish_summary(DAY)
        require_summary(figures | {"never_left": 0})
    with trying(f"With a wind of exactly 200 in the last hour of {DAY}"):
        warehouse.run("UPDATE weather SET wind_speed = 200 WHERE hour = 23")
        publish_summary(DAY)
        require_summary(figures | {"never_left": 0, "max_wind_mph": 200})
