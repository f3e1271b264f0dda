"""The exercises that read `daily`."""

from datetime import date, datetime
from typing import Any

import psycopg
from airflow.providers.common.sql.operators.sql import SQLCheckOperator
from airflow.sdk.exceptions import AirflowException

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.runs import only_task, rendered
from helpers.checker.kit.values import brief, require_type
from helpers.checker.kit.warehouse import Warehouse
from helpers.common.errors import describe
from helpers.exercises.lesson_08.tables import AIRPORTS, DAILY

# Ranking the days by one row, an average, a share or distinct counts gives another day than the sum does.
CANCELLED = {
    date(2013, 3, 1): {"EWR": 50, "JFK": 0, "LGA": 1},
    date(2013, 3, 2): {"EWR": 30, "JFK": 30, "LGA": 2, "O'Hare": 3},
    date(2013, 3, 3): {"EWR": 0, "JFK": 40, "LGA": 90},
    date(2013, 3, 4): {"EWR": 45, "ISP": 0},
    date(2013, 3, 5): {"EWR": 25, "JFK": 28, "LGA": 79},
    date(2013, 4, 1): {"EWR": 9, "O'Hare": 7},
}
ORIGINS: list[list[str]] = [
    ["EWR"],
    ["EWR", "JFK"],
    [*AIRPORTS],
    ["BOS"],
    ["BOS", "JFK"],
    ["O'Hare"],
    ["ISP"],
    [],
]

RUN_DAY, DAYS_AROUND = "2013-03-12", ("2013-03-11", "2013-03-13")
COMPLETE = [("EWR", 300, 5), ("JFK", 200, 4), ("LGA", 100, 3)]
# Each day's rows, as (origin, scheduled, cancelled).
COMPLETE_DAYS = {
    "a complete day": COMPLETE,
    "a complete day with nothing cancelled": [(origin, 200, 0) for origin in AIRPORTS],
    "a complete day with every flight cancelled": [(origin, 3, 3) for origin in AIRPORTS],
    "a complete day with one flight at each airport": [(origin, 1, 0) for origin in AIRPORTS],
}
INCOMPLETE_DAYS = {
    "a day with only two airports": COMPLETE[:2],
    "a day with only one airport": COMPLETE[2:],
    **{
        f"a day with no flights at {empty}": [(empty, 0, 0) if row[0] == empty else row for row in COMPLETE]
        for empty in AIRPORTS
    },
    "a day with no flights at any airport": [(origin, 0, 0) for origin in AIRPORTS],
    "a day with four rows": [*COMPLETE, ("TEB", 50, 2)],
    "a day with a fourth row that has no flights": [*COMPLETE, ("TEB", 0, 0)],
    "a day with no rows": [],
}


@exercise(
    hints=[
        "Keep the airports' rows, add up `cancelled` for each day, and take the first day in falling order.",
        "Use `origin = ANY(%s)` with `[origins]` as the parameters, then `GROUP BY flight_date`.",
        "End with `ORDER BY sum(cancelled) DESC LIMIT 1`. `get_first` gives a tuple, or `None` for no row.",
    ],
    done="It copes with any list of airports, even an empty one or a name with a quote in it.",
)
def worst_day(answer: Any) -> None:
    warehouse = Warehouse(DAILY)
    warehouse.insert(
        "daily",
        [
            (day, origin, 100 * len(counts) + day.day, count)
            for day, counts in CANCELLED.items()
            for origin, count in counts.items()
        ],
    )
    for origins in ORIGINS:
        with trying(f"For the airports `{origins}`"):
            _require_the_worst(answer(warehouse.conn_id, list(origins)), origins)


def _require_the_worst(found: object, origins: list[str]) -> None:
    totals = {
        day: sum(counts.get(origin, 0) for origin in origins)
        for day, counts in CANCELLED.items()
        if counts.keys() & origins
    }
    if not totals:
        if found is not None:
            raise NotYet(f"the result was `{brief(found)}`, not `None`. No row of `daily` is theirs.")
        return
    worst = max(totals, key=totals.__getitem__)
    expected = f"It should be `{worst}`, when they cancelled {totals[worst]} flights in all."
    if found is None:
        raise NotYet(f"the result was `None`, though `daily` has rows for them. {expected}")
    require_type(found, date, "a date")
    day: Any = found.date() if isinstance(found, datetime) else found
    if day != worst:
        raise NotYet(f"the result was `{day}`, when they cancelled {totals.get(day, 'none')}. {expected}")


@exercise(
    hints=[
        "The operator reads only the first row. What do the other two airports' rows change?",
        "Aggregate the day into one row. That row may have several values, and all must be true.",
        "`count(*)` tells you whether an airport is missing, and `min(scheduled)` whether one is empty.",
    ],
    done="A check query should give exactly one row, so that no row goes unread.",
)
def complete_day_sql(answer: Any) -> None:
    warehouse = Warehouse()
    with trying("For `complete_day_sql`"):
        require_type(answer, str, "SQL text")
        task = only_task(
            SQLCheckOperator, SQLCheckOperator, task_id="check", conn_id=warehouse.conn_id, sql=answer
        )
        sql = rendered(task, RUN_DAY)["sql"]
    for what, rows in (INCOMPLETE_DAYS | COMPLETE_DAYS).items():
        is_complete = what in COMPLETE_DAYS
        # The days around it deserve the other verdict, which exposes a query that looks at them.
        around = [("EWR", 0, 0)] if is_complete else COMPLETE
        days = {RUN_DAY: rows} | dict.fromkeys(DAYS_AROUND, around)
        values = ", ".join(repr((day, *row)) for day in sorted(days) for row in days[day])
        warehouse.query(f"DROP TABLE IF EXISTS daily CASCADE; {DAILY}; INSERT INTO daily VALUES {values}")
        with trying(f"For {what}"):
            operator = SQLCheckOperator(task_id="check", conn_id=warehouse.conn_id, sql=sql)
            if _passes(operator) != is_complete:
                first_row = operator.get_db_hook().get_first(sql)
                raise NotYet(
                    f"the check {'failed' if is_complete else 'passed'}. The run's day had the rows `{rows}`, "
                    f"and the days around it were {'incomplete' if is_complete else 'complete'}. "
                    + (
                        f"The operator read only `{brief(first_row)}`."
                        if first_row
                        else "The query gave no row."
                    )
                )


def _passes(operator: SQLCheckOperator) -> bool:
    try:
        operator.execute({})
    except AirflowException:
        return False
    except (psycopg.Error, ValueError) as error:  # The hook raises the second for a blank statement.
        raise NotYet(f"the query failed with {describe(error)}") from None
    return True
