"""The extras in a URI's query."""

import re
from typing import Any
from urllib.parse import unquote_plus

from helpers.common.redaction import is_secret_name
from helpers.doctor.case import Case
from helpers.doctor.names import is_familiar_extra
from helpers.doctor.rules.credentials import decoded
from helpers.doctor.rules.extras import as_object, hide_keys_after_secret
from helpers.doctor.uri import Uri

_AUTH_SCHEME = re.compile(r"(?:Bearer|Basic|Token|ApiKey|Bot|SSWS|OAuth)\+", re.I)


def read_query(case: Case, uri: Uri) -> None:
    pairs = _pairs(case, _with_ampersands(case, uri.query))
    hide_keys_after_secret(case, [key for key, _ in pairs])
    values: dict[str, list[str]] = {}
    for key, raw in pairs:
        values.setdefault(key, []).append(_value(case, key, raw))
    extra: dict[str, Any] = {key: _one_value(case, key, found) for key, found in values.items()}
    if "__extra__" in extra:
        packed = as_object(case, extra.pop("__extra__"), "`__extra__`")
        if extra:
            note = (
                case.error
                if all(packed.get(key, extra[key]) == extra[key] for key in extra)
                else case.unclear
            )
            note(
                "extra-dropped", "Beside `__extra__`, Airflow drops every other key. Put them all inside it."
            )
        extra |= packed
    case.fields["extra"] = extra


def _with_ampersands(case: Case, query: str) -> str:
    def mend(match: re.Match[str]) -> str:
        before = query[: match.start()].rpartition("&")[2]
        is_inside_value = is_secret_name(before.partition("=")[0]) or re.search(r"//|%2F%2F", before, re.I)
        if match[1] != "&amp;" and (is_inside_value or not is_familiar_extra(match[2])):
            return match[0]
        case.error("query-separator", f"Extras are joined with `&`, not with `{match[1]}`.")
        return "&"

    return re.sub(r"(&amp;|[?;,])(?=([\w-]{1,64})=)", mend, query)


def _pairs(case: Case, query: str) -> list[tuple[str, str]]:
    """The decoded keys, with their raw values."""
    pairs: list[tuple[str, str]] = []
    for piece in filter(None, query.split("&")):
        key, equals, raw = piece.partition("=")
        if not equals and pairs and is_secret_name(pairs[-1][0]) and not is_familiar_extra(key):
            pairs[-1] = (pairs[-1][0], f"{pairs[-1][1]}&{piece}")
            case.secrets.add(unquote_plus(piece))
            case.error("query-character", "A raw `&` cuts an extra's value short. Write `%26`.")
            continue
        if not equals and not is_familiar_extra(key):
            case.secrets.add(unquote_plus(key))
        if not equals and piece.startswith(("{", "%7B")):
            case.error("extra-syntax", "JSON in a query needs `__extra__=` before it.")
            key, raw = "__extra__", piece
        pairs.append((unquote_plus(key), raw))
    return pairs


def _value(case: Case, key: str, raw: str) -> str:
    label = f"extra {case.quoted(key)}"
    scheme = match[0] if (match := _AUTH_SCHEME.match(raw)) else ""
    rest = raw[len(scheme) :]
    if "+" in rest and not re.search(r"%2B|BEGIN\+|^%7B|^\{|%3B\+|%2C\+", rest, re.I):
        message = f"A raw `+` in the {label} becomes a space. Write `%2B` for a real plus."
        if re.search("pass|pwd", key, re.I):
            case.hint("plus-in-query", message)
        elif is_secret_name(key) or re.fullmatch(r"[\w.+-]+@[\w.-]+|\+[\d:]+", rest):
            case.error("plus-in-query", message)
            return scheme.replace("+", " ") + decoded(case, label, rest)
    return decoded(case, label, raw.replace("+", " "))


def _one_value(case: Case, key: str, values: list[str]) -> str | list[str]:
    if len(set(values)) == 1:
        return values[0]
    message = f"The extra {case.quoted(key)} is given more than once, and Airflow keeps only the last."
    if is_familiar_extra(key) or is_secret_name(key) or key == "__extra__":
        case.unclear("repeated-key", message)
        return values[-1]
    case.error("repeated-key", f"{message} A list needs JSON.")
    return values
