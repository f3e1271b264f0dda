"""Checks for lesson 01: the fields of a connection."""

import json
import re
from typing import Any

from airflow.models import Connection as DatabaseConnection
from airflow.providers.http.hooks.http import HttpHook
from airflow.sdk import Connection

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.values import as_airflow_reads, brief, extras_of, require_type
from helpers.common.errors import describe
from helpers.lab import register

# What Airflow raises for a field of the wrong type, such as a number for `host`.
UNUSABLE_FIELD = (TypeError, ValueError, AttributeError)


def _as_a_hook_gets_it(answer: Any, conn_id: str, conn_type: str) -> Connection:
    """The answer after a trip through a variable. Refuses a wrong id or type."""
    require_type(answer, (Connection, DatabaseConnection), "a `Connection`")
    extras_of(answer)
    if answer.conn_id != conn_id:
        raise NotYet(f"The id should be `{conn_id}`, and it is `{answer.conn_id}`.")
    try:
        stored = as_airflow_reads(answer.as_json())
    except (NotYet, *UNUSABLE_FIELD):
        raise NotYet(
            "Airflow could not store the connection and read it back. Is `port` a number, and each other field text?"
        ) from None
    if stored.conn_type != conn_type:
        raise NotYet(f"The type is `{answer.conn_type}`. This system's hook is picked by `{conn_type}`.")
    return stored


@exercise(
    hints=[
        "Build a `Connection`, as the lesson did for `warehouse`. One detail of the note needs no field.",
        "For Postgres the field `schema` is the database. `sslmode` goes in `extra`, as JSON text.",
    ],
    done="The database goes in `schema`. Postgres's own schema goes in the SQL, as in `staging.flights`.",
)
def describe_database(answer: Any) -> None:
    stored = _as_a_hook_gets_it(answer, "reports", "postgres")
    if stored.schema != "analytics":
        raise NotYet(
            f"The hook would open a database called `{stored.schema}`. "
            "For Postgres, the field `schema` is the database's name."
        )
    for field, wanted in {"host": "pg.example.com", "port": 6543, "login": "reporter"}.items():
        if getattr(stored, field) != wanted:
            raise NotYet(f"`{field}` is `{getattr(stored, field)}`, and the note says `{wanted}`.")
    if stored.password != "daisy-77":
        raise NotYet("`password` is not the one in the note.")
    extras = extras_of(stored)
    if extras.get("sslmode") != "verify-full":
        raise NotYet(f"The extras are `{extras}`, and the server insists on `sslmode` being `verify-full`.")
    if unknown := sorted(extras.keys() & {"schema", "database", "search_path"}):
        raise NotYet(f"Postgres would refuse the extra `{unknown[0]}`. Name the schema in your SQL instead.")


@exercise(
    hints=[
        "Print `connection.extra` after the change. Which of `extra` and `extra_dejson` is really stored?",
        "`extra_dejson` decodes the text afresh each time. Change that dict, then write it back to `extra`.",
    ],
    done="`extra_dejson` is a copy. Only the text in `extra` is stored.",
)
def set_timeout(answer: Any) -> None:
    cases: list[tuple[dict[str, Any], int]] = [
        ({"sslmode": "require"}, 7),
        ({}, 30),
        ({"connect_timeout": 1}, 12),
        (
            {"iam": False, "role": None, "keepalives": 0, "application_name": "Eka's", "tags": {"a": [1.5]}},
            90,
        ),
    ]
    for before, seconds in cases:
        connection = Connection(conn_id="trial", extra=json.dumps(before) if before else None)
        with trying(f"With the extras `{connection.extra}` and {seconds} seconds"):
            returned = answer(connection, seconds)
            after, wanted = extras_of(connection), before | {"connect_timeout": seconds}
            if after == before and returned is not None and returned is not connection:
                raise NotYet(
                    "you returned a value, but the connection did not change. Assign to its `extra`."
                )
            if "connect_timeout" in before and after == before:
                raise NotYet("the old timeout stayed. The new one should replace it.")
            if after == before:
                raise NotYet("the connection did not change. What does `extra_dejson` hand you?")
            if before.keys() - after.keys():
                raise NotYet(f"the extras became `{after}`. The ones already there were lost.")
            if after != wanted:
                raise NotYet(f"the extras became `{after}`, not `{wanted}`.")


@exercise(
    hints=[
        "The type is `http` even when the protocol is HTTPS. Which field holds the protocol?",
        "`extra` should be the JSON text of a dict with one key: the header's name.",
    ],
    done="The hook built that URL and that header from your fields.",
)
def describe_api(answer: Any) -> None:
    stored = _as_a_hook_gets_it(answer, "tides", "http")
    hook = HttpHook(http_conn_id=register("check_api", json.loads(stored.as_json())))
    try:
        headers = hook.get_conn().headers
    except UNUSABLE_FIELD as error:
        raise NotYet(f"`HttpHook` could not use the connection: {describe(error)}") from None
    url = "https://tides.example.com:8443"
    if hook.base_url.rstrip("/") != url:
        is_plain = hook.base_url.startswith("http://")
        cause = " That is plain HTTP: the protocol goes in `schema`." if is_plain else ""
        raise NotYet(f"The hook's base URL is `{hook.base_url}`, not `{url}`.{cause}")
    if "X-Api-Key" not in headers:
        raise NotYet(
            f"The hook would send no `X-Api-Key`: the extras are `{extras_of(stored)}`. "
            "Each key of `extra` is itself a header's name."
        )
    if headers["X-Api-Key"] != "poppy-12":
        raise NotYet(f"The hook would send `X-Api-Key` as `{headers['X-Api-Key']!r}`, not `'poppy-12'`.")


@exercise(
    hints=[
        "Do not start from the whole connection and take things out. Pick the fields that you want.",
        "`connection.port` is `None` when there is no port. Build that part of the line separately.",
    ],
    done="Naming what may be shown is safer than listing what must be hidden.",
)
def safe_summary(summary: Any) -> None:
    cases: list[dict[str, Any]] = [
        {"conn_id": "crm", "conn_type": "mysql", "host": "a.example.com", "port": 3306},
        {"conn_id": "tides", "conn_type": "http", "host": "b.example.com", "port": None},
        {"conn_id": "Sales_EU", "conn_type": "postgres", "host": "c.example.com", "port": 5432},
    ]
    for shown in cases:
        with trying(f"For a connection called `{shown['conn_id']}`"):
            line = _line_without_secrets(summary, shown, password="lily-903", token="aster-55")
            if line != _line_without_secrets(summary, shown, password="fern_417", token="broom_82"):
                raise NotYet(
                    "your line changes with the password or the extras, so it shows part of a secret."
                )
            _require_fields(line, shown)
    with trying("For a connection with no login, password or extras"):
        _require_fields(summary(Connection(**cases[0])), cases[0])


def _line_without_secrets(summary: Any, shown: dict[str, Any], password: str, token: str) -> str:
    """The summary of a connection that holds these secrets. Refuses one that shows either."""
    extras = {"X-Token": token, "Authorization": f"Bearer {token}", "proxy": {"pin": token}, "sig": token}
    line: str = summary(Connection(**shown, login="etl", password=password, extra=json.dumps(extras)))
    require_type(line, str, "text")
    if password in line:
        raise NotYet("your line shows the password.")
    if token in line:
        raise NotYet("your line shows a token that was in `extra`. Extras hold secrets too, under any name.")
    return line


def _require_fields(line: str, shown: dict[str, Any]) -> None:
    require_type(line, str, "text")
    if len(line.splitlines()) > 1:
        raise NotYet(f"your text `{brief(line)}` is more than one line.")
    for field, value in shown.items():
        if value and str(value) not in line:
            raise NotYet(f"your line `{brief(line)}` lacks its `{field}`.")
    if not shown["port"] and "None" in line:
        raise NotYet(f"your line is `{brief(line)}`. Leave out a field that is `None`.")
    if not shown["port"] and re.search(r"\d", line):
        raise NotYet(f"your line `{brief(line)}` shows a port, and this connection has none.")
