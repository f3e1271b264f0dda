"""Checks for lesson 04: the methods that SQL hooks share."""

from typing import Any

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.flights import Flights, closing_forgotten_links
from helpers.checker.kit.refusals import refusal_by
from helpers.checker.kit.trials import AWKWARD_TEXTS
from helpers.checker.kit.values import require_number, require_rows
from helpers.common.errors import describe

TABLES = {
    "gates": {"gate": "TEXT", "seats": "INTEGER", "airport": "TEXT"},
    "notes": {"weight": "REAL", "note": "TEXT"},
}
GATE = {"airport": "JFK", "gate": "B2", "seats": 90}
ADDITIONS: list[tuple[str, str, list[dict[str, Any]]]] = [
    ("a dict with its keys in another order", "gates", [GATE]),
    (
        "two more dicts, each in an order of its own",
        "gates",
        [{"gate": "C3", "seats": 60, "airport": "EWR"}, {"seats": 40, "airport": "LGA", "gate": "A1"}],
    ),
    ("an empty list", "gates", []),
    ("the first dict twice more", "gates", [GATE, GATE]),
    ("values that are 0, empty or `None`", "gates", [{"gate": "", "seats": 0, "airport": None}, GATE]),
    ("texts with punctuation", "notes", [{"note": text, "weight": 0.25} for text in AWKWARD_TEXTS]),
    ("dicts with one key", "notes", [{"note": "icy"}, {"note": "closed"}]),
]
SCORES = {"Gita": 50, "O'Neil": 20, "Hana": 7, "Indra": 0}


@exercise(
    hints=[
        "Fix one order for the columns, and use it both for `target_fields` and to build every tuple.",
        "`list(records[0])` gives the columns, and `record[column]` gives a value. Deal with an empty list first.",
    ],
    done="With the columns named, neither the order of the keys nor that of the table matters.",
)
def insert_by_name(add_records: Any) -> None:
    flights = Flights()
    for table, columns in TABLES.items():
        flights.query(f"CREATE TABLE {table} ({', '.join(map(' '.join, columns.items()))})")
    for what, table, records in ADDITIONS:
        before = flights.rows_left_in(table)
        added = [tuple(record.get(column) for column in TABLES[table]) for record in records]
        with trying(f"For the table `{table} ({', '.join(TABLES[table])})` and {what}"):
            add_records(flights.hook(), table, [dict(record) for record in records])
            after = flights.rows_left_in(table)
            if not set(before) <= set(after):
                raise NotYet("rows that were there before were lost. Only add to the table.")
            if added and after == before:
                raise NotYet("no row was added. Were the rows inserted, and committed?")
            require_rows(after, before + added, "the table")
    flights.query("CREATE TABLE desks (desk TEXT PRIMARY KEY, staff INTEGER)")
    flights.insert("desks", [("D1", 2)])
    with trying("For a table with a primary key, and a dict whose key a row already has"):
        # The database may refuse the dict.
        refusal_by(add_records, flights.hook(), "desks", [{"staff": 5, "desk": "D1"}])
        if ("D1", 2) not in flights.rows_left_in("desks"):
            raise NotYet("the old row was lost. Only add to the table, and let the database refuse a clash.")


@exercise(
    hints=[
        "For three airports the SQL should end in `IN (?, ?, ?)`. Formatting is fine for placeholders themselves.",
        "Join one `?` for each airport, and pass the list as `parameters`.",
    ],
    done="Your code shapes the SQL, and the values never touch it.",
)
def bind_a_list(flights_to: Any) -> None:
    flights = Flights()
    for number, text in enumerate(AWKWARD_TEXTS, 1):
        flights.query("UPDATE flights SET dest = ? WHERE rowid = ?", text, number)
    destinations = [dest for (dest,) in flights.query("SELECT dest FROM flights")]
    for airports in (
        ["BOS"],
        ["LAX", "SFO", "SEA"],
        ["x') OR ('1' = '1"],
        *([text] for text in AWKWARD_TEXTS),
        ["MIA", "o'hare"],
        ["BOSTON", "B_S", "%", "dest"],  # None is an airport, but a pattern or a column's name would match.
        sorted(set(destinations))[::3],
        ["BOS", "BOS"],
        [],
    ):
        expected = sum(map(destinations.count, set(airports)))
        with trying(f"For `{airports}`" if len(airports) < 5 else f"For {len(airports)} airports"):
            counted = flights_to(flights.hook(), list(airports))
            require_number(counted)
            if counted == len(destinations) and "'" in "".join(airports):
                raise NotYet(f"you counted all {counted} flights. The value became part of the SQL.")
            if counted != expected:
                question = (
                    "Is each flight counted once?"
                    if counted == expected * len(airports) != 0
                    else "Does each airport have a `?` of its own, and is it compared unchanged?"
                )
                raise NotYet(f"you counted {counted}, and the answer is {expected}. {question}")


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
    for giver, taker, points in [
        ("Gita", "O'Neil", 8),
        ("O'Neil", "Indra", 20),
        ("Gita", "nobody", 8),
        ("nobody", "Gita", 8),
        ("nobody", "nobody", 8),
        ("Hana", "Hana", 3),
    ]:
        with trying(f"Moving {points} points from {giver} to {taker}"):
            error, scores = _attempt_move(answer, flights, giver, taker, points)
            if not {giver, taker} <= SCORES.keys():
                _require_value_error(error)
            elif error and not (giver == taker and isinstance(error, ValueError)):  # Which may be refused.
                raise error
            if error and scores != SCORES:
                raise NotYet(f"the scores went from `{SCORES}` to `{scores}`, and stayed so after the error.")
            if not error and scores != (moved := _after_move(giver, taker, points)):
                question = " Is `commit()` missing?" if scores == SCORES else ""
                raise NotYet(f"the scores were `{scores}`, not `{moved}`.{question}")
    flights.query(f"""
        CREATE TRIGGER refuse_the_second_change BEFORE UPDATE ON scores
        WHEN (SELECT SUM(score) FROM scores) <> {sum(SCORES.values())}
        BEGIN SELECT RAISE(ABORT, 'the second change was refused'); END
    """)
    with trying("When the database refused the second of the two changes"):
        _, scores = _attempt_move(answer, flights, "Gita", "Hana", 8)
        if scores not in (SCORES, _after_move("Gita", "Hana", 8)):  # A move with no UPDATE is not refused.
            raise NotYet("the first was kept. Make both on one link, and commit only when both are made.")


def _attempt_move(answer: Any, flights: Flights, *move: Any) -> tuple[BaseException | None, dict[str, int]]:
    """The error and the scores that a move from `SCORES` ends with. Refuses one that leaves a link open."""
    flights.query("DELETE FROM scores")
    flights.insert("scores (name, score)", SCORES.items())
    with closing_forgotten_links() as forgotten:
        error = refusal_by(answer, flights.hook(), *move)
    if forgotten:
        when = f" after {describe(error)}" if error else ""
        raise NotYet(
            f"a link was left open{when}. `with closing(...)` closes it however the block ends. "
            "A plain `with conn:` does not, and an engine keeps its links until `dispose()`."
        )
    return error, dict(flights.rows_left_in("scores", "name, score"))


def _require_value_error(error: BaseException | None) -> None:
    if error is None:
        raise NotYet("no `ValueError` was raised. An `UPDATE` that matches no row is not an error in SQL.")
    if not isinstance(error, ValueError):
        raise NotYet(f"the error was `{describe(error)}`, not a `ValueError`.")


def _after_move(giver: str, taker: str, points: int) -> dict[str, int]:
    scores = dict(SCORES)
    scores[giver] -= points
    scores[taker] += points
    return scores
