"""Checks for lesson 11."""

from typing import Any

from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.sdk import PokeReturnValue, XComArg

from helpers.checker import NotAttempted, NotYet, exercise, trying
from helpers.exercises._lake import Lake
from helpers.exercises._sensors import poke_once, require_production_times, sensor_in_a_dag
from helpers.exercises._slips import error_from, given
from helpers.exercises._support import Flights, brief, require_type
from helpers.lab import register

HEADER = "flight_date,carrier,flight\n"

# For each case, why each of the two other ways suits it less.
OBJECTIONS = {
    "partner_files": {
        "poke": "poke mode would hold 300 slots for hours.",
        "reschedule": "rescheduling would start 300 tasks every ten seconds.",
    },
    "nightly_ledger": {
        "poke": "poke mode would hold a slot for five hours, to look twenty times.",
        "deferrable": "a triggerer does not help: a `@task.sensor` function has no trigger to hand it.",
    },
    "replica_lag": {
        "reschedule": "starting the task again takes about as long as the whole wait.",
        "deferrable": "there is no triggerer, so nothing would ever wake the task.",
    },
}


@exercise(
    hints=[
        'Print `f"flights/{{ ds }}.csv"`. Is that still a template?',
        "In an f-string, two braces stand for one. And what unit does `timeout` have?",
        'Write `folder + "/{{ ds }}.csv"`, and `timeout=timedelta(hours=6)`.',
    ],
    done="A sensor cannot tell a wrong key from a late file, so read the key in its log.",
)
def daily_file_sensor(answer: Any) -> None:
    lake = Lake()
    for folder, day in [("delays", "2013-02-03"), ("crews", "2013-02-12")]:
        lake.put(f"{folder}/{day}.csv")
        with trying(f"With `{folder}/{day}.csv` in the bucket, in the run for that day"):
            _require_it_finds(sensor_in_a_dag(S3KeySensor, answer, lake.conn_id, folder), day)
    sensor = sensor_in_a_dag(S3KeySensor, answer, lake.conn_id, "crews")
    require_production_times(sensor)
    lake.put("crews/2013-02-13.csv.part")
    with trying("In the run for 2013-02-13, with only other days' files and an unfinished `.csv.part`"):
        if (state := poke_once(sensor, "2013-02-13").states[sensor.task_id]) != "failed":
            cause = "Leave out `soft_fail`." if state == "skipped" else "Wait for that day's own key."
            raise NotYet(f"the sensor ended as `{state}`, not `failed`. {cause}")


def _require_it_finds(sensor: S3KeySensor, day: str) -> None:
    run = poke_once(sensor, day)
    if run.states[sensor.task_id] == "success":
        return
    pokes = [line for line in run.logs[sensor.task_id] if "Poking" in line]
    if not pokes:
        raise NotYet(f"the sensor did not get to look. {run.why_failed()}")
    key, cause = pokes[0].partition(" : ")[2], ""
    if "{folder}" in key:
        cause = " Without the `f`, Python does not fill in `{folder}`."
    elif "{" in key:
        cause = " An f-string turns `{{` into `{`, and that is no longer a template."
    raise NotYet(f"the sensor looked for `{key}`.{cause}")


@exercise(
    hints=[
        "There are three cases: no file, a file without flights, and a file with flights.",
        "`check_for_key` is false for a missing file, and raises for a wrong password. Ask it before you read.",
        "Count the lines after the first, and return `PokeReturnValue(is_done=count > 0, xcom_value=count)`.",
    ],
    done="It waits for what time can cure, and raises for what it cannot.",
)
def flights_have_arrived(answer: Any) -> None:
    lake, day = Lake(), "2013-02-03"
    lake.put(f"flights/{day}.csv.part", text=HEADER)
    for situation, text in [
        ("With no file", None),
        ("With an empty file", ""),
        ("With only a header", HEADER),
    ]:
        if text is not None:
            lake.put(f"flights/{day}.csv", text=text)
        with trying(situation), given(lake.conn_id):
            _require_not_done(answer(lake.conn_id, day))
    for count in (1, 3):
        lake.put(f"flights/{day}.csv", text=HEADER + f"{day},UA,1018\n" * count)
        with (
            trying(f"With a header and {'one flight' if count == 1 else 'three flights'}"),
            given(lake.conn_id),
        ):
            _require_done(answer(lake.conn_id, day), count)
    wrong = register("check_wrong_secret", {**lake.server.connection(), "password": "not-the-secret"})
    with trying("With a wrong password"):
        if error_from(answer, wrong, day) is None:
            raise NotYet("no error was raised, so the sensor would wait in vain. Do not catch every error.")


def _require_not_done(result: Any) -> None:
    if isinstance(result, XComArg):
        raise NotYet("calling your function only built a task. Leave out `@task.sensor` here.")
    if result:
        cause = "" if isinstance(result, PokeReturnValue) else f" `{brief(result)}` counts as true."
        raise NotYet(f"your poke said that it was done, though there is no flight yet.{cause}")


def _require_done(result: Any, count: int) -> None:
    if isinstance(result, PokeReturnValue | int) and not result:
        raise NotYet("your poke said that it was not done.")
    require_type(result, PokeReturnValue, "a `PokeReturnValue`, which alone can hand on a value")
    if result.xcom_value != count:
        raise NotYet(
            f"`xcom_value` was `{brief(result.xcom_value)}`, not {count}. Count only the flights' lines."
        )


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
    gaps = {
        "2013-02-02": ("that has only its first hour", "hour > 0"),
        "2013-02-03": ("on which LGA lacks its last hour", "origin = 'LGA' AND hour = 23"),
        "2013-02-04": ("on which EWR lacks one hour", "origin = 'EWR' AND hour = 5"),
        "2013-02-05": ("with nothing from JFK", "origin = 'JFK'"),
        "2013-02-06": ("with no rows", "TRUE"),
    }
    for day, (_, missing) in gaps.items():
        flights.query(f"DELETE FROM weather WHERE weather_date = ? AND {missing}", day)

    def sensor_for(day: str) -> SqlSensor:
        sensor = SqlSensor(task_id="wait", conn_id=flights.conn_id, sql=answer, parameters={"day": day})
        sensor.render_template_fields({"ds": day})
        return sensor

    with trying("For a complete day"):
        if not sensor_for("2013-02-01").poke({}):
            raise NotYet("the sensor would keep waiting. The first cell must be true for a day's 72 rows.")
    for day, (description, _) in gaps.items():
        with trying(f"For a day {description}"):
            if (sensor := sensor_for(day)).poke({}):
                first_cell = flights.hook().get_first(sensor.sql, {"day": day})[0]
                raise NotYet(f"the sensor would pass, because the first cell was `{brief(first_cell)}`.")


@exercise(
    hints=[
        "For each case, ask what is held between pokes, and how often a task has to start.",
        "Deferring needs two things: a triggerer, and a sensor that has a trigger.",
        "Each of the three ways is used once.",
    ],
    done="Poke through a short wait. For a long one, defer if you can and reschedule if you cannot.",
)
def ways_to_wait(answer: Any) -> None:
    require_type(answer, dict, "a dict")
    if all(way is ... for way in answer.values()):
        raise NotAttempted
    for case, objections in OBJECTIONS.items():
        with trying(f"For `{case}`"):
            if (way := str(answer.get(case)).strip().lower()) not in ("poke", "reschedule", "deferrable"):
                raise NotYet('choose one of `"poke"`, `"reschedule"` and `"deferrable"`.')
            if way in objections:
                raise NotYet(objections[way])
