"""Has Airflow read a URI or JSON, and names the cause of a wrong field where the text shows it."""

import json
from typing import Any
from urllib.parse import unquote

from airflow.sdk import Connection

from helpers.checker import NotYet
from helpers.checker.kit.values import as_airflow_reads, require_type

JSON_KEYS = {"conn_type", "description", "host", "port", "schema", "login", "password", "extra"}
RAW_MARKS = {
    "/": 'A raw `/` ends the address, and `quote` leaves `/` alone unless you pass `safe=""`.',
    "#": "A raw `#` ends a URI.",
    "?": "A raw `?` starts the query.",
    "[": "A raw `[` is taken for part of a host.",
    "]": "A raw `]` is taken for part of a host.",
}


def is_json(text: str) -> bool:
    return text.lstrip().startswith("{")


def require_fields(text: Any, wanted: dict[str, Any]) -> Connection:
    """The connection that Airflow reads from `text`. Refuses one whose fields differ from `wanted`."""
    require_type(text, str, "text")
    fault = _fault_in_json(text) if is_json(text) else _fault_in_uri(text)
    try:
        read = as_airflow_reads(text)
    except NotYet as unreadable:
        raise NotYet(f"{unreadable} {fault or f'It was `{text}`.'}") from None
    for field, value in wanted.items():
        if (found := getattr(read, field) or None) != value:
            if found == "None":
                raise NotYet(f"the {field} became the text `None`. Leave a missing part out.")
            cause = fault or _fault_in_value(text, field, str(found), str(value))
            raise NotYet(f"Airflow read the {field} as `{found}`, not `{value}`. {cause}".strip())
    return read


def _fault_in_json(text: str) -> str:
    try:
        unknown = sorted(json.loads(text).keys() - JSON_KEYS)
    except ValueError as error:
        return f"It is not valid JSON: {error}. Let `json.dumps` write it."
    return f"JSON may use only Airflow's field names, without `{unknown[0]}`." if unknown else ""


def _fault_in_uri(text: str) -> str:
    conn_type, separator, rest = text.partition("://")
    if separator and "_" in conn_type:
        return "A URI's type cannot hold `_`."
    credentials = rest.rpartition("@")[0]
    return next((fault for mark, fault in RAW_MARKS.items() if mark in credentials), "")


def _fault_in_value(text: str, field: str, found: str, wanted: str) -> str:
    if field == "conn_type" and "+" in found:
        return "Airflow's type names no driver."
    if found == "***":
        return "`str` of a SQLAlchemy URL hides the real one."
    if found == wanted.replace(" ", "+"):
        return "`quote_plus` writes a space as `+`, which stays a `+` here. Use `quote`."
    if unquote(found) == wanted:
        return "JSON needs no percent codes." if is_json(text) else "It was encoded once too often."
    if found == unquote(wanted) and is_json(text):
        return "Airflow decodes nothing in JSON. Does your code decode it once too often?"
    if found == unquote(wanted):
        return "Its `%` was taken for the start of a percent code."
    return ""
