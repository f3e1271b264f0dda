"""Expectations of the value that an answer gives."""

import os
from numbers import Number

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException

from helpers.checker.exercise import NotYet


def brief(value: object) -> str:
    """A value's `repr`, cut to fit in a sentence."""
    text = repr(value)
    return text if len(text) <= 70 else text[:70] + "..."


def require_type(value: object, kind: type | tuple[type, ...], wanted: str) -> None:
    """Refuse a value of the wrong type. `wanted` reads like "a number"."""
    if value is None:
        raise NotYet(f"the result was `None`, not {wanted}. Is a `return` missing?")
    if not isinstance(value, kind):
        raise NotYet(f"the result was the {type(value).__name__} `{brief(value)}`, not {wanted}.")


def require_number(value: object) -> None:
    """Refuse anything but a number, and say so if it is still inside its row."""
    if isinstance(value, tuple | list):
        raise NotYet(
            f"the result was `{brief(value)}`, not a number. Take the value out of its row with `[0]`."
        )
    require_type(value, Number, "a number")


def as_airflow_reads(text: object) -> Connection:
    """The connection that a hook would get from this text in a variable."""
    require_type(text, str, "text")
    os.environ["AIRFLOW_CONN_CHECK_TEXT"] = str(text)
    try:
        connection: Connection = Connection.get("check_text")
    except AirflowNotFoundException:
        raise NotYet('Airflow could not parse your text, so a hook would say "isn\'t defined".') from None
    return connection
