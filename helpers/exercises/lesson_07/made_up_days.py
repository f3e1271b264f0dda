"""Days of flights that are made up for a trial, with exact counts."""

from datetime import date, timedelta
from typing import Any

from helpers.checker.kit.flights import Flights

# The values of `dep_time`, `dep_delay` and `arr_delay`.
ARRIVED = (1005, 5, 3)
DIVERTED = (1005, 5, None)
NEVER_LEFT = (None, None, None)


def clear_day(flights: Flights, day: str) -> None:
    flights.query("DELETE FROM flights WHERE flight_date = ?", day)


def add_flights(
    flights: Flights, day: str, count: int, fate: tuple[Any, ...], origin: str = "JFK", late: bool = False
) -> None:
    """Add flights with one fate. `late` ones are due in the evening, when it is the next day in UTC."""
    next_day = date.fromisoformat(day) + timedelta(days=1)
    due, time_hour = (2100, f"{next_day}T02:00:00Z") if late else (1000, f"{day}T15:00:00Z")
    tailnum = None if fate == NEVER_LEFT else "N197UW"
    flights.query(
        """
        WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
        INSERT INTO flights SELECT ?, 'US', n, ?, 'CLT', ?, ?, ?, ?, ?, 529, ? FROM numbers WHERE n <= ?
        """,
        *(count, day, origin, tailnum, due, *fate, time_hour, count),
    )
