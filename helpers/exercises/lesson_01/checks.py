"""Checks for lesson 01: the fields of a connection."""

import json
import os
import re
from typing import Any

from airflow.providers.http.hooks.http import HttpHook
from airflow.sdk import Connection

from helpers.checker import NotYet, exercise, trying
from helpers.exercises._support import as_airflow_reads, brief, require_type


def _extras(connection: Connection) -> dict[str, Any]:
    if not isinstance(connection.extra, str | None):
        raise NotYet("`extra` must be JSON text, not a dict. `json.dumps` makes the text.")
    try:
        extras = json.loads(connection.extra or "{}")
    except ValueError:
        raise NotYet(
            "`extra` is not valid JSON, which needs double quotes. Let `json.dumps` write it."
        ) from None
    if not isinstance(extras, dict):
        raise NotYet(f"`extra` is `{connection.extra}`, and it must be the JSON text of a dict.")
    return extras


def _stored(answer: Any, conn_id: str, conn_type: str) -> Connection:
    """The answer as a hook would get it back, once it has the right id and type."""
    require_type(answer, Connection, "a `Connection`")
    _extras(answer)
    if answer.conn_id != conn_id:
        raise NotYet(f"The id should be `{conn_id}`, and it is `{answer.conn_id}`.")
    stored = as_airflow_reads(answer.as_json())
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
    stored = _stored(answer, "reports", "postgres")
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
    extras = _extras(stored)
    if extras.get("sslmode") != "verify-full":
        raise NotYet("The server insists on `sslmode` being `verify-full`. That belongs in `extra`.")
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
    ]
    for before, seconds in cases:
        connection = Connection(conn_id="trial", extra=json.dumps(before) if before else None)
        with trying(f"With the extras `{connection.extra}` and {seconds} seconds"):
            returned = answer(connection, seconds)
            after, wanted = _extras(connection), before | {"connect_timeout": seconds}
            if after == before and returned is not None and returned is not connection:
                raise NotYet(
                    "you returned a value, but the connection did not change. Assign to its `extra`."
                )
            if after == before and "connect_timeout" in before:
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
    os.environ["AIRFLOW_CONN_CHECK_API"] = _stored(answer, "tides", "http").as_json()
    hook = HttpHook(http_conn_id="check_api")
    headers = hook.get_conn().headers
    if hook.base_url.rstrip("/") != "https://tides.example.com:8443":
        plain = hook.base_url.startswith("http://")
        cause = "That is plain HTTP: the protocol goes in `schema`." if plain else "Check `host` and `port`."
        raise NotYet(f"The hook's base URL is `{hook.base_url}`. {cause}")
    if headers.get("X-Api-Key") != "poppy-12":
        raise NotYet(
            "The hook would not send that `X-Api-Key`. Each key of `extra` is itself a header's name."
        )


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
    ]
    for shown in cases:
        with trying(f"For a connection called `{shown['conn_id']}`"):
            line = _line(summary, shown, password="lily-903", token="aster-55")
            if line != _line(summary, shown, password="fern_417", token="broom_82"):
                raise NotYet(
                    "your line changes with the password or the extras, so it shows part of a secret."
                )
            if "None" in line:
                raise NotYet(f"your line is `{brief(line)}`. Leave out a field that is `None`.")
            for field, value in shown.items():
                if str(value or "") not in line:
                    raise NotYet(f"your line `{brief(line)}` lacks its `{field}`.")
            if not shown["port"] and re.search(r"\d", line):
                raise NotYet(f"your line `{brief(line)}` shows a port, and this connection has none.")


def _line(summary: Any, shown: dict[str, Any], password: str, token: str) -> str:
    """The summary of a connection that holds these secrets, once it shows neither."""
    line: str = summary(
        Connection(**shown, login="etl", password=password, extra=json.dumps({"X-Token": token}))
    )
    require_type(line, str, "text")
    if password in line:
        raise NotYet("your line shows the password.")
    if token in line:
        raise NotYet("your line shows a token that was in `extra`. Extras hold secrets too.")
    return line
