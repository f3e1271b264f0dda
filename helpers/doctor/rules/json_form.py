"""A connection written as JSON: its syntax, its keys and the types of its values."""

import json
from typing import Any

from helpers.common.redaction import secrets_in
from helpers.doctor import loose_json
from helpers.doctor.case import FIELDS, TEXT_FIELDS, Case, Fields
from helpers.doctor.names import is_familiar_extra, nearest, squeezed, words
from helpers.doctor.rules.extras import as_object, hide_keys_after_secret, note_repeats
from helpers.doctor.rules.uris import read_uri
from helpers.doctor.rules.wrapping import URI_START, unwrap

KEYS = (*FIELDS, "description", "uri")
_OTHER_NAMES = {
    "conn_type": "type connectiontype",
    "host": "hostname server address url baseurl connhost",
    "login": "user username uid connlogin",
    "password": "pass passwd pwd pw secret connpassword",
    "port": "connport",
    "schema": "database db dbname databasename connschema",
    "extra": "extras extradejson connextra",
    "uri": "connuri",
}
_FIELD_OF = {other: key for key, others in _OTHER_NAMES.items() for other in others.split()}
_BOOKKEEPING = words("connid connectionid id name isencrypted isextraencrypted geturi teamname")


def field_meant_by(key: str) -> str | None:
    return key if key in KEYS else _FIELD_OF.get(squeezed(key)) or nearest(key, KEYS)


def read_json(case: Case) -> None:
    loaded = loose_json.load(case.text)
    if not loaded:
        case.unclear("json-syntax", f"The text is not JSON: {_first_fault(case.text)}.")
        return
    case.secrets |= secrets_in(loaded.value)
    for liberty in loaded.liberties:
        case.error("json-syntax", f"The text is not JSON: {liberty}.")
    if (document := _one_object(case, loaded.value)) is None:
        return
    if loaded.liberties:
        _distrust_keys(case, document)
    note_repeats(case, loaded)
    case.form = "json"
    strays = _sort_keys(case, document)
    _text_values(case)
    case.fields["extra"] = as_object(case, case.fields.get("extra"), "`extra`")
    _stray_keys(case, strays)
    _uri_key(case)


def _first_fault(text: str) -> str:
    try:
        json.loads(text)
    except json.JSONDecodeError as fault:
        if fault.pos >= len(text) or fault.msg.startswith("Unterminated"):
            return "it stops too early. An env file keeps only the first line of a value without quotes"
        return f"it goes wrong at line {fault.lineno}, column {fault.colno}"
    except ValueError:
        pass
    return "a number in it is too long"


def _one_object(case: Case, value: Any) -> Fields | None:
    """The connection itself, out of a list or from under its id."""
    is_keyed = isinstance(value, dict) and all(
        isinstance(item, dict) and field_meant_by(key) != "extra" for key, item in value.items()
    )
    inner = list(value.values()) if value and is_keyed else value
    if not isinstance(inner, list):
        return value
    message = "A variable holds one connection's own object, with no list or id around it."
    if len(inner) == 1 and isinstance(inner[0], dict):
        case.error("json-wrapped", message)
        return inner[0]
    case.unclear("json-wrapped", f"{message} Give the doctor a file of connections by its name.")
    return None


def _distrust_keys(case: Case, document: Fields) -> None:
    hide_keys_after_secret(case, (field_meant_by(key) or key for key in document))
    if isinstance(document.get("extra"), dict):
        hide_keys_after_secret(case, document["extra"])


def _sort_keys(case: Case, document: Fields) -> Fields:
    """Fill the fields, and return the keys that are no field's."""
    case.fields = {key: value for key, value in document.items() if key in KEYS}
    strays = {}
    for key, value in document.items():
        if key in KEYS:
            continue
        if squeezed(key) in _BOOKKEEPING:
            message = f"Airflow refuses the key {case.quoted(key)}. The variable's name gives the id."
            case.error("json-key", message)
        elif meant := field_meant_by(key):
            case.secrets |= secrets_in(value, meant)
            message = f"Airflow refuses the key {case.quoted(key)}. The field is called `{meant}`."
            case.fill("json-key", message, **{meant: value})
        else:
            strays[key] = value
    return strays


def _stray_keys(case: Case, strays: Fields) -> None:
    for key, value in strays.items():
        belongs = is_familiar_extra(key) and case.extra.get(key, value) == value
        note = case.error if belongs else case.unclear
        note(
            "json-key",
            f"Airflow refuses the key {case.quoted(key)}. A hook's own settings go inside `extra`.",
        )
        case.extra[key] = value


def _text_values(case: Case) -> None:
    for name in (*TEXT_FIELDS, "uri"):
        value = case.fields.get(name)
        if value is None or isinstance(value, str):
            continue
        message = f"The value of `{name}` must be text, in double quotes."
        if isinstance(value, int | float) and not isinstance(value, bool):
            case.error("json-value", message, **{name: getattr(value, "spelling", str(value))})
        else:
            case.unclear("json-value", message)
            case.fields[name] = None


def _uri_key(case: Case) -> None:
    if (text := case.fields.pop("uri", None)) is None:
        return
    beside = {name: value for name, value in case.fields.items() if value not in (None, "", {})}
    is_mixed = bool(beside or case.fields.keys() - {"conn_type", "port", "extra"})
    case.fields, case.text = {}, text
    unwrap(case)
    if URI_START.match(case.text):
        read_uri(case, case.text)
    else:
        case.unclear("type-missing", "The value of `uri` does not start with a type, such as `postgres://`.")
        case.form = None
    if is_mixed:
        if beside.get("conn_type") == "postgresql":
            beside["conn_type"] = "postgres"
        case.extra.update(beside.pop("extra", {}))
        case.fill("json-key", "Airflow refuses `uri` beside other keys. Give one or the other.", **beside)
