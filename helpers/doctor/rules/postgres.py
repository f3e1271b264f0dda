"""What PostgresHook does with the fields. It passes every extra that it does not know to libpq."""

import re

from helpers.doctor.case import Case
from helpers.doctor.names import libpq_options, nearest, postgres_extras, squeezed, words
from helpers.doctor.rules.extras import need_boolean, need_object
from helpers.doctor.rules.foreign import FIELD_OF_LIBPQ_OPTION

_CHOICES = {
    "sslmode": "disable allow prefer require verify-ca verify-full",
    "gssencmode": "disable prefer require",
    "channel_binding": "disable prefer require",
    "target_session_attrs": "any read-write read-only primary standby prefer-standby",
    "cursor": "dictcursor namedtuplecursor",
}
_SSL_WORDS = {"true": "require", "1": "require", "false": "disable", "0": "disable"}
_SERVER_SETTINGS = {"schema": "search_path", "currentschema": "search_path"} | {
    squeezed(name): name
    for name in words("search_path statement_timeout lock_timeout timezone work_mem role")
}
_OTHER_NAMES = {"timeout": "connect_timeout", "sslca": "sslrootcert", "appname": "application_name"}
_FIELD_OF = {"database": "schema", "db": "schema", "username": "login", "login": "login", "pwd": "password"}
_INTEGERS = words("connect_timeout keepalives keepalives_idle keepalives_interval keepalives_count")


def check_postgres(case: Case) -> None:
    _database_name(case)
    for key in [key for key in case.extra if key not in postgres_extras()]:
        _unknown_option(case, key)
    for key in [key for key in _CHOICES if case.extra.get(key)]:
        _choice(case, key)
    _option_values(case)
    _fields_in_extra(case)
    for key in ("iam", "redshift", "redshift-serverless", "autocommit"):
        need_boolean(case, key)
    need_object(case, "sqlalchemy_query")
    if not case.host and not case.extra.keys() & {"host", "hostaddr", "service"}:
        case.hint(
            "host-missing", "There is no host, so libpq tries a socket on the machine that runs the task."
        )


def _database_name(case: Case) -> None:
    name = case.schema.strip("/")
    if "/" in name:
        case.unclear(
            "postgres-database", "`schema` is the database's name, and this one has a `/` inside it."
        )
    elif "=" in name:
        case.unclear(
            "postgres-database", "A setting has become part of the database's name. Make it an extra."
        )
    elif late := re.fullmatch(r"(\w+):([0-9]{4,5})", name):
        case.fields["schema"] = late[1]
        case.fill(
            "postgres-database", "The port goes after the host, not after the database.", port=int(late[2])
        )
    elif name != case.schema:
        case.error("postgres-database", "A spare `/` has become part of the database's name.", schema=name)
    elif name == "public":
        case.hint(
            "postgres-database", "`schema` is the database's name. `public` is usually a schema inside one."
        )


def _unknown_option(case: Case, key: str) -> None:
    refusal = f"libpq refuses the extra {case.quoted(key)}."
    name, value = squeezed(key), case.extra[key]
    if name in _SERVER_SETTINGS and isinstance(value, str | int):
        setting = _SERVER_SETTINGS[name]
        option = f"-c{setting}={case.extra.pop(key)}".replace(" ", r"\ ")
        case.extra["options"] = f"{case.extra.get('options', '')} {option}".strip()
        case.error("postgres-option", f"{refusal} Set it with the extra `options`, as `-c{setting}=…`.")
    elif name == "ssl" and str(value).lower() in _SSL_WORDS.keys() | _CHOICES["sslmode"].split():
        case.extra[key] = _SSL_WORDS.get(str(value).lower(), value)
        case.rename_extra(key, "sslmode", "postgres-option", f"{refusal} Its option is `sslmode`.")
    elif name in _FIELD_OF and isinstance(value, str):
        field = _FIELD_OF[name]
        case.fill("postgres-option", f"{refusal} It belongs in `{field}`.", **{field: case.extra.pop(key)})
    elif key not in case.secrets and (meant := _OTHER_NAMES.get(name) or nearest(key, postgres_extras())):
        case.rename_extra(key, meant, "postgres-option", f"{refusal} The option is `{meant}`.")
    else:
        case.unclear(
            "postgres-option", f"{refusal} PostgresHook passes it every extra that it does not know."
        )


def _choice(case: Case, key: str) -> None:
    value, choices = str(case.extra[key]), _CHOICES[key].split()
    if (value.lower() if key == "cursor" else value) in choices or case.has("placeholder"):
        return
    message = f"The extra `{key}` must be one of {', '.join(f'`{choice}`' for choice in choices)}."
    if meant := nearest(value, choices) or (key == "sslmode" and _SSL_WORDS.get(value.lower())):
        case.extra[key] = meant
        case.error("postgres-value", message)
    else:
        case.unclear("postgres-value", message)


def _option_values(case: Case) -> None:
    for key, value in case.extra.items():
        is_number = re.fullmatch(r"\s*-?\d+\s*" + r"|\d+\.\d+" * (key == "connect_timeout"), str(value))
        if key in _INTEGERS and value is not None and not is_number and not case.has("placeholder"):
            case.unclear("postgres-value", f"The extra `{key}` must be a whole number, with no unit.")
        elif key in libpq_options() and (
            isinstance(value, dict | list) or (key == "sslmode" and value is False)
        ):
            case.unclear("postgres-value", f"The extra `{key}` must be text that libpq knows.")
    if isinstance(options := case.extra.get("options"), str) and re.fullmatch(r"[\w.]+=\S+", options):
        case.extra["options"] = f"-c{options}"
        case.error("postgres-value", "Each setting in the extra `options` needs `-c` before it.")


def _fields_in_extra(case: Case) -> None:
    for key, field in FIELD_OF_LIBPQ_OPTION.items():
        if key in case.extra:
            case.hint(
                "postgres-field-in-extra",
                f"The extra `{key}` overrides `{field}` for `get_conn`, but `get_df` ignores it. Use the field.",
            )
