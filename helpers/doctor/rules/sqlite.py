"""What SqliteHook does with the fields. It joins them all into the name of a file."""

import re

from helpers.doctor.case import Case
from helpers.doctor.names import nearest

_MODES = ("ro", "rw", "rwc", "memory")


def check_sqlite(case: Case) -> None:
    for rule in (_other_fields, _url_as_host, _slashes, _host_and_schema, _file_name, _mode):
        rule(case)


def _other_fields(case: Case) -> None:
    if any(case.fields.get(name) for name in ("login", "password", "port")):
        message = "SQLite has no login, password or port. SqliteHook makes them part of the file's name."
        case.error("sqlite-fields", message, login=None, password=None, port=None)


def _url_as_host(case: Case) -> None:
    if match := re.match(r"(sqlite3?|file):(/*)", case.host):
        message = "The host must be the file's plain path, with no scheme before it."
        note = case.unclear if match[1] != "file" and len(match[2]) == 3 else case.error
        note("sqlite-name", message)
        case.fields["host"] = "/" * (len(match[2]) not in (0, 2)) + case.host[match.end() :]


def _slashes(case: Case) -> None:
    path = case.schema
    if case.host or not path:
        return
    if path == ":memory:":
        message = "This names a real file, `/:memory:`. For a database in memory, the host is `:memory:`."
        case.error("sqlite-name", message, host=path, schema=None)
    elif path.startswith("/"):
        cause = "Four slashes are SQLAlchemy's form" if case.form == "uri" else "The path is in `schema`"
        message = f"{cause}, and SqliteHook's `get_conn` fails. Give the path as the host."
        case.error("sqlite-slashes", message, host="/" + path.lstrip("/"), schema=None)
    elif "/" not in path or path.startswith((".", "~")):
        case.hint(
            "sqlite-slashes", "This path starts at the root folder, `/`. A relative path goes in the host."
        )


def _host_and_schema(case: Case) -> None:
    if case.schema and re.search(r"\.(?:db|sqlite3?)$", case.host):
        case.error(
            "sqlite-fields", "SqliteHook adds `schema` to the file's path. Leave it empty.", schema=None
        )
    elif case.schema and case.host == "localhost":
        case.unclear("sqlite-fields", "SQLite has no server, so `localhost` is taken for a folder's name.")


def _file_name(case: Case) -> None:
    path = case.host + case.schema
    if not path:
        case.hint("host-missing", "No file is named, so each call gets a new, empty database.")
    elif path.startswith("~"):
        case.unclear("sqlite-name", "Nothing expands `~` here. Write the full path.")
    elif re.search(r"#|\?(?!\w+=)", path):
        case.unclear("sqlite-name", "SQLite ends the file's name at a `#` or a `?`. Rename the file.")


def _mode(case: Case) -> None:
    mode = case.extra.get("mode", "rw")
    if mode in _MODES:
        return
    message = "The extra `mode` must be `ro`, `rw`, `rwc` or `memory`."
    if meant := "ro" if nearest(str(mode), ["readonly"]) else nearest(str(mode), _MODES):
        case.extra["mode"] = meant
        case.error("sqlite-mode", message)
    else:
        case.unclear("sqlite-mode", message)
