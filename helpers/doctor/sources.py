"""Finds the connections in a file, on standard input or in the environment."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from dotenv.parser import Binding, parse_stream

from helpers.common.errors import LabError
from helpers.doctor import loose_json
from helpers.doctor.case import FIELDS, Problem
from helpers.doctor.examination import MOST_DEPTH, examine
from helpers.doctor.report import Report
from helpers.doctor.rules.json_form import field_meant_by
from helpers.doctor.yaml_file import Unquoted, load_yaml

MOST_BYTES = 10_000_000
PREFIX = "AIRFLOW_CONN_"
VARIABLE = re.compile(r"AIRFLOW_{1,2}CONN(?:ECTIONS?)?_{1,2}(?P<id>[\w.-]+)", re.I)
_FORMAT_OF_SUFFIX = {".json": "json", ".yaml": "yaml", ".yml": "yaml"}
_LOOKS_LIKE_CONNECTION = re.compile(r"[\w+.-]{1,64}://|\{.{0,2000}(?:conn_type|host)", re.S)
_OTHER_SETTING = re.compile(r"[A-Z0-9_]*(?:URL|URI|DSN|ENDPOINT|HOST)")
_VARIABLE_LINE = re.compile(rf"^[ \t]*(?:export[ \t]+)?({PREFIX}[\w.-]+)[ \t]*[=:]", re.M)
_EXPORT_LINE = re.compile(r"(?:export\s+)?([^\s=#][^\s=]*)\s*=\s*(.*)", re.S)
_REPEATED = Problem("hint", "repeated-name", "This name is given more than once. Only the last one counts.")
_BROKEN_LINE = Problem(
    "error",
    "env-line",
    "The line is not `NAME=value` with matching quotes, or a quote above it is never closed. "
    "Wrap JSON in single quotes.",
)


@dataclass(frozen=True, repr=False)
class Entry:
    """One connection, with what is wrong in the way it was stored. `text` is None if it cannot be had."""

    name: str
    text: str | None
    problems: list[Problem] = field(default_factory=list)

    def report(self) -> Report:
        return (
            Report(None, self.problems, was_read=False)
            if self.text is None
            else examine(self.text, self.problems)
        )


def entries_of_environment(environment: Mapping[str, str]) -> list[Entry]:
    names = sorted(filter(VARIABLE.fullmatch, environment))
    return [Entry(name, environment[name], _variable_name(name)) for name in names]


def entries_of_file(path: Path, file_format: str | None = None) -> list[Entry]:
    try:
        with path.open("rb") as stream:
            text = _text_of(stream, str(path))
    except OSError as fault:
        raise LabError(f"Cannot read {path}: {fault.strerror}.") from None
    by_content = "json" if text.lstrip().startswith("{") else "env"
    file_format = file_format or _FORMAT_OF_SUFFIX.get(path.suffix.lower(), by_content)
    if file_format == "env" and _LOOKS_LIKE_CONNECTION.match(text.lstrip()):
        return [Entry(path.name, text)]
    return _entries(text, file_format, path.name)


def entries_of_input(stream: BinaryIO, file_format: str | None = None) -> list[Entry]:
    """One connection, unless a format is given or the lines are plainly those of a `.env`."""
    name = "standard input"
    text = _text_of(stream, name)
    if file_format or ("\n" in text.strip() and _VARIABLE_LINE.search(text)):
        return _entries(text, file_format or "env", name)
    return [Entry(name, text)] if text.strip() else []


def _text_of(stream: BinaryIO, name: str) -> str:
    data = stream.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise LabError(f"Cannot read {name}: the doctor reads at most {MOST_BYTES // 1_000_000} MB.")
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise LabError(f"Cannot read {name}: it is not UTF-8 text. Save it as UTF-8.") from None


def _entries(text: str, file_format: str, name: str) -> list[Entry]:
    if not text.strip():
        return []
    return {"env": _of_env, "json": _of_json, "yaml": _of_yaml}[file_format](text, name)


def _variable_name(name: str) -> list[Problem]:
    if not (match := VARIABLE.fullmatch(name)) or (name.startswith(PREFIX) and name == name.upper()):
        return []
    message = f"Airflow never finds a variable of this name. It looks for `{PREFIX}{match['id'].upper()}`."
    return [Problem("error", "variable-name", message)]


def _of_env(text: str, name: str) -> list[Entry]:
    bindings = list(parse_stream(io.StringIO(text)))
    entries = [entry for binding in bindings for entry in _variables(binding)] or _exported(bindings)
    last: dict[str, Entry] = {}
    for entry in entries:
        last[entry.name] = (
            entry if entry.name not in last else Entry(entry.name, entry.text, [*entry.problems, _REPEATED])
        )
    return list(last.values())


def _variables(binding: Binding) -> Iterator[Entry]:
    """The connection variables in one statement of a `.env`."""
    statement = binding.original.string
    if binding.key and VARIABLE.fullmatch(binding.key) and binding.value is not None:
        yield Entry(binding.key, binding.value, _variable_name(binding.key) + _dollar(statement))
    elif binding.error:
        for name in _VARIABLE_LINE.findall(statement):
            yield Entry(name, None, [_BROKEN_LINE])


def _dollar(statement: str) -> list[Problem]:
    value = statement.partition("=")[2].strip()
    if value.startswith("'") or not re.search(r"(?<=[\w$])\$\w", value.partition(" #")[0]):
        return []
    message = "A shell or Docker Compose would expand the `$` in this value. Wrap the value in single quotes."
    return [Problem("hint", "env-dollar", message)]


def _exported(bindings: list[Binding]) -> list[Entry]:
    """The `id=connection` lines that `airflow connections export` writes."""
    entries = []
    for _, value, original, is_broken in bindings:
        if (line := _EXPORT_LINE.fullmatch(original.string.strip())) and _is_exported(*line.groups()):
            name, raw = line.groups()
            # An export has no quotes, so ` #` inside its JSON is no comment.
            text = raw if raw.startswith("{") and raw.endswith("}") else value
            entries.append(Entry(name, None, [_BROKEN_LINE]) if is_broken else Entry(name, text))
    return entries


def _is_exported(name: str, value: str) -> bool:
    """Whether this line is a connection, and not a setting that happens to hold a URL."""
    if name.startswith("AIRFLOW__") or name.lower().endswith("_proxy"):
        return False
    if name.isupper() and re.match(r"""["']?https://""", value):
        return False
    if _OTHER_SETTING.fullmatch(name) and not re.search('%2F|"conn_type"', value):
        return False
    return bool(_LOOKS_LIKE_CONNECTION.match(value.lstrip("\"'")) or re.match(r"[^:]*:[^@]*@", value))


def _of_json(text: str, name: str) -> list[Entry]:
    loaded = loose_json.Loaded()
    try:
        document = json.loads(text, object_pairs_hook=loaded.object_of)
    except json.JSONDecodeError as fault:
        if re.match(r"\s*\{\s*\W?(?:conn_type|host|login|password|uri)\b", text):
            return [Entry(name, text)]
        place = f"line {fault.lineno}, column {fault.colno}"
        raise LabError(f"Cannot read {name} as JSON: {fault.msg.removesuffix(' at')} at {place}.") from None
    except (RecursionError, ValueError):
        raise LabError(f"Cannot read {name}: its brackets are too deep, or a number is too long.") from None
    if _is_connection(document):
        return [Entry(name, text)]
    return _of_document(document, set(loaded.repeated_keys))


def _of_yaml(text: str, name: str) -> list[Entry]:
    document, repeated = load_yaml(text, name, MOST_BYTES, MOST_DEPTH)
    return _of_document({name: document} if _is_connection(document) else document, repeated)


def _is_connection(value: Any) -> bool:
    """Whether this is one connection's object. An export may have a connection called `db` or `host`."""
    if not isinstance(value, dict):
        return False
    texts = {key: item for key, item in value.items() if isinstance(item, str)}
    return any(
        key in ("conn_type", "uri") or (field_meant_by(key) in FIELDS and "://" not in item)
        for key, item in texts.items()
    )


def _of_document(document: Any, repeated: set[str]) -> list[Entry]:
    """The connections in a mapping from id to connection, or in the list that `connections list` prints."""
    if isinstance(document, list):
        document = {
            str(item["conn_id"]): item for item in document if _is_connection(item) and "conn_id" in item
        }
    if not isinstance(document, dict):
        return []
    found = {name: value for name, value in document.items() if VARIABLE.fullmatch(name)}
    if not found and any(
        _is_connection(v) or (_LOOKS_LIKE_CONNECTION.match(str(v)) and isinstance(v, str))
        for v in document.values()
    ):
        found = document
    return [_stored(name, value, [_REPEATED] * (name in repeated)) for name, value in found.items()]


def _stored(name: str, value: Any, problems: list[Problem]) -> Entry:
    """An entry as it would stand in a variable. A file may also use the keys that are dropped here."""
    problems += _variable_name(name)
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, dict):
        return Entry(name, "" if value is None else str(value), problems)
    fields = {
        key: item for key, item in value.items() if key != "team_name" and (key, item) != ("conn_id", name)
    }
    if "extra_dejson" in fields and "extra" not in fields:
        fields["extra"] = fields.pop("extra_dejson")
    for key in [key for key, item in fields.items() if isinstance(item, Unquoted)]:
        problems.append(
            Problem(
                "error", "yaml-value", f"YAML does not read the value of `{key}` as text. Put it in quotes."
            )
        )
    return Entry(name, json.dumps(fields, default=str), problems)
