"""The one place that hides secrets."""

import json
import re
import secrets
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

MASK = "***"
CREDENTIAL = re.compile(r"hooklab_[0-9a-f]{24}")


def new_credential() -> str:
    """A random password or key, in the one shape that `redact` and the lessons' sanitize rule know."""
    return "hooklab_" + secrets.token_hex(12)


def hide(text: str, values: Iterable[str]) -> str:
    """`text` with each value masked, as typed, percent-encoded or escaped for JSON or `repr`."""
    spellings = {spelling for value in values if value for spelling in _spellings(value)}
    for spelling in sorted(spellings, key=len, reverse=True):
        text = text.replace(spelling, MASK)
    return text


def _spellings(value: str) -> set[str]:
    raw = value.encode(errors="backslashreplace")
    return {value, quote(raw, safe=""), quote_plus(raw), json.dumps(value)[1:-1], repr(value)[1:-1]}


def redact(text: str) -> str:
    """`text` without the secrets that Airflow has seen so far, and without generated credentials."""
    from helpers.internals.logs import known_secrets

    return CREDENTIAL.sub(MASK, hide(text, known_secrets()))


def redact_value(value: Any, name: str | None = None) -> str:
    """The `repr` of a value, redacted, and also masked under any key that Airflow takes for a secret's."""
    from airflow.sdk.log import redact as airflow_redact

    return redact(repr(airflow_redact(value, name)))
