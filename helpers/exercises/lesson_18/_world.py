"""The servers on which a stage is tried. While a check runs, the story's three ids point at them."""

import csv
import json
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

from airflow.providers.postgres.hooks.postgres import PostgresHook

from helpers.checker import NotYet
from helpers.common.course_files import DATA
from helpers.lab import current_lab, register
from helpers.services import Service
from helpers.services.s3 import S3
from helpers.services.weather_api import WeatherApi

Row = dict[str, Any]
S = TypeVar("S", bound=Service)

KEYS = {
    "flights": ("flight_date", "carrier", "flight", "origin"),
    "weather": ("weather_date", "origin", "hour"),
}


def standing_in(conn_id: str, service: S) -> S:
    register(conn_id, service.connection())
    return service


def fresh_lake() -> S3:
    return standing_in("lake", current_lab().s3("check_lake"))


def fresh_api() -> WeatherApi:
    return standing_in("weather", current_lab().weather_api("check_weather"))


def fresh_warehouse(*days: str) -> PostgresHook:
    """The lesson's two tables, holding the true rows of these days."""
    from daily_flights import CREATE_TABLES  # Only the lesson's first cell puts it on the path.

    standing_in("warehouse", current_lab().postgres("check_warehouse"))
    warehouse = PostgresHook("warehouse")
    # Without a limit, a stage that waits for its own lock would hang the check for ever.
    warehouse.run("ALTER ROLE CURRENT_USER SET lock_timeout = '2s'")
    warehouse.run(CREATE_TABLES)
    for table in KEYS:
        fill = f"INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, %s)"
        warehouse.run(fill, parameters=[json.dumps(true_rows(table, *days))])
    return warehouse


@cache
def true_rows(table: str, *days: str) -> list[Row]:
    """The course's rows for these days, as text, with None for an empty field."""
    with open(DATA / f"{table}.csv", encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row[KEYS[table][0]] in days]
    return [{column: text or None for column, text in row.items()} for row in rows]


def as_csv(rows: list[Row]) -> str:
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    return "".join(",".join(field or "" for field in line) + "\n" for line in lines)


def comparable(value: Any) -> Any:
    """The same for a value in the table and for its text in the file."""
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    with suppress(TypeError, ValueError):
        return float(value)
    return None if value is None else str(value)


def require_table(table: str, expected: list[Row], advice: str) -> None:
    """Refuse a table that does not hold exactly these rows."""
    columns = list(expected[0])
    records = PostgresHook("warehouse").get_records(f"SELECT {', '.join(columns)} FROM {table}")
    if len(records) != len(expected):
        raise NotYet(f"the table `{table}` held {len(records)} rows, not {len(expected)}. {advice}")

    def key(row: Row) -> tuple:
        return tuple(comparable(row[column]) for column in KEYS[table])

    stored = {key(row): row for row in (dict(zip(columns, record, strict=True)) for record in records)}
    for row in expected:
        name = " ".join(row[column] for column in KEYS[table])
        if key(row) not in stored:
            raise NotYet(f"the row `{name}` was missing from `{table}`. {advice}")
        for column, value in stored[key(row)].items():
            if comparable(value) != comparable(row[column]):
                cause = "A missing value must be stored as NULL." if row[column] is None else advice
                raise NotYet(
                    f"the row `{name}` had `{value}` in `{column}`, not `{row[column] or 'NULL'}`. {cause}"
                )
