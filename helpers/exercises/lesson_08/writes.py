"""The exercises that write, and must be safe to run again."""

from datetime import UTC, datetime
from typing import Any

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.refusals import refusal_by
from helpers.checker.kit.warehouse import Warehouse, explaining_waits, requiring_closed_links
from helpers.exercises.lesson_08.tables import AIRPORTS, DAILY, LOADS

DAY = "2013-03-02"
OTHER_DAYS = [("2013-03-01", "EWR", 60, 6), ("2013-03-03", "JFK", 70, 7)]
DAILY_ROWS = "SELECT flight_date::text, origin, scheduled, cancelled FROM daily"
ROW_WRITERS = "SELECT xmin::text FROM daily ORDER BY 1"  # The transaction that wrote each row.
USE_ONE_LINK = "The hook's methods open links of their own. Inside the block, use only `conn`."
CLOSE_THE_LINK = "`with hook.get_conn() as conn:` closes it, even after an error."


@exercise(
    hints=[
        "`run` and `insert_rows` each open a link and commit it. You need one transaction for both.",
        "Do the delete and the inserts on the link that `with hook.get_conn() as conn:` gives you.",
        'In that block: `conn.execute("DELETE ...", [day])`, then `conn.execute("INSERT ...", row)` in a loop.',
    ],
    done="Readers see the old day until the commit and the new day after it, and never an empty one.",
)
def replace_day(answer: Any) -> None:
    warehouse = Warehouse(DAILY)
    warehouse.insert("daily", [*((DAY, origin, 99, 9) for origin in AIRPORTS), *OTHER_DAYS])
    two = [(DAY, "EWR", 10, 1), (DAY, "JFK", 20, 2)]
    good = {
        "two good rows for a day that had three": two,
        "no rows": [],
        "rows with a zero, and an airport called O'Hare": [(DAY, "LGA", 0, 0), (DAY, "O'Hare", 8, 8)],
        "two good rows for other airports than the day had": two,
    }
    for what, rows in good.items():
        with trying(f"Given {what}"), requiring_closed_links(CLOSE_THE_LINK), explaining_waits(USE_ONE_LINK):
            answer(warehouse.conn_id, DAY, list(rows))
            if (found := _rows_of_the_day(warehouse)) != rows:
                raise NotYet(f"the day then held `{found}`, not `{rows}`.")
    first = (DAY, "EWR", 30, 3)
    bad = {
        "a second row that cancels more than it scheduled": [first, (DAY, "LGA", 5, 6)],
        "a second row that repeats the first one's airport": [first, (DAY, "EWR", 40, 4)],
        "a first row with no `scheduled`": [(DAY, "LGA", None, 0), first],
    }
    for what, faulty_rows in bad.items():
        with trying(f"Given {what}"), requiring_closed_links(CLOSE_THE_LINK):
            _require_a_harmless_failure(answer, warehouse, faulty_rows)


def _rows_of_the_day(warehouse: Warehouse) -> list[tuple]:
    """The rows of `DAY`, provided that the other days are as they were."""
    if (others := warehouse.query(f"{DAILY_ROWS} WHERE flight_date <> %s ORDER BY 1", DAY)) != OTHER_DAYS:
        raise NotYet(
            f"the other days then held `{others}`, not `{OTHER_DAYS}`. Touch only the rows of `day`."
        )
    return warehouse.query(f"{DAILY_ROWS} WHERE flight_date = %s ORDER BY origin", DAY)


def _require_a_harmless_failure(answer: Any, warehouse: Warehouse, rows: Any) -> None:
    before, writers = _rows_of_the_day(warehouse), warehouse.query(ROW_WRITERS)
    error = refusal_by(answer, warehouse.conn_id, DAY, list(rows))
    after = _rows_of_the_day(warehouse)
    if error is None:
        raise NotYet(
            f"no error came out, so the task would pass with the day holding `{after}`. "
            "Let the table refuse the row, and let its error through."
        )
    if after != before:
        raise NotYet(
            f"the day was left with `{after}` in place of its two old rows. "
            "The delete and every insert must share one transaction."
        )
    if warehouse.query(ROW_WRITERS) != writers:
        raise NotYet(
            "the old rows were deleted and then put back. A crash in between would lose them. "
            "Let one transaction undo the delete for you."
        )


@exercise(
    hints=[
        "This is an upsert in which the insert sets four columns, and the update only one.",
        "The key has two columns. `update_fields` lists what a conflict overwrites.",
        'Call `upsert_rows` with `conflict_fields=["source", "day"]` and `update_fields=["row_count"]`.',
    ],
    done="A day can now be loaded again without losing the time of its first arrival.",
)
def record_load(answer: Any) -> None:
    warehouse = Warehouse(LOADS)
    expected: dict[tuple[str, str], tuple[int, datetime]] = {}
    loads = [
        ("a first load", "flights", "2013-03-01", 900, 5),
        ("the same load again", "flights", "2013-03-01", 900, 6),
        ("another source on that day", "O'Hare weather", "2013-03-01", 72, 7),
        ("another day", "flights", "2013-03-02", 800, 8),
        ("a load again with fewer rows", "flights", "2013-03-01", 850, 9),
        ("a load again with more rows", "O'Hare weather", "2013-03-01", 96, 10),
        ("a load again with no rows", "flights", "2013-03-02", 0, 11),
        ("a first load with no rows", "flights", "2013-02-28", 0, 12),
        ("a load again of a day whose `row_count` was 0", "flights", "2013-02-28", 860, 13),
        ("a load again from a machine whose clock is behind", "flights", "2013-02-28", 870, 4),
    ]
    for what, source, day, row_count, hour in loads:
        now = datetime(2013, 3, 3, hour, 20, 30, tzinfo=UTC)
        _, first_loaded = expected.get((source, day), (0, now))
        expected[source, day] = (row_count, first_loaded)
        with trying(f"For {what}"), explaining_waits(USE_ONE_LINK):
            answer(warehouse.conn_id, source, day, row_count, now)
            rows = warehouse.query("SELECT source, day::text, row_count, first_loaded FROM loads")
            _compare_loads({row[:2]: row[2:] for row in rows}, expected)


def _compare_loads(found: dict, expected: dict) -> None:
    if found.keys() != expected.keys():
        raise NotYet(f"`loads` held the keys `{sorted(found)}`, not `{sorted(expected)}`.")
    for key, (row_count, first_loaded) in expected.items():
        if found[key][0] != row_count:
            raise NotYet(f"`row_count` of `{key}` was {found[key][0]}, not its latest, {row_count}.")
        if found[key][1] != first_loaded:
            raise NotYet(
                f"`first_loaded` of `{key}` was `{found[key][1]}`, "
                f"not `{first_loaded}`, the `loaded_at` of its first load."
            )
