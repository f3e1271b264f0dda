"""What the checks of several lessons share."""

import os
import sqlite3
from contextlib import closing
from numbers import Number
from typing import Any

from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException

from helpers.checker import NotAttempted, NotYet
from helpers.lab import current_lab, register


class Flights:
    """A fresh copy of the SQLite tables, registered as `conn_id`, to try an answer on."""

    conn_id = "check_flights"  # Not the lesson's id, so a check neither disturbs its file nor depends on it.

    def __init__(self, also_as: str | None = None) -> None:
        """`also_as` is an id that the answer names by itself. It leads here until the check ends."""
        service = current_lab().sqlite(self.conn_id)
        self.path = service.path
        if also_as:
            register(also_as, service.connection())

    def hook(self) -> SqliteHook:
        return SqliteHook(sqlite_conn_id=self.conn_id)

    def query(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with closing(sqlite3.connect(self.path)) as database, database:
            return database.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: Any) -> Any:
        return self.query(sql, *parameters)[0][0]


def require_type(value: object, kind: type | tuple[type, ...], wanted: str) -> None:
    """Refuse a value of the wrong type. `wanted` reads like "a number"."""
    if value is None:
        raise NotYet(f"the result was `None`, not {wanted}. Is a `return` missing?")
    if not isinstance(value, kind):
        raise NotYet(f"the result was the {type(value).__name__} `{brief(value)}`, not {wanted}.")


def brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 70 else text[:70] + "..."


def judge_quiz(answers: object, key: dict[str, tuple[str, str]]) -> None:
    """Judge a dict of one-word answers. `key` gives each question its word, and a nudge for a wrong one."""
    if not isinstance(answers, dict) or answers.keys() != key.keys():
        raise NotYet("Keep the dict and its keys as they were, and replace only each `...`.")
    if all(given is ... for given in answers.values()):
        raise NotAttempted
    choices = sorted({word for word, _ in key.values()})
    for question, (word, nudge) in key.items():
        given = answers[question]
        if not isinstance(given, str):
            raise NotYet(f'"{question}" needs an answer: one word, in quotes.')
        named = [choice for choice in choices if choice in given.lower()]
        if len(named) != 1:
            raise NotYet(f'For "{question}", answer with one of: {", ".join(choices)}.')
        if named != [word]:
            raise NotYet(f'For "{question}", the answer is not `{given}`. {nudge}')


def as_airflow_reads(text: object) -> Connection:
    """The connection that a hook would get from this text in a variable."""
    require_type(text, str, "text")
    os.environ["AIRFLOW_CONN_CHECK_TEXT"] = str(text)
    try:
        connection: Connection = Connection.get("check_text")
    except AirflowNotFoundException:
        raise NotYet('Airflow could not parse your text, so a hook would say "isn\'t defined".') from None
    return connection


def require_number(value: object) -> None:
    if isinstance(value, tuple | list):
        raise NotYet(
            f"the result was `{brief(value)}`, not a number. Take the value out of its row with `[0]`."
        )
    require_type(value, Number, "a number")
