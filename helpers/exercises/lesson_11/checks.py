"""Checks for lesson 11."""

from itertools import islice
from numbers import Number
from typing import Any

from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.sdk import PokeReturnValue, XComArg

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit import runs
from helpers.checker.kit.flights import Flights
from helpers.checker.kit.lake import Lake, quick_aws_hooks
from helpers.checker.kit.pauses import pauses_skipped
from helpers.checker.kit.quizzes import judge_quiz
from helpers.checker.kit.refusals import require_refusal
from helpers.checker.kit.values import brief, require_type
from helpers.common.course_files import DATA
from helpers.lab import register

AIRPORTS = ("EWR", "JFK", "LGA")
# Each incomplete day, and the rows that it lacks.
GAPS = {
    "that has only its first hour": "hour > 0",
    **{
        f"on which {airport} lacks hour {hour}": f"origin = '{airport}' AND hour = {hour}"
        for hour in (23, 5, 0)
        for airport in AIRPORTS
    },
    **{f"with nothing from {airport}": f"origin = '{airport}'" for airport in AIRPORTS},
    "on which every airport lacks hour 23": "hour = 23",
    "on which every airport lacks hour 0": "hour = 0",
    "with rows from JFK alone": "origin != 'JFK'",
    "with no rows": "TRUE",
}


@exercise(
    hints=[
        'Print `f"flights/{{ ds }}.csv"`. Is that still a template?',
        "In an f-string, two braces stand for one. And what unit does `timeout` have?",
        'Write `folder + "/{{ ds }}.csv"`, and `timeout=timedelta(hours=6)`.',
    ],
    done="A sensor cannot tell a wrong key from a late file, so read the key in its log.",
)
@quick_aws_hooks()
def daily_file_sensor(answer: Any) -> None:
    lake = Lake()
    sensor, running, context = _sensor_in_a_run(answer, lake, "delays", "2013-02-03")
    lake.put("delays/2013-02-03.csv.part", "delays/2013-02-02.csv", "crews/2013-02-03.csv", text="data")
    with trying("In the run for 2013-02-03, with only other files, such as `delays/2013-02-03.csv.part`"):
        runs.require_outcome(running, context, "kept waiting", "Wait for that day's own key.")
    _require_it_finds(running, context, lake, "delays/2013-02-03.csv")
    runs.require_a_long_wait(sensor)
    _, running, context = _sensor_in_a_run(answer, lake, "crews/East", "2014-11-30")
    _require_it_finds(running, context, lake, "crews/East/2014-11-30.csv")


def _sensor_in_a_run(answer: Any, lake: Lake, folder: str, day: str) -> tuple[Any, Any, Any]:
    """The sensor as it was made, its copy in a run for `day`, and that run's context."""
    with trying(f"For the folder `{folder}`, in the run for {day}"):
        sensor = runs.only_task(S3KeySensor, answer, lake.conn_id, folder)
        running, context = runs.ready_to_execute(sensor, day)
        runs.require_connection(running, "aws_conn_id", lake.conn_id)
    return sensor, running, context


def _require_it_finds(sensor: S3KeySensor, context: Any, lake: Lake, key: str) -> None:
    lake.put(key, text="data")
    with trying(f"With `{key}` in the bucket, in the run for that day"):
        runs.require_outcome(sensor, context, "passed", _what_it_looked_for(sensor))


def _what_it_looked_for(sensor: S3KeySensor) -> str:
    key = str(sensor.bucket_key)
    bucket = f" in `{sensor.bucket_name}`" if sensor.bucket_name else ""
    looked = f"It looked for `{key}`{bucket}."
    if "{folder}" in key:
        return f"{looked} Without the `f`, Python does not fill in `{{folder}}`."
    if "{ds}" in key.replace(" ", ""):
        return looked + " An f-string turns `{{` into `{`, and that is no longer a template."
    return looked


@exercise(
    hints=[
        "There are three cases: no file, a file without flights, and a file with flights.",
        "`check_for_key` is false for a missing file, and raises for a wrong password. Ask it before you read.",
        "Count the lines after the first, and return `PokeReturnValue(is_done=count > 0, xcom_value=count)`.",
    ],
    done="It waits for what time can cure, and raises for what it cannot.",
)
@quick_aws_hooks()
def flights_have_arrived(answer: Any) -> None:
    lake, day, next_day = Lake(), "2013-02-01", "2013-02-02"
    with open(DATA / "flights.csv", encoding="utf-8") as file:
        header, *flights = islice(file, 501)
    lake.put(f"flights/{next_day}.csv", text=header + "".join(flights[:2]).replace(day, next_day))
    versions = [
        ("an empty file", "", 0),
        ("only a header", header, 0),
        ("one flight, whose time is written with a space", header + flights[0].replace("T1", " 1"), 1),
        ("one flight, and no newline after it", header + flights[0].rstrip(), 1),
        ("a header and 500 flights", header + "".join(flights), 500),
    ]
    with pauses_skipped(0, "your poke paused. It should look once and return: Airflow does the waiting."):
        with trying("With no file"):
            _require_flights(answer(lake.conn_id, day), 0)
        lake.put(f"flights/{day}.csv.part", text=header + flights[0])
        with trying(f"With no `flights/{day}.csv`, but a `flights/{day}.csv.part`"):
            _require_flights(answer(lake.conn_id, day), 0)
        for description, text, count in versions:
            lake.put(f"flights/{day}.csv", text=text)
            with trying(f"With {description}"):
                _require_flights(answer(lake.conn_id, day), count)
        with trying(f"For {next_day}, whose file has two flights"):
            _require_flights(answer(lake.conn_id, next_day), 2)
        with trying("With a wrong password"):
            spoiled = register("check_spoiled", lake.server.connection() | {"password": "not-the-secret"})
            in_vain = "no error was raised, so the sensor would wait in vain. Is that error being caught?"
            require_refusal(answer, spoiled, day, otherwise=in_vain)


def _require_flights(result: Any, count: int) -> None:
    """Refuse any result of a poke but "not yet" for no flights, or else "done" with their number."""
    is_done = _as_a_sensor_reads(result)
    if not count:
        if is_done:
            cause = "" if isinstance(result, PokeReturnValue) else f" `{brief(result)}` counts as true."
            raise NotYet(f"your poke said that it was done, though there is no flight yet.{cause}")
        return
    if result is not None and not is_done:
        raise NotYet("your poke said that it was not done.")
    require_type(result, PokeReturnValue, "a `PokeReturnValue`, which alone can hand on a value")
    if not isinstance(result.xcom_value, Number) or result.xcom_value != count:
        raise NotYet(f"`xcom_value` was `{brief(result.xcom_value)}`, not {count}.")


def _as_a_sensor_reads(result: Any) -> bool:
    if isinstance(result, XComArg):
        raise NotYet("calling your function only built a task. Leave out `@task.sensor` here.")
    try:
        return bool(result)
    except (TypeError, ValueError):
        given = brief(getattr(result, "is_done", result))
        place = "for `is_done`" if isinstance(result, PokeReturnValue) else "from a poke"
        raise NotYet(
            f"a sensor would fail on `{given}`. It needs a plain `True` or `False` {place}."
        ) from None


@exercise(
    hints=[
        "The sensor reads only the first cell of the first row. What is in that cell now?",
        "With a row for each airport, the sensor hears about one airport. Return a single row.",
        "A whole day has 3 × 24 rows, and a comparison such as `COUNT(*) = 72` gives 1 or 0.",
    ],
    done="Put the whole condition in one cell, and wait for complete data rather than for some.",
)
def whole_day_sql(answer: Any) -> None:
    require_type(answer, str, "the text of a query")
    flights = Flights()
    flights.query("CREATE TABLE all_weather AS SELECT * FROM weather")
    for day in ("2013-02-03", "2013-02-12"):
        sensor = runs.only_task(
            SqlSensor, SqlSensor, task_id="wait", conn_id=flights.conn_id, sql=answer, parameters={"day": day}
        )
        if "{" in answer:  # Only a template needs the time that a run takes.
            sensor, _ = runs.ready_to_execute(sensor, day)
        with trying(f"For {day}, a complete day"):
            runs.require_outcome(sensor, {}, "passed")
        for description, missing in GAPS.items():
            _refill_weather(flights, f"weather_date = '{day}' AND {missing}")
            with trying(f"For a day {description}"):
                if runs.look_once(sensor, {})[0] == "passed":
                    cell = flights.hook().get_first(sensor.sql, {"day": day})[0]
                    raise NotYet(f"the sensor would pass, because the first cell was `{brief(cell)}`.")
                runs.require_outcome(sensor, {}, "kept waiting")
        _refill_weather(flights, f"weather_date != '{day}' AND hour > 0")
        with trying("For a complete day among incomplete ones"):
            runs.require_outcome(sensor, {}, "passed")
        flights.query(
            "UPDATE weather SET temp = NULL, wind_speed = NULL, precip = NULL, visib = NULL WHERE hour = 7"
        )
        with trying("For a day that has every hour, with `NULL` for some measurements"):
            runs.require_outcome(sensor, {}, "passed")
        _refill_weather(flights, "FALSE")


def _refill_weather(flights: Flights, missing: str) -> None:
    """Put back every row but those that meet the condition `missing`."""
    flights.query("DELETE FROM weather")
    flights.query(f"INSERT INTO weather SELECT * FROM all_weather WHERE NOT ({missing})")


@exercise(
    hints=[
        "For each case, ask what is held between pokes, and how often a task has to start.",
        "Deferring needs two things: a triggerer, and a sensor that has a trigger.",
        "Each of the three ways is used once.",
    ],
    done="Poke through a short wait. For a long one, defer if you can and reschedule if you cannot.",
)
def ways_to_wait(answer: Any) -> None:
    judge_quiz(
        answer,
        {
            "partner_files": (
                "deferrable",
                "Think what it costs to hold 300 slots for hours, or to start 300 tasks every ten seconds.",
            ),
            "nightly_ledger": (
                "reschedule",
                "Five hours is long to hold a slot, and a `@task.sensor` function has no trigger.",
            ),
            "replica_lag": (
                "poke",
                "There is no triggerer, and starting a task again takes about as long as the whole wait.",
            ),
        },
    )
