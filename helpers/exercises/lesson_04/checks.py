"""Checks for lesson 04: the methods that SQL hooks share."""

import sqlite3
from contextlib import suppress
from typing import Any

from airflow.providers.sqlite.hooks.sqlite import SqliteHook

from helpers.checker import NotYet, exercise, trying
from helpers.exercises._support import Flights, require_number


@exercise(
    hints=[
        "Fix one order for the columns, and use it both for `target_fields` and to build every tuple.",
        "`list(records[0])` gives the columns, and `record[column]` gives a value. Deal with an empty list first.",
    ],
    done="With the columns named, neither the order of the keys nor that of the table matters.",
)
def insert_by_name(add_records: Any) -> None:
    flights = Flights()
    flights.query("CREATE TABLE gates (airport TEXT, gate TEXT, seats INTEGER)")
    first, second = (
        {"gate": "B2", "seats": 90, "airport": "JFK"},
        {"seats": 40, "airport": "LGA", "gate": "A1"},
    )
    with trying("For a table `gates (airport, gate, seats)` and two dicts with their keys in other orders"):
        add_records(flights.hook(), "gates", [first, second])
        stored = flights.query("SELECT * FROM gates ORDER BY rowid")
        if len(stored) != 2:
            raise NotYet(f"the table ended up with {len(stored)} rows.")
        if stored[0] != ("JFK", "B2", 90):
            raise NotYet(
                f"`{first}` was stored as `{stored[0]}`. Pass tuples of values, and name their columns."
            )
        if stored[1] != ("LGA", "A1", 40):
            raise NotYet(
                f"`{second}` was stored as `{stored[1]}`. `.values()` follows each dict's own order."
            )
    later = [{"airport": "EWR", "gate": "C3", "seats": 60}]
    for situation, records in [("For a table that already has rows", later), ("For an empty list", [])]:
        with trying(situation):
            add_records(flights.hook(), "gates", records)
            if flights.query("SELECT * FROM gates ORDER BY rowid")[:2] != stored:
                raise NotYet("the rows that were there before were lost. Only add to the table.")


@exercise(
    hints=[
        "For three airports the SQL should end in `IN (?, ?, ?)`. Formatting is fine for placeholders themselves.",
        "Join one `?` for each airport, and pass the list as `parameters`.",
    ],
    done="Your code shapes the SQL, and the values never touch it.",
)
def bind_a_list(flights_to: Any) -> None:
    flights = Flights()
    flights.query("UPDATE flights SET dest = ? WHERE dest = 'MSY'", 'O\'HARE "2"')
    destinations = [dest for (dest,) in flights.query("SELECT dest FROM flights")]
    for airports in (["BOS"], ["LAX", "SFO", "SEA"], ["x') OR ('1' = '1"], ['O\'HARE "2"'], []):
        with trying(f"For `{airports}`"):
            counted, expected = (
                flights_to(flights.hook(), list(airports)),
                sum(map(airports.__contains__, destinations)),
            )
            require_number(counted)
            if counted == len(destinations):
                raise NotYet(f"you counted all {counted} flights. The value became part of the SQL.")
            if counted != expected:
                raise NotYet(
                    f"you counted {counted}, and the answer is {expected}. "
                    "Each airport needs a `?` of its own, and its value passed unchanged."
                )
    with trying("For `['BOS', 'BOS']`"):
        if flights_to(flights.hook(), ["BOS", "BOS"]) != destinations.count("BOS"):
            raise NotYet("you did not count each flight once, as one query with `IN` does.")


class _WatchedHook(SqliteHook):
    """Remembers each link that it opens."""

    def __init__(self, conn_id: str) -> None:
        super().__init__(conn_id)
        self.links: list[sqlite3.Connection] = []

    def get_conn(self) -> sqlite3.Connection:
        self.links.append(super().get_conn())
        return self.links[-1]

    def close_links(self) -> int:
        """Close the links still open, and return how many there were."""
        still_open = 0
        for link in self.links:
            with suppress(sqlite3.ProgrammingError):
                link.cursor()
                still_open += 1
                link.close()
        return still_open


@exercise(
    hints=[
        "Two calls to `hook.run` commit twice. Use one link from `get_conn()`, and commit once, at the end.",
        "After an `UPDATE`, `cursor.rowcount` is 0 if no row had that name. Raising then skips the commit.",
    ],
    done="Either both rows change or neither does.",
)
def move_points(answer: Any) -> None:
    flights = Flights()
    flights.query("CREATE TABLE scores (name TEXT, score INTEGER)")
    flights.query("INSERT INTO scores VALUES ('Gita', 50), ('O''Neil', 20), ('Hana', 7)")
    moved = {"Gita": 42, "O'Neil": 28, "Hana": 7}
    for giver, taker in [("Gita", "O'Neil"), ("Gita", "nobody"), ("nobody", "Gita")]:
        hook, refused = _WatchedHook(flights.conn_id), False
        with trying(f"Moving 8 points from {giver} to {taker}"):
            try:
                answer(hook, giver, taker, 8)
            except ValueError:
                if "nobody" not in (giver, taker):
                    raise
                refused = True
            finally:
                left_open = hook.close_links()
            scores = dict(flights.query("SELECT name, score FROM scores"))
            if "nobody" in (giver, taker) and not refused:
                raise NotYet(
                    "no `ValueError` was raised. An `UPDATE` that matches no row is not an error in SQL."
                )
            if scores != moved and refused:
                raise NotYet(
                    f"the scores changed to `{scores}`. Half of the move was committed before the error."
                )
            if scores != moved:
                cause = " Is `commit()` missing?" if scores["Gita"] == 50 else ""
                raise NotYet(f"the scores were `{scores}`, not `{moved}`.{cause}")
            if left_open:
                raise NotYet(
                    "a link was left open. `with closing(...)` closes it even after an error. "
                    "A plain `with conn:` does not close it at all."
                )
    _fail_halfway(answer, flights)


def _fail_halfway(move: Any, flights: Flights) -> None:
    """Have the database refuse whichever of the two rows is changed second."""
    before = flights.query("SELECT name, score FROM scores")
    flights.query(f"""
        CREATE TRIGGER halfway BEFORE UPDATE ON scores
        WHEN (SELECT SUM(score) FROM scores) <> {sum(score for _, score in before)}
        BEGIN SELECT RAISE(ABORT, 'the second change was refused'); END
    """)
    hook = _WatchedHook(flights.conn_id)
    with trying("When the database refused the second of the two changes"):
        try:
            with suppress(sqlite3.IntegrityError, ValueError):
                move(hook, "Gita", "Hana", 8)
        finally:
            left_open = hook.close_links()
        if flights.query("SELECT name, score FROM scores") != before:
            raise NotYet("the first was kept. Make both on one link, and commit once.")
        if left_open:
            raise NotYet("a link was left open. `with closing(...)` closes it after any error.")
