"""Checks for lesson 05: queries into DataFrames, and back."""

from math import isclose
from statistics import fmean
from typing import Any

import pandas as pd

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.flights import Flights
from helpers.checker.kit.values import brief, require_number, require_rows, require_type
from helpers.exercises.lesson_05.chunks import watching_chunks
from helpers.exercises.lesson_05.frames import plain_rows

# Tail number, day, flight number, scheduled hour and delay. Only the day puts a plane's flights in order.
PLANES_FLIGHTS = [
    ("N1LAB", "2013-02-20", 11, 6, 15),
    ("N1LAB", "2013-03-01", 44, 9, None),
    ("N1LAB", "2013-02-18", 33, 21, 215),
    ("N1LAB", "2013-02-19", 22, 7, 0),
    ("N1LAB", "2013-02-19", 55, 12, 0),
    ("N1LAB2", "2013-02-18", 66, 8, None),
    ("N1'LAB", "2013-02-18", 77, 8, -4),
]
MEAN_TOLERANCE = 0.0051  # A mean may be rounded to two places.


@exercise(
    hints=[
        "Select the two columns, with a placeholder for `tailnum` and an `ORDER BY`.",
        "`parse_dates` takes a list of columns, and `dtype` a dict from column to type. Mind the capital in `Int64`.",
    ],
    done="With the types stated, they no longer depend on which rows happen to come back.",
)
def typed_frame(flights_of: Any) -> None:
    flights = Flights()
    for tailnum, day, number, hour, delay in PLANES_FLIGHTS:
        scheduled = pd.Timestamp(f"{day} {hour}:00")
        left = None if delay is None else f"{scheduled + pd.Timedelta(minutes=delay):%H%M}"
        flights.insert(
            "flights (tailnum, flight_date, flight, sched_dep_time, dep_time, dep_delay, time_hour)",
            [(tailnum, day, number, hour * 100, left, delay, f"{scheduled + pd.Timedelta(hours=5):%FT%TZ}")],
        )
    planes = {
        "N1LAB": "For a plane with five flights, one of which never left",
        "N1LAB2": "For a plane whose only flight never left",
        "N723MQ": "For the plane N723MQ",
        "N1'LAB": "For the tail number `N1'LAB`, which needs a bound parameter",
    }
    stored = flights.query("SELECT tailnum, flight_date, dep_delay FROM flights")
    for tailnum, situation in planes.items():
        expected = [row[1:] for row in stored if row[0] == tailnum]
        with trying(situation):
            _require_flights(flights_of(flights.hook(), tailnum), expected)


def _require_flights(frame: Any, expected: list[tuple[Any, ...]]) -> None:
    rows = [(str(day)[:10], delay) for day, delay in plain_rows(frame, ["flight_date", "dep_delay"])]
    if len(frame.columns) > 2:
        raise NotYet(f"the columns were `{brief(list(frame.columns))}`. Return only the two.")
    if len(rows) != len(expected):
        raise NotYet(f"you returned {len(rows)} rows. Keep all of this plane's flights, and no others.")
    if pd.api.types.infer_dtype(frame["flight_date"]) not in ("datetime64", "datetime", "date", "period"):
        raise NotYet(f"`flight_date` is `{frame['flight_date'].dtype}`. `parse_dates` turns text into dates.")
    if not pd.api.types.is_integer_dtype(frame["dep_delay"]):
        raise NotYet(
            f"`dep_delay` is `{frame['dep_delay'].dtype}`. It needs an integer type that may be missing."
        )
    require_rows(rows, expected, "your frame")
    if (days := [day for day, _ in rows]) != sorted(days):
        raise NotYet(f"the days were out of order: `{brief(days)}`. The earliest should be first.")


@exercise(
    hints=[
        "Many cancelled flights have no tail number, so they match no plane. What does `JOIN` do with them?",
        "There are two changes. `COUNT(seats)` leaves out rows where `seats` is NULL.",
    ],
    done="After any join, check that the total is still what it was before.",
)
def keep_every_flight(seats_lost: Any) -> None:
    flights = Flights()
    # On this day one flight left but never arrived, and an airport lost only planes that are unknown.
    flights.insert(
        "flights (flight_date, carrier, flight, origin, tailnum, dep_time, dep_delay)",
        [
            ("2013-02-20", "AA", 1, "JFK", "N1LAB", 600, 0),
            ("2013-02-20", "AA", 2, "JFK", "N1LAB", None, None),
            ("2013-02-20", "AA", 3, "LGA", "N2LAB", None, None),
        ],
    )
    flights.insert("planes (tailnum, seats)", [("N1LAB", 120)])
    sql = """
        SELECT origin, COUNT(*), COALESCE(SUM(seats), 0), COUNT(seats)
        FROM flights LEFT JOIN planes USING (tailnum)
        WHERE dep_time IS NULL AND flight_date = ? GROUP BY origin
    """
    days = {day: flights.query(sql, day) for day in ("2013-02-09", "2013-02-11", "2013-02-20")}
    for day, airports in days.items():
        never_left, with_a_known_plane = (sum(row[column] for row in airports) for column in (1, 3))
        with trying(f"For another day, {day}"):
            rows = _airport_rows(seats_lost(flights.hook(), day))
            if (total := sum(count for _, count, _ in rows)) != never_left:
                question = " Which flights are being left out?" if total < never_left else ""
                if total == with_a_known_plane and _keeps_unknown_planes(seats_lost, day):
                    question = (
                        " The join now keeps them all, but the count skips those whose plane is unknown."
                    )
                raise NotYet(f"your flights add up to {total}, and {never_left} never left.{question}")
            require_rows([row for row in rows if any(row[1:])], [row[:3] for row in airports], "your frame")


def _airport_rows(frame: Any) -> list[tuple[Any, ...]]:
    """The origin, flights and seats of each row. A missing number counts as 0."""
    require_type(frame, pd.DataFrame, "a DataFrame")
    if frame.index.name == "origin" and "origin" not in frame:
        frame = frame.reset_index()
    rows = plain_rows(frame, ["origin", "flights", "seats"])
    if any(isinstance(count, str) for _, count, _ in rows):
        raise NotYet(f"the column `flights` does not hold numbers: the rows were `{brief(rows)}`.")
    return [(origin, count or 0, seats or 0) for origin, count, seats in rows]


def _keeps_unknown_planes(seats_lost: Any, day: str) -> bool:
    """Whether the answer still returns a row when no plane is known."""
    flights = Flights()
    flights.query("DELETE FROM planes")
    return bool(_airport_rows(seats_lost(flights.hook(), day)))


@exercise(
    hints=[
        "A mean is a total divided by a count. Which of those can be added up from chunk to chunk?",
        "Keep a running `.sum()` and a running `.count()` of the column, and divide once at the end.",
    ],
    done="Sums and counts combine across chunks. Means do not.",
)
def mean_in_chunks(mean_delay: Any) -> None:
    flights = Flights()
    flights.query("UPDATE flights SET dep_delay = dep_delay + 7 WHERE origin = 'EWR'")
    with trying("On other data, in chunks of 3000"):
        _require_mean(mean_delay, flights, 3000)
    with trying("On other data, in chunks of 500"):
        _require_mean(mean_delay, flights, 500)
    flights = Flights()
    flights.query("DELETE FROM flights")
    delays = [12, -4, None, None, None, None, 0, 95, 12, None, 31]
    flights.insert(
        "flights (dep_time, dep_delay)", [(None if delay is None else 900, delay) for delay in delays]
    )
    for size in (2, 1, 50):
        with trying(f"For the delays `{delays}`, in chunks of {size}"):
            _require_mean(mean_delay, flights, size)


def _require_mean(mean_delay: Any, flights: Flights, size: int) -> None:
    delays = [delay for (delay,) in flights.query("SELECT dep_delay FROM flights")]
    known = [delay for delay in delays if delay is not None]
    with watching_chunks() as chunks:
        mean = mean_delay(flights.hook(), size)
    require_number(mean)
    if chunks.sizes != {size}:
        raise NotYet("you did not call `get_df_by_chunks` with that `chunksize`.")
    if not isclose(mean, fmean(known), abs_tol=MEAN_TOLERANCE):
        averaged = "That is the mean of the chunks' means, which cannot simply be averaged."
        slips = {
            sum(known)
            / len(delays): "That divides by all rows: `len` also counts the flights that never left.",
            _mean_of_means(delays, size): averaged,
            _mean_of_means(known, size): averaged,
        }
        cause = next((text for value, text in slips.items() if isclose(mean, value)), "")
        if pd.isna(mean):
            cause = "What does a missing delay, or a chunk with nothing else, add to your total?"
        raise NotYet(f"you got {float(mean):.2f}, not {fmean(known):.2f}. {cause}".strip())
    if chunks.rows < len(known):
        raise NotYet(
            f"your chunks held only {chunks.rows} of {len(known)} delays. Fetch them all, and add them up yourself."
        )
    if chunks.were_kept:
        raise NotYet(
            "the mean is right, but memory grew with each chunk, so the rows end up in memory at once. "
            "Keep only running totals."
        )


def _mean_of_means(delays: list[Any], size: int) -> float:
    chunks = [delays[start : start + size] for start in range(0, len(delays), size)]
    return float(pd.Series([pd.Series(chunk, dtype=float).mean() for chunk in chunks]).mean())


@exercise(
    hints=[
        "Neither `replace` nor `append` does it alone. What must happen to the day's old rows?",
        "Use `hook.run` to delete the rows of `day`, with a parameter. Then append.",
    ],
    done="Delete your own rows, then add them. Lesson 08 makes those two steps one transaction.",
)
def save_day(answer: Any) -> None:
    flights, day = Flights(), "2013-02-11"
    columns = ["flight_date", "departed", "never_left"]
    other_days = [
        ("2013-02-10", 803, 26),
        ("2013-02-12", 887, 6),
        ("2013-02-12", 887, 6),
        ("2014-02-11", 1, 2),
    ]
    flights.query("CREATE TABLE daily (flight_date TEXT, departed INTEGER, never_left INTEGER)")
    flights.insert("daily", other_days)
    flights.query("CREATE TABLE deleted (flight_date TEXT)")
    flights.query(
        "CREATE TRIGGER note AFTER DELETE ON daily BEGIN INSERT INTO deleted VALUES (old.flight_date); END"
    )
    saves: list[tuple[str, list[tuple[str, int, int]], list[str]]] = [
        ("Saving a new day", [(day, 850, 70)], columns),
        ("Saving it again with new figures", [(day, 856, 73)], columns),
        ("Saving three rows, two of them alike", [(day, 300, 0), (day, 256, 9), (day, 256, 9)], columns),
        ("Saving a frame with its columns in another order", [(day, 851, 71)], columns[::-1]),
        ("Saving a frame with no rows", [], columns),
    ]
    for situation, rows, order in saves:
        frame = pd.DataFrame(rows, columns=columns, index=range(7, 7 + len(rows)))[order]
        with trying(situation):
            answer(flights.hook(), day, frame)
            stored = flights.rows_left_in("daily", ", ".join(columns))
            if not set(other_days) <= set(stored):
                raise NotYet("another day's row was lost. Remove only the rows of `day`.")
            if not flights.query("SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'daily'"):
                raise NotYet(
                    "the table was dropped and made again, which loses its keys. Keep the existing one."
                )
            if set(flights.rows_left_in("deleted")) - {(day,)}:
                raise NotYet("the other days were deleted and written again. Leave them untouched.")
            require_rows(stored, other_days + rows, "the table")
