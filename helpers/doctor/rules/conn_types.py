"""A type that is missing, misspelt or meant for another tool."""

from helpers.doctor.case import Case
from helpers.doctor.names import TYPES_ELSEWHERE, nearest, squeezed
from helpers.internals.connections import installed_types

_OTHER_NAMES = {
    "postgres": "postgresql pg pgsql psql postgis psycopg psycopg2",
    "aws": "s3 s3a s3n amazon amazons3 awss3 amazonwebservices minio",
    "sqlite": "sqlite3",
}
_TYPE_OF = {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}
_EFFECT = "so `get_hook` and the operators that use it fail"


def check_type(case: Case) -> None:
    if case.conn_type:
        name = case.conn_type.replace("-", "_")
        case.fields["conn_type"] = "postgres" if name == "postgresql" else name
        _driver_suffix(case)
        _unknown_type(case)
    else:
        case.unclear("type-missing", f"The connection has no `conn_type`, {_EFFECT}.")


def _driver_suffix(case: Case) -> None:
    name, plus, driver = case.conn_type.partition("+")
    if plus:
        # These suffixes choose a transport, so dropping them would change the connection.
        note = case.unclear if driver in ("srv", "ssl", "ssh", "https", "s") else case.error
        note("type-driver", f"The type names a driver after `+`, as SQLAlchemy's URLs do, {_EFFECT}.")
        case.fields["conn_type"] = "postgres" if name == "postgresql" else name


def _unknown_type(case: Case) -> None:
    name, installed = case.conn_type, installed_types()
    if name in installed or (case.has("placeholder") and not name.isidentifier()):
        return
    if nearest(name, ["http", "https"]) == "https":
        _https(case)
    elif meant := _type_meant_by(name, installed):
        message = f"No hook has the type {case.quoted(name)}, {_EFFECT}. The type is `{meant}`."
        case.error("type-misspelt", message, conn_type=meant)
    elif not name.replace(".", "_").isidentifier():
        case.unclear("type-missing", f"The type is not a name that a hook can have, {_EFFECT}.")
    else:
        case.hint(
            "type-unknown", f"No hook here has the type {case.quoted(name)}. Its provider may be missing."
        )


def _type_meant_by(name: str, installed: list[str]) -> str | None:
    if name.lower() in TYPES_ELSEWHERE:
        return name.lower() if name != name.lower() else None
    if meant := _TYPE_OF.get(squeezed(name)) or nearest(name, installed):
        return meant
    return "postgres" if nearest(name, ["postgresql"]) else None


def _https(case: Case) -> None:
    message = "`https` is not a connection type. The type is `http`."
    if "://" not in case.host and case.schema.lower() != "https":
        message = (
            "`https` is not a connection type, and HttpHook would speak plain HTTP. "
            "Use the type `http`, and put `https://` in the host."
        )
        case.fields["host"] = "https://" + (
            f"[{case.host}]" if case.host.count(":") > 1 and "[" not in case.host else case.host
        )
    case.error("type-https", message, conn_type="http")
