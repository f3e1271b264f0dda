"""Text that is neither an Airflow URI nor JSON: the connection strings of other tools, and fragments."""

import re
from contextlib import suppress

from helpers.doctor.case import Case
from helpers.doctor.names import libpq_options
from helpers.doctor.rules.values import PLACEHOLDER

FIELD_OF_LIBPQ_OPTION = {
    "user": "login",
    "dbname": "schema",
    "host": "host",
    "port": "port",
    "password": "password",
}


def read_foreign(case: Case) -> None:
    text = case.text
    first_key = text.partition("=")[0].strip()
    if not text:
        case.unclear("empty", "The text is empty, and Airflow treats an empty variable as a missing one.")
    elif text.lower().startswith("jdbc:"):
        case.unclear(
            "jdbc-url",
            "This is a JDBC URL. Either write the database's own URI, `type://login:password@host:port/schema`, "
            "or make a JSON connection of type `jdbc` with this URL as its host.",
        )
    elif re.match(r"[\w ]+=[^;=]*;[\w ]+=", text):
        case.unclear("odbc-string", "This is an ODBC or .NET connection string. Write its parts as JSON.")
    elif first_key in libpq_options() and "=" in text:
        _read_libpq(case)
    elif PLACEHOLDER.search(text) or re.fullmatch(r"\$\w+|\{\{.*\}\}", text):
        case.unclear("placeholder", "The text is a placeholder that nothing filled in. Airflow expands none.")
    elif re.match(r'"?(?:conn_type|host|login)"?\s*:\s', text):
        case.unclear("json-syntax", "Airflow reads JSON only from text that starts with `{`, and no YAML.")
    else:
        case.unclear(
            "type-missing",
            "The text starts with neither a type, such as `postgres://`, nor the `{` of JSON.",
        )


def _read_libpq(case: Case) -> None:
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    message = "This is libpq's `key=value` form, which psql reads and Airflow does not."
    with suppress(ProgrammingError, ValueError):
        options = conninfo_to_dict(case.text)
        fields = {field: options.pop(key, None) for key, field in FIELD_OF_LIBPQ_OPTION.items()}
        case.form = "libpq"
        case.error("libpq-string", message, conn_type="postgres", extra=options, **fields)
        return
    case.unclear("libpq-string", message)
