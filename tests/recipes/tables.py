"""Values and a table `t` that the tests of both recipes use."""

import datetime as dt
import json
import os
from uuid import UUID

import pandas as pd
from airflow.sdk import BaseHook

from helpers.recipes import load_frame

NOON = dt.datetime(2013, 2, 8, 12)
NOON_UTC = NOON.replace(tzinfo=dt.UTC)
DAY = NOON.date()
BIG = 2**53 + 1
AWKWARD_TEXTS = [
    "",
    "\\.",
    "a\n\\.\nb",
    "\\N",
    "NULL",
    "nan",
    '"',
    '""',
    "'",
    "a\tb",
    "\r",
    "\r\n",
    " a, ",
    "é🛫",
]


def postgres_with(monkeypatch, **extra):
    fields = json.loads(os.environ["AIRFLOW_CONN_POSTGRES"])
    monkeypatch.setenv("AIRFLOW_CONN_OTHER", json.dumps({**fields, "extra": extra}))
    return BaseHook.get_hook("other")


def create(hook, columns):
    if hook.conn_type == "sqlite":
        columns = columns.replace("bytea", "blob")
    hook.run(["DROP TABLE IF EXISTS t", f"CREATE TABLE t ({columns})"])


def stored(hook):
    order = "rowid" if hook.conn_type == "sqlite" else "xmin::text::bigint, ctid"
    return hook.get_records(f"SELECT * FROM t ORDER BY {order}")


def round_trip(hook, declared, column):
    create(hook, f"v {declared}")
    assert load_frame(hook, "t", pd.DataFrame({"v": column})) == len(column)
    return [value for (value,) in stored(hook)]


def as_held(hook, value):
    """SQLite keeps dates and times as the text that Python prints for them."""
    is_text = hook.conn_type == "sqlite" and isinstance(value, dt.date | dt.time | UUID)
    return str(value) if is_text else value
