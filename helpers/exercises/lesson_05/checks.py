"""Checks for lesson 05: queries into DataFrames, and back."""

import gc
import weakref
from collections.abc import Iterator
from math import isclose
from typing import Any

import pandas as pd
from airflow.providers.sqlite.hooks.sqlite import SqliteHook

from helpers.checker import NotYet, exercise, trying
from helpers.exercises._support import Flights, require_number, require_type


def _require_columns(frame: Any, columns: list[str]) -> None:
    require_type(frame, pd.DataFrame, "a DataFrame")
    if sorted(frame.columns) != sorted(columns):
        raise NotYet(f"the columns were `{list(frame.columns)}`, not `{columns}`.")


@exercise(
    hints=[
        "Select the two columns, with a placeholder for `tailnum` and an `ORDER BY`.",
        "`parse_dates` takes a list of columns, and `dtype` a dict from column to type. Mind the capital in `Int64`.",
    ],
    done="With the types stated, they no longer depend on which rows happen to come back.",
)
def typed_frame(flights_of: Any) -> None:
    flights = Flights()
    rows = [("2013-02-20", 15), ("2013-02-18", None), ("2013-02-19", -3)]
    for row in rows:
        flights.query("INSERT INTO flights (tailnum, flight_date, dep_delay) VALUES ('N1LAB', ?, ?)", *row)
    with trying("For a plane with three flights, one of which never left"):
        frame = flights_of(flights.hook(), "N1LAB")
        _require_columns(frame, ["flight_date", "dep_delay"])
        if len(frame) != len(rows):
            raise NotYet(f"you returned {len(frame)} rows. Keep all of this plane's flights, and no others.")
        if pd.api.types.infer_dtype(frame["flight_date"]) not in ("datetime64", "datetime", "date"):
            raise NotYet("`flight_date` is still text. `parse_dates` makes it a date.")
        if not pd.api.types.is_integer_dtype(frame["dep_delay"]):
            raise NotYet(
                f"`dep_delay` is `{frame['dep_delay'].dtype}`. It needs an integer type that may be missing."
            )
        if not frame["flight_date"].is_monotonic_increasing:
            raise NotYet("the days are out of order. SQL promises no order without `ORDER BY`.")
        if frame["dep_delay"].dropna().tolist() != [-3, 15]:
            raise NotYet(
                f"the delays were `{frame['dep_delay'].tolist()}`. A missing delay must stay missing."
            )
    flights.query("UPDATE flights SET tailnum = ? WHERE tailnum = 'N1LAB'", "N1'LAB")
    with trying("For the tail number `N1'LAB`, which needs a bound parameter"):
        if (found := len(flights_of(flights.hook(), "N1'LAB"))) != len(rows):
            raise NotYet(f"you returned {found} rows, not {len(rows)}.")


@exercise(
    hints=[
        "Many cancelled flights have no tail number, so they match no plane. What does `JOIN` do with them?",
        "There are two changes. `COUNT(seats)` leaves out rows where `seats` is NULL.",
    ],
    done="After any join, check that the total is still what it was before.",
)
def keep_every_flight(seats_lost: Any) -> None:
    flights, day = Flights(), "2013-02-09"
    grounded = "FROM flights LEFT JOIN planes USING (tailnum) WHERE dep_time IS NULL AND flight_date = ?"
    expected = flights.query(
        f"SELECT origin, COUNT(*), SUM(seats) {grounded} GROUP BY origin ORDER BY 1", day
    )
    total = flights.value(f"SELECT COUNT(*) {grounded}", day)
    with trying(f"For another day, {day}"):
        frame = seats_lost(flights.hook(), day)
        _require_columns(frame, ["origin", "flights", "seats"])
        if frame["flights"].sum() != total:
            cause = "Which flights are being left out?"
            if _joins_loosely(seats_lost, flights):
                cause = "The join now keeps them all, but the count skips those whose plane is unknown."
            raise NotYet(f"your flights add up to {frame['flights'].sum()}, and {total} never left. {cause}")
        rows = sorted(frame[["origin", "flights", "seats"]].itertuples(index=False, name=None))
        if rows != expected:
            raise NotYet(f"your rows were `{rows}`, not `{expected}`.")


def _joins_loosely(seats_lost: Any, flights: Flights) -> bool:
    """Whether the answer still has a row for each airport when no plane is known."""
    flights.query("DELETE FROM planes")
    return len(seats_lost(flights.hook(), "2013-02-09")) > 0


class _ChunkWatcher(SqliteHook):
    """Notes the chunk size asked for, and how many chunks were still in memory after the last."""

    chunksize: int | None = None
    kept = 0

    def get_df_by_chunks(self, *args: Any, chunksize: int, **kwargs: Any) -> Iterator[Any]:  # type: ignore[override]
        self.chunksize, handed_out = chunksize, []
        for chunk in super().get_df_by_chunks(*args, chunksize=chunksize, **kwargs):
            handed_out.append(weakref.ref(chunk))
            yield chunk
        if handed_out and handed_out[0]() is not None:
            gc.collect()  # Slow, so only when a chunk seems to have been kept.
        self.kept = sum(reference() is not None for reference in handed_out)


@exercise(
    hints=[
        "A mean is a total divided by a count. Which of those can be added up from chunk to chunk?",
        "Keep a running `.sum()` and a running `.count()` of the column, and divide once at the end.",
    ],
    done="Sums and counts combine across chunks. Means do not.",
)
def mean_in_chunks(mean_delay: Any) -> None:
    flights = Flights()
    flights.query("DELETE FROM flights WHERE origin = 'EWR'")
    expected = flights.value("SELECT AVG(dep_delay) FROM flights")
    over_all_rows = flights.value("SELECT TOTAL(dep_delay) / COUNT(*) FROM flights")
    for size in (3000, 700):
        hook = _ChunkWatcher(flights.conn_id)
        with trying(f"On other data, in chunks of {size}"):
            mean = mean_delay(hook, size)
            require_number(mean)
            if hook.chunksize != size:
                raise NotYet("you did not call `get_df_by_chunks` with that `chunksize`.")
            if isclose(mean, over_all_rows, abs_tol=0.005):
                raise NotYet(
                    f"you got {mean:.2f}, not {expected:.2f}. `len` also counts the flights that never left."
                )
            if not isclose(mean, expected, abs_tol=0.005):
                raise NotYet(
                    f"you got {mean:.2f}, not {expected:.2f}. "
                    "Divide the total of all delays by their number. The chunks' means cannot simply be averaged."
                )
            if hook.kept > 2:
                raise NotYet(
                    f"the mean is right, but all {hook.kept} chunks were in memory at once. Keep only running totals."
                )


@exercise(
    hints=[
        "Neither `replace` nor `append` does it alone. What must happen to the day's old rows?",
        "Use `hook.run` to delete the rows of `day`, with a parameter. Then append.",
    ],
    done="Delete your own rows, then add them. Lesson 08 makes those two steps one transaction.",
)
def save_day(answer: Any) -> None:
    flights, day = Flights(), "2013-02-11"
    other_days = [("2013-02-10", 803, 26), ("2013-02-12", 887, 6)]
    flights.query("CREATE TABLE daily (flight_date TEXT, departed INTEGER, never_left INTEGER)")
    for other_day in other_days:
        flights.query("INSERT INTO daily VALUES (?, ?, ?)", *other_day)
    for situation, row in [
        ("Saving a new day", (day, 850, 70)),
        ("Saving it again with new figures", (day, 856, 73)),
    ]:
        with trying(situation):
            answer(
                flights.hook(), day, pd.DataFrame([row], columns=["flight_date", "departed", "never_left"])
            )
            stored = flights.query("SELECT flight_date, departed, never_left FROM daily ORDER BY 1")
            if not set(other_days) <= set(stored):
                raise NotYet("another day's row was lost. Remove only the rows of `day`.")
            saved = [found for found in stored if found not in other_days]
            if len(stored) != len(saved) + len(other_days):
                raise NotYet("another day's row was stored twice. Add only the rows of `frame`.")
            if not saved:
                raise NotYet(
                    "the table had no row for the day. Add the rows last, through the `hook` that you are given. "
                    "The lesson's `engine` leads to another database."
                )
            if len(saved) > 1:
                raise NotYet(f"the table had {len(saved)} rows for the day. The old one is still there.")
            if saved != [row]:
                raise NotYet(f"the table held `{saved}` for the day, not `{[row]}`.")
