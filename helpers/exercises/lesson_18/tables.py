"""The lesson's two tables in the check's warehouse: how they are filled, and what they must hold."""

import csv
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any

import psycopg

from helpers.checker import NotYet
from helpers.checker.kit.warehouse import Warehouse
from helpers.common.course_files import DATA

Row = dict[str, Any]

# The same tables as the pipeline's DAG makes. That file is the learner's to edit.
CREATE_TABLES = """
    CREATE TABLE IF NOT EXISTS flights (
        flight_date date, carrier text, flight integer, origin text, dest text NOT NULL, tailnum text,
        sched_dep_time integer NOT NULL, dep_time integer, dep_delay integer, arr_delay integer,
        distance integer, time_hour timestamptz NOT NULL,
        PRIMARY KEY (flight_date, carrier, flight, origin)
    );
    CREATE TABLE IF NOT EXISTS weather (
        weather_date date, hour integer NOT NULL, origin text, temp float, wind_speed float, wind_gust float,
        precip float, visib float, time_hour timestamptz,
        PRIMARY KEY (weather_date, origin, time_hour)
    )
"""
# The columns by which feedback names a row. The first is its day.
KEYS = {
    "flights": ("flight_date", "carrier", "flight", "origin"),
    "weather": ("weather_date", "origin", "hour"),
}


def warehouse_with(**tables: list[Row]) -> Warehouse:
    """The two tables behind the id `warehouse`, holding these rows."""
    warehouse = Warehouse(CREATE_TABLES, also_as="warehouse")
    for table, rows in tables.items():
        warehouse.insert(table, [list(row.values()) for row in rows])
    return warehouse


@cache
def true_rows(table: str, *days: str) -> list[Row]:
    """The course's rows for these days, as text, with None for an empty field."""
    with open(DATA / f"{table}.csv", encoding="utf-8", newline="") as file:
        lines = [next(file), *(line for line in file if line.startswith(days))]
    return [{column: text or None for column, text in row.items()} for row in csv.DictReader(lines)]


def query_after_the_stage(warehouse: Warehouse, sql: str) -> list[tuple[Any, ...]]:
    """Run SQL that fails only if the stage has dropped or altered a table."""
    try:
        return warehouse.query(sql)
    except psycopg.ProgrammingError as error:
        raise NotYet(f"the tables were not as the lesson made them: {error.diag.message_primary}.") from None


def require_table(warehouse: Warehouse, table: str, expected: list[Row], day: str, question: str) -> None:
    """Refuse a table that does not hold exactly these rows. `question` goes with a fault in the rows of `day`."""
    columns = list(expected[0])
    records = query_after_the_stage(warehouse, f"SELECT {', '.join(columns)} FROM {table}")
    stored = _by_name(table, [dict(zip(columns, record, strict=True)) for record in records])
    wanted = _by_name(table, expected)
    for name in sorted(wanted | stored, key=lambda name: (name.startswith(day), name)):  # Other days first.
        if fault := _difference(stored.get(name), wanted.get(name)):
            advice = question if name.startswith(day) else f"A run for {day} must touch no other day."
            raise NotYet(f"the row `{name}` of `{table}` {fault}. {advice}".strip())
    if len(records) != len(expected):
        raise NotYet(f"the table `{table}` held {len(records)} rows, not {len(expected)}.")


def _by_name(table: str, rows: list[Row]) -> dict[str, Row]:
    texts = [{column: _as_text(value) for column, value in row.items()} for row in rows]
    return {" ".join(row[column] for column in KEYS[table]): row for row in texts}


def _difference(stored: Row | None, wanted: Row | None) -> str | None:
    if stored is None:
        return "was missing"
    if wanted is None:
        return "should not have been there"
    for column, text in stored.items():
        if text != wanted[column]:
            return f"had `{text}` in `{column}`, not `{wanted[column]}`"
    return None


@cache
def _as_text(value: Any) -> str:
    """The same text for a value in the table and for its field in the file."""
    if value is None:
        return "NULL"
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    with suppress(TypeError, ValueError):
        return f"{float(value):.12g}"
    return repr(value) if value in ("", "NULL") else str(value)
