"""Expectations of the value that an answer gives."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException

from helpers.checker.exercise import NotYet


def brief(value: object) -> str:
    """A value's `repr`, cut to fit in a sentence."""
    text = re.sub(r"\s*\n\s*", " ", repr(value))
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
    require_type(value, (Real, Decimal), "a number")


def require_rows(found: Iterable[tuple], expected: Iterable[tuple], place: str) -> None:
    """Refuse other rows than these, in any order, and show one that differs. `place` reads like "the table"."""
    have, want = Counter(found), Counter(expected)
    faults = []
    if missing := list(want - have):
        row = missing[0]
        faults.append(
            f"had {have[row]} of the {want[row]} rows `{row}`" if have[row] else f"lacked the row `{row}`"
        )
    if surplus := list(have - want):
        row = surplus[0]
        faults.append(f"had a row `{row}` " + ("too often" if want[row] else "that does not belong"))
    if faults:
        raise NotYet(f"{place} {' and '.join(faults)}.")


def as_airflow_reads(text: object) -> Connection:
    """The connection that a hook would get from this text in a variable."""
    require_type(text, str, "text")
    try:
        os.environ["AIRFLOW_CONN_CHECK_TEXT"] = str(text)
    except ValueError:
        raise NotYet(f"your text `{brief(text)}` has a character that no variable can hold.") from None
    try:
        connection: Connection = Connection.get("check_text")
    except AirflowNotFoundException:
        raise NotYet('Airflow could not parse your text, so a hook would say "isn\'t defined".') from None
    return connection


def extras_of(connection: Connection) -> dict[str, Any]:
    """A connection's extras. Unlike `extra_dejson`, it refuses any that are not the JSON text of a dict."""
    extra = connection.extra
    if not isinstance(extra, str | None):
        raise NotYet(f"`extra` must be JSON text, not a {type(extra).__name__}. `json.dumps` makes the text.")
    try:
        extras = json.loads(extra or "{}")
    except ValueError:
        raise NotYet(f"`extra` is `{extra}`, which is not valid JSON. Let `json.dumps` write it.") from None
    if not isinstance(extras, dict):
        raise NotYet(f"`extra` is `{extra}`, and it must be the JSON text of a dict.")
    return extras
