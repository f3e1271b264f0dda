"""What Airflow's own parser makes of a text."""

from typing import Any

from helpers.doctor.case import FIELDS, Fields
from helpers.internals.connections import parse_connection


def read(text: str) -> Fields | None:
    """The fields that a hook gets when AIRFLOW_CONN_X holds `text`, or None if it gets no connection."""
    try:
        return fields_of(parse_connection(text))
    except Exception:  # Airflow's lookup swallows every kind too. The messages quote the password.
        return None


def fields_of(connection: Any) -> Fields:
    return {name: getattr(connection, "extra_dejson" if name == "extra" else name) for name in FIELDS}


def same(one: Any, other: Any) -> bool:
    """Whether two values of a field agree. An empty field is a missing one, and NaN equals itself."""
    return (one or None) == (other or None) or repr(one) == repr(other)
