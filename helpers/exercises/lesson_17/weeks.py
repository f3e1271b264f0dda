"""Runs a daily DAG as the scheduler would, and compares its count with the week's flights."""

from datetime import UTC, datetime, timedelta
from numbers import Number
from typing import Any
from unittest.mock import patch

from airflow.timetables.base import DataInterval
from airflow.timetables.interval import CronDataIntervalTimetable

from helpers.checker import NotYet
from helpers.checker.kit.flights import Flights
from helpers.checker.kit.runs import successful_run
from helpers.checker.kit.values import brief


def flights_around_february() -> Flights:
    """The course's two weeks, with some of their flights copied to the weeks before and after."""
    flights = Flights(also_as="flights")
    for shift, one_in in {"-14 days": 3, "+14 days": 5, "+28 days": 7}.items():
        flights.query(
            """
            INSERT INTO flights
            SELECT date(flight_date, ?), carrier, flight, origin, dest, tailnum,
                   sched_dep_time, dep_time, dep_delay, arr_delay, distance, time_hour
            FROM flights WHERE flight_date BETWEEN '2013-02-01' AND '2013-02-14' AND flight % ? = 0
            """,
            shift,
            one_in,
        )
    return flights


def require_the_weeks_count(dag: Any, day: str, flights: Flights) -> None:
    first = flights.value("SELECT date(?, '-6 days')", day)
    expected = flights.value("SELECT COUNT(*) FROM flights WHERE flight_date BETWEEN ? AND ?", first, day)
    on_the_day = flights.value("SELECT COUNT(*) FROM flights WHERE flight_date = ?", day)
    count = _scheduled_count(dag, day)
    if not isinstance(count, Number):
        raise NotYet(f"the task's result was `{brief(count)}`, not one count.")
    if count != expected:
        feedback = f"the task counted {count}, but {first} to {day} has {expected} flights."
        if count == expected - on_the_day:
            feedback += " The run's own day was left out. Does the range end after `ds`, or include it?"
        raise NotYet(feedback)


def _scheduled_count(dag: Any, day: str) -> Any:
    """The result of `count` in the run whose `ds` is `day`, taken out of its row."""

    def the_day_ahead(timetable: object, *, run_after: Any) -> DataInterval:
        """A scheduled run's interval starts at its logical date, where a test run's would end there."""
        return DataInterval(run_after, run_after + timedelta(days=1))

    midnight = datetime.fromisoformat(day)
    moment = max(midnight.replace(tzinfo=UTC), midnight.replace(tzinfo=dag.timezone))
    with patch.object(CronDataIntervalTimetable, "infer_manual_data_interval", the_day_ahead):
        count = successful_run(dag, moment.isoformat()).xcom.get("count")
    while isinstance(count, list | tuple) and len(count) == 1:
        count = count[0]
    return count
