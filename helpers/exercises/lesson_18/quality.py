"""The check of the quality rules. Each trial changes a fresh copy of three days, and asks about the middle one."""

from typing import Any

from airflow.sdk.exceptions import AirflowFailException

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.warehouse import Warehouse
from helpers.exercises.lesson_18.calling import call, require_failure, require_new_hooks
from helpers.exercises.lesson_18.tables import query_after_the_stage, true_rows, warehouse_with

DAYS = ("2013-02-08", "2013-02-09", "2013-02-10")
DAY = DAYS[1]
AIRPORTS = ("EWR", "JFK", "LGA")

SET_UP = f"""
    CREATE SCHEMA original;
    CREATE TABLE original.flights AS TABLE flights;
    CREATE TABLE original.weather AS TABLE weather;
    CREATE VIEW days_flights AS SELECT * FROM flights WHERE flight_date = '{DAY}';
    CREATE VIEW days_weather AS SELECT * FROM weather WHERE weather_date = '{DAY}'
"""
RESTORE = """
    DELETE FROM flights; INSERT INTO flights TABLE original.flights;
    DELETE FROM weather; INSERT INTO weather TABLE original.weather
"""
FIRST_TO_LEAVE = "dep_time = (SELECT min(dep_time) FROM days_flights)"
DELAYED_AND_CANCELLED = "UPDATE days_flights SET dep_delay = 90 WHERE dep_time IS NULL"

SOUND_DAYS = {
    "the blizzard, when many flights never left": "",
    "a sound day between two faulty ones": f"""
        DELETE FROM weather WHERE weather_date <> '{DAY}';
        UPDATE flights SET dep_delay = NULL WHERE flight_date <> '{DAY}'
    """,
    "a day when no flight left": "UPDATE days_flights SET dep_time = NULL, dep_delay = NULL, arr_delay = NULL",
    "a day when flights were delayed and then never left": DELAYED_AND_CANCELLED,
    "a day with delays of 0, and no `arr_delay`": """
        UPDATE days_flights SET dep_delay = 0, arr_delay = NULL WHERE dep_time IS NOT NULL
    """,
    "a day with one very late flight and one odd reading at each airport": """
        DELETE FROM days_flights WHERE (origin, carrier, flight) NOT IN (
            SELECT DISTINCT ON (origin) origin, carrier, flight FROM days_flights ORDER BY origin, carrier, flight);
        UPDATE days_flights SET dep_time = 2359, dep_delay = 1100, tailnum = NULL;
        DELETE FROM days_weather WHERE hour <> 23;
        UPDATE days_weather SET wind_speed = 1048, temp = NULL
    """,
}
FAULTY_DAYS = {
    **{f"no flights from {code}": f"DELETE FROM days_flights WHERE origin = '{code}'" for code in AIRPORTS},
    **{f"no weather for {code}": f"DELETE FROM days_weather WHERE origin = '{code}'" for code in AIRPORTS},
    "no flights at all": "DELETE FROM days_flights",
    "no weather at all": "DELETE FROM days_weather",
    "a flight that left with no `dep_delay`": f"UPDATE days_flights SET dep_delay = NULL WHERE {FIRST_TO_LEAVE}",
    "a flight that left with neither delay, and some with a `dep_delay` that never left": f"""
        UPDATE days_flights SET dep_delay = NULL, arr_delay = NULL WHERE {FIRST_TO_LEAVE}; {DELAYED_AND_CANCELLED}
    """,
}
QUESTION = (
    "Is there a rule for that? Does it choose the day by `flight_date` or `weather_date`, "
    "and test the value inside the row?"
)


@exercise(
    hints=[
        "Each rule can be one query that gives true or false, limited to the day.",
        "`count(DISTINCT origin) = 3` serves for two of them.",
        "For the third, count the day's flights `WHERE dep_time IS NOT NULL AND dep_delay IS NULL`.",
    ],
    done="It stops each kind of faulty day without retries, and lets the blizzard through.",
)
def quality_stage(check_quality: Any) -> None:
    warehouse = warehouse_with(flights=true_rows("flights", *DAYS)[::5], weather=true_rows("weather", *DAYS))
    warehouse.query(SET_UP)
    for description, change in SOUND_DAYS.items():
        with trying(f"For {description}"):
            prepare(warehouse, change)
            looked_up = require_pass(check_quality, DAY)
    for fault, change in FAULTY_DAYS.items():
        with trying(f"For a day with {fault}"):
            prepare(warehouse, change)
            error = require_failure(check_quality, DAY, QUESTION)
            if not isinstance(error, AirflowFailException):
                raise NotYet(
                    f"the function raised `{type(error).__name__}`, so Airflow would retry the task. "
                    "Raise `AirflowFailException`."
                )
    with trying(f"For {DAYS[0]}, when only the next day was faulty"):
        require_pass(check_quality, DAYS[0])
    require_new_hooks(looked_up, "warehouse")


def prepare(warehouse: Warehouse, change: str) -> None:
    query_after_the_stage(warehouse, f"{RESTORE}; {change}")


def require_pass(check_quality: Any, day: str) -> list[str]:
    """Refuse a stage that fails a sound day. Returns the ids that it looked up."""
    try:
        return call(check_quality, day)
    except AirflowFailException as error:
        raise NotYet(f"the function raised `{error!r}`, though that day breaks no rule.") from None
