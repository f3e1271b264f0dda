"""The course's reference tables in a SQLite file."""

import csv
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from helpers.common.course_files import DATA

TABLES = {
    "flights": "flight_date TEXT, carrier TEXT, flight INTEGER, origin TEXT, dest TEXT, tailnum TEXT, "
    "sched_dep_time INTEGER, dep_time INTEGER, dep_delay INTEGER, arr_delay INTEGER, distance INTEGER, "
    "time_hour TEXT",
    "airlines": "carrier TEXT PRIMARY KEY, name TEXT",
    "planes": "tailnum TEXT PRIMARY KEY, year INTEGER, manufacturer TEXT, model TEXT, seats INTEGER",
    "weather": "weather_date TEXT, hour INTEGER, origin TEXT, temp REAL, wind_speed REAL, wind_gust REAL, "
    "precip REAL, visib REAL, time_hour TEXT",
}


class Sqlite:
    """A database file with the tables flights, airlines, planes and weather."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.reset()

    def __repr__(self) -> str:
        return f"SQLite file with the tables {', '.join(TABLES)}"

    def connection(self) -> dict[str, Any]:
        return {"conn_type": "sqlite", "host": str(self.path)}

    def reset(self) -> None:
        # Built aside and moved in, so that a lock held by a connection left open does not matter.
        with tempfile.TemporaryDirectory(dir=self.path.parent) as folder:
            fresh = Path(folder, "fresh.db")
            with closing(sqlite3.connect(fresh)) as database, database:
                database.execute("PRAGMA synchronous = OFF")
                for table in TABLES:
                    _load(database, table)
            self.stop()
            fresh.replace(self.path)

    def stop(self) -> None:
        for suffix in ("", "-journal", "-wal", "-shm"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)


def _load(database: sqlite3.Connection, table: str) -> None:
    database.execute(f"CREATE TABLE {table} ({TABLES[table]})")
    with (DATA / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        values = ", ".join("NULLIF(?, '')" for _ in next(rows))
        database.executemany(f"INSERT INTO {table} VALUES ({values})", rows)
