"""Each check tries the answer on a PostgreSQL of its own, holding rows that the lesson did not show."""

from datetime import UTC, date, datetime
from typing import Any

import psycopg
from airflow.providers.common.sql.operators.sql import SQLCheckOperator
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.sdk.exceptions import AirflowException

from helpers.checker import NotYet, exercise, trying
from helpers.exercises._support import require_type
from helpers.exercises._warehouse import CONN_ID, explaining_waits, fresh_warehouse, raises
from helpers.lab import current_lab, register

DAILY = """CREATE TABLE daily (flight_date date, origin text, scheduled integer NOT NULL,
    cancelled integer NOT NULL CHECK (cancelled <= scheduled), PRIMARY KEY (flight_date, origin))"""
LOADS = """CREATE TABLE loads (source text, day date, row_count integer, first_loaded timestamptz,
    PRIMARY KEY (source, day))"""
ROW_WRITERS = "SELECT xmin::text FROM daily ORDER BY 1"  # The transaction that wrote each row.
AIRPORTS = ("EWR", "JFK", "LGA")


def _daily_with(rows: list[tuple]) -> PostgresHook:
    hook = fresh_warehouse(DAILY)
    hook.insert_rows("daily", rows)
    return hook


def _daily_rows(hook: PostgresHook) -> list[tuple]:
    return hook.get_records("SELECT flight_date::text, origin, scheduled, cancelled FROM daily ORDER BY 1, 2")


@exercise(
    hints=[
        "Keep the airports' rows, add up `cancelled` for each day, and take the first day in falling order.",
        "Use `origin = ANY(%s)` with `[origins]` as the parameters, then `GROUP BY flight_date`.",
        "End with `ORDER BY sum(cancelled) DESC LIMIT 1`. `get_first` gives a tuple, or `None` for no row.",
    ],
    done="`= ANY(%s)` takes a list of any length, even an empty one, and never reads it as SQL.",
)
def worst_day(answer: Any) -> None:
    cancelled = {1: (50, 0, 1), 2: (30, 30, 2), 3: (0, 40, 90), 4: (45,)}
    _daily_with(
        [
            (date(2013, 3, day), origin, 100, count)
            for day, counts in cancelled.items()
            for origin, count in zip(AIRPORTS, counts, strict=False)
        ]
    )
    cases = [
        (["EWR"], date(2013, 3, 1), "Count only the airports in `origins`, and take the highest."),
        (["EWR", "JFK"], date(2013, 3, 2), "Add the airports up, with `sum(cancelled)` for each day."),
        (["BOS"], None, "No row has that airport."),
        (["O'Hare", "LGA"], date(2013, 3, 3), "Pass the list as a bound parameter."),
        ([], None, "No airport means no row."),
    ]
    for origins, expected, advice in cases:
        with trying(f"For the airports `{origins}`"):
            found = answer(CONN_ID, origins)
            if expected:
                require_type(found, date, "a date")
            if found != expected:
                raise NotYet(f"the result was `{found}`, and should be `{expected}`. {advice}")


@exercise(
    hints=[
        "`run` and `insert_rows` each open a link and commit it. You need one transaction for both.",
        "Do the delete and the inserts on the link that `with hook.get_conn() as conn:` gives you.",
        'In that block: `conn.execute("DELETE ...", [day])`, then `conn.execute("INSERT ...", row)` in a loop.',
    ],
    done="Readers see the old day until the commit and the new day after it, and never an empty one.",
)
def replace_day(answer: Any) -> None:
    day, other_day = "2013-03-01", ("2013-03-02", "EWR", 70, 7)
    new = [(day, "EWR", 10, 1), (day, "JFK", 20, 2)]
    hook = _daily_with([*((day, origin, 99, 9) for origin in AIRPORTS), other_day])
    with trying("Given two good rows for a day that had three"):
        with explaining_waits(
            "The hook's methods open links of their own. Inside the block, use only `conn`."
        ):
            answer(CONN_ID, day, list(new))
        if other_day not in (rows := _daily_rows(hook)):
            raise NotYet("another day's row was deleted too. Delete only the rows of `day`.")
        if rows[:-1] != new:
            raise NotYet(
                f"the day then held `{rows[:-1]}`, not `{new}`. Are its old rows deleted, and the work committed?"
            )
    bad_rows = {
        "cancels more than it scheduled": (day, "LGA", 5, 6),
        "repeats the first": (day, "EWR", 30, 3),
    }
    writers = hook.get_records(ROW_WRITERS)
    for fault, bad_row in bad_rows.items():
        with trying(f"Given a second row that {fault}"):
            raised = raises(answer, CONN_ID, day, [(day, "EWR", 30, 3), bad_row])
            if (rows := _daily_rows(hook)) != [*new, other_day]:
                raise NotYet(
                    f"the day was left with `{rows[:-1]}` in place of its two old rows. "
                    "The delete and every insert must share one transaction."
                )
            if hook.get_records(ROW_WRITERS) != writers:
                raise NotYet(
                    "the old rows were deleted and then put back. A crash in between would lose them. "
                    "Let one transaction undo the delete for you."
                )
            if not raised:
                raise NotYet("no error came out, so the task would pass with nothing loaded. Let it through.")


@exercise(
    hints=[
        "This is an upsert in which the insert sets four columns, and the update only one.",
        "The key has two columns. `update_fields` lists what a conflict overwrites.",
        'Call `upsert_rows` with `conflict_fields=["source", "day"]` and `update_fields=["row_count"]`.',
    ],
    done="One statement decides between insert and update, so two runs at once cannot both insert.",
)
def record_load(answer: Any) -> None:
    hook = fresh_warehouse(LOADS)
    expected: dict[tuple[str, str], tuple[int, datetime]] = {}
    loads = [
        ("a first load", "flights", "2013-03-01", 900),
        ("the same load again", "flights", "2013-03-01", 900),
        ("another source on that day", "O'Hare weather", "2013-03-01", 72),
        ("another day", "flights", "2013-03-02", 800),
        ("a load again with fewer rows", "flights", "2013-03-01", 850),
    ]
    for hour, (what, source, day, row_count) in enumerate(loads):
        now = datetime(2013, 3, 3, hour, tzinfo=UTC)
        expected[source, day] = (row_count, expected.get((source, day), (0, now))[1])
        with trying(f"For {what}"):
            answer(CONN_ID, source, day, row_count, now)
            rows = hook.get_records("SELECT source, day::text, row_count, first_loaded FROM loads")
            _compare_loads({row[:2]: row[2:] for row in rows}, expected)


def _compare_loads(found: dict, expected: dict) -> None:
    if found.keys() != expected.keys():
        raise NotYet(f"`loads` held the keys `{sorted(found)}`, not `{sorted(expected)}`.")
    for key, (row_count, first_loaded) in expected.items():
        if found[key][0] != row_count:
            raise NotYet(f"`row_count` of `{key}` was {found[key][0]}, not its latest, {row_count}.")
        if found[key][1] != first_loaded:
            raise NotYet(
                f"`first_loaded` of `{key}` was `{found[key][1]}`, not `{first_loaded}`. "
                "Insert `loaded_at`, and leave that column out of the update."
            )


@exercise(
    hints=[
        "The operator reads only the first row. What do the other two airports' rows change?",
        "Aggregate the day into one row. That row may have several values, and all must be true.",
        "`count(*)` tells you whether an airport is missing, and `min(scheduled)` whether one is empty.",
    ],
    done="A check query should give exactly one row, so that no row goes unread.",
)
def complete_day_sql(answer: Any) -> None:
    with trying("For `complete_day_sql`"):
        require_type(answer, str, "SQL text")
    own_rows = "It must give a row of true values, from that day's rows alone."
    every_row = "Only the first row is read, and it must say that every airport has a scheduled flight."
    # For each day: its airports' (scheduled, cancelled), whether it is complete, and the advice.
    days = {
        "a complete day": ([(300, 0), (200, 0), (1, 0)], True, own_rows),
        "a complete day with every flight cancelled": ([(3, 3)] * 3, True, "Only `scheduled` matters."),
        "a day with only two airports": (
            [(300, 0), (200, 0)],
            False,
            "Only the first row is read, and it must say that the day has three rows.",
        ),
        "a day with no flights at LGA": ([(300, 0), (200, 0), (0, 0)], False, every_row),
        "a day with no flights at EWR": ([(0, 0), (200, 0), (100, 0)], False, every_row),
        "a day with no rows": ([], False, "Count the day's rows."),
    }
    dates = {what: f"2013-03-0{number}" for number, what in enumerate(days, 1)}
    _daily_with(
        [
            (dates[what], origin, *counts)
            for what, (airports, _, _) in days.items()
            for origin, counts in zip(AIRPORTS, airports, strict=False)
        ]
    )
    for what, (_, complete, advice) in days.items():
        with trying(f"For {what}"):
            if _check_passes(answer, dates[what]) != complete:
                raise NotYet(f"the check {'failed' if complete else 'passed'}. {advice}")


def _check_passes(sql: str, day: str) -> bool:
    operator = SQLCheckOperator(task_id="check", conn_id=CONN_ID, sql=sql)
    operator.render_template_fields({"ds": day})
    try:
        operator.execute({})
    except AirflowException:
        return False
    return True


@exercise(
    hints=[
        "Both are server settings, so both go in `options`, each after its own `-c`.",
        "`get_df` reads driver options only from the dict under `sqlalchemy_query`.",
        'Make `session = {"options": "-c ...=on -c ...=30s"}`, and use it at the top level and under that key.',
    ],
    done="Both routes to the server now carry the same settings.",
)
def reporting_extra(answer: Any) -> None:
    with trying("For `reporting_extra`"):
        require_type(answer, dict, "a dict")
    fields = current_lab().postgres(CONN_ID).connection()
    register(CONN_ID, fields | {"extra": answer})
    repeated = answer.get("sqlalchemy_query")
    for key, value in repeated.items() if isinstance(repeated, dict) else ():
        if not isinstance(value, str):
            raise NotYet(f"`get_df` fails on `{key}`: every value under `sqlalchemy_query` must be text.")
    hook = PostgresHook(postgres_conn_id=CONN_ID)
    routes = {
        "get_first": (hook.get_first, "Set it in `options`, at the top level of `extra`."),
        "get_df": (
            lambda sql: hook.get_df(sql).iloc[0].tolist(),
            "Repeat `options` under `sqlalchemy_query`.",
        ),
    }
    for method, (first_row, advice) in routes.items():
        for setting, wanted in {"default_transaction_read_only": "on", "statement_timeout": "30s"}.items():
            with trying(f"Through `{method}`"):
                try:
                    (found,) = first_row(f"SHOW {setting}")
                except psycopg.ProgrammingError as error:
                    raise NotYet(
                        f"the driver said `{str(error).strip()}`. A server setting goes inside `options`."
                    ) from None
                except psycopg.OperationalError as error:
                    reason = str(error).rpartition("FATAL:")[2].strip().splitlines()[0]
                    raise NotYet(
                        f"connecting failed with `{reason}`. `options` is one string, with `-c name=value` "
                        "for each setting and spaces between them. The unit for seconds is `s`."
                    ) from None
                if found != wanted:
                    unit = " A number with no unit is milliseconds." if found.endswith("ms") else f" {advice}"
                    raise NotYet(f"`{setting}` was `{found}`, not `{wanted}`.{unit}")
