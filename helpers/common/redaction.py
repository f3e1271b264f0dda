"""The one place that hides secrets."""

import json
import re
import secrets
from collections.abc import Collection, Iterable
from typing import Any
from urllib.parse import quote, quote_plus

MASK = "***"
CREDENTIAL = re.compile(r"hooklab_[0-9a-f]{24}")


def new_credential() -> str:
    """A random password or key, in the one shape that `redact` and the lessons' sanitize rule know."""
    return "hooklab_" + secrets.token_hex(12)


def hide_credentials(text: str) -> str:
    """`text` without the credentials that the lab generated."""
    return CREDENTIAL.sub(MASK, text)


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

    return hide_credentials(hide(text, known_secrets()))


def redact_value(value: Any, name: str | None = None) -> str:
    """The `repr` of a value, redacted, and also masked under any key that Airflow takes for a secret's."""
    from airflow.sdk.log import redact as airflow_redact

    return redact(repr(airflow_redact(value, name)))


# Connections. A mistake can put a secret in any field, so these show what is known to be harmless
# and mask the rest.

# Such as password, api_key or X-Auth-Token.
_SECRET_NAME = re.compile(
    r"pass|pwd|secret|token|key|auth|cred|bearer|cookie|session|^sig|^sas$|^pw$|jwt", re.I
)
# Extras that are settings, such as sslmode, connect_timeout or region_name.
_HARMLESS_EXTRAS = re.compile(
    r"ssl_?mode|ssl|tls|sslrootcert|sslcert|options|application_?name|client_encoding|target_session_attrs"
    r"|cursor|iam|(\w+_)?timeout|keepalives\w*|(current_?)?schema|search_path|database|dbname|warehouse|role"
    r"|charset|verify(_ssl)?|stream|(allow|max)_redirects|trust_env|check_response|accept|content-type"
    r"|region(_name)?|endpoint(_url)?|profile(_name)?|bucket_name|signature_version|addressing_style"
    r"|max_attempts|mode|cache|project|batch_size",
    re.I,
)
# A long run of letters and digits, such as AKIAIOSFODNN7EXAMPLE.
_TOKEN = re.compile(r"(?<![A-Za-z0-9])(?:(?=[A-Za-z]*[0-9])[A-Za-z0-9]{16,}|[A-Za-z]{24,})")
# Such as https:// or jdbc:postgresql://, or nothing.
_PROTOCOL = re.compile(r"(?:(?:jdbc:)?[a-z][a-z0-9+]{0,19}://)?", re.I)
# A host, port and path, such as db.example.com:5432/shop or [::1]:80.
_PLACE = re.compile(r":memory:|(?:\[[0-9a-f:.]+\]|[\w.,/~\\-]|:\d{1,5}(?=[/,?]|$))*", re.I)
# Such as ::1.
_IPV6 = re.compile(r"(?=.*::|(?:.*:){7})[0-9a-f:]{2,39}", re.I)
# A part of a URL's path that cannot be a token, such as api or v2.
_PATH_WORD = re.compile(r"[a-z_.-]{0,15}|v?[\d.]{1,4}")


def is_secret_name(name: str) -> bool:
    """Whether a key of this name is likely to hold a secret."""
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_EXTRAS.fullmatch(name)


def mask_name(name: str, known: Collection[str] = ()) -> str:
    """A key, type or login as it may be shown: masked unless it is a plain name that is no known secret."""
    plain = re.fullmatch(r"[\w.@+\\\b\t-]{1,64}", name.strip()) and not _TOKEN.search(name)
    return _hide_known(name, known) if plain and name not in known else MASK


def mask_address(address: str, known: Collection[str] = (), *, is_file: bool = False) -> str:
    """A host, path or URL without its credentials, its query, or anything that looks like a token."""
    if _IPV6.fullmatch(address):
        return address
    protocol = _prefix(_PROTOCOL, address)
    credentials, at, rest = address[len(protocol) :].rpartition("@")
    if re.search(r"[?;=\s]", credentials):
        return protocol + MASK
    place = _prefix(_PLACE, rest)
    if tail := rest[len(place) :]:
        separator = tail[0] if tail[0] in ":?#;&= " else ""
        tail = separator + MASK if tail.strip(" \t\r\n\"'") else tail
    if not is_file and not place.startswith("/"):
        first, *path = place.split("/")
        place = "/".join([first, *(word if _PATH_WORD.fullmatch(word) else MASK for word in path)])
    return _hide_known(protocol + (MASK + at if at else "") + _TOKEN.sub(MASK, place) + tail, known)


def mask_connection(fields: dict[str, Any], known: Collection[str] = ()) -> dict[str, Any]:
    """A connection's fields as they may be shown, without the empty ones."""
    return {
        name: _mask_field(name, value, fields, known)
        for name, value in fields.items()
        if value not in (None, "", {})
    }


def secrets_in(value: Any, name: str = "") -> set[str]:
    """The texts that `value` holds, at any depth, under a secret's name."""
    if isinstance(value, dict):
        return {secret for key, item in value.items() for secret in secrets_in(item, key)}
    if isinstance(value, list):
        return {secret for item in value for secret in secrets_in(item, name)}
    holds_one = value and not isinstance(value, bool) and is_secret_name(name)
    return {str(value), str(value).strip()} if holds_one else set()


def _mask_field(name: str, value: Any, fields: dict[str, Any], known: Collection[str]) -> Any:
    conn_type = str(fields.get("conn_type")).lower()
    is_aws = conn_type in ("aws", "s3")
    login_may_be_token = not fields.get("password") and not (
        conn_type.startswith(("postgres", "mysql", "ssh", "sftp"))
        and re.fullmatch("[a-z_]{1,15}", str(value))
    )
    match name, value:
        case "conn_type", str():
            return mask_name(value, set(known) - {value})
        case "port", int() | str() if str(value) not in known and re.fullmatch("[0-9]{1,5}", str(value)):
            return value
        case "host", str() if not is_aws or fields.get("port") or "." in value:
            return mask_address(value, known, is_file=conn_type.startswith("sqlite"))
        case "schema", str() if conn_type.startswith(("http", "slack", "discord")):
            return mask_address("host/" + value, known).partition("/")[2] or MASK
        case "schema", str() if not is_aws:
            return mask_address(value, known, is_file=conn_type.startswith("sqlite"))
        case "login", str() if not is_aws and not login_may_be_token:
            return mask_name(value, known)
        case "extra", dict():
            return _mask_extra(value, "", known)
    return MASK


def _mask_extra(value: Any, name: str, known: Collection[str]) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, dict) and not is_secret_name(name):
        names = {key: mask_name(key, known) for key in value}
        return {
            names[key]: _mask_extra(item, key if names[key] == key else "key", known)
            for key, item in value.items()
        }
    if not _HARMLESS_EXTRAS.fullmatch(name) or str(value) in known:
        return MASK
    if isinstance(value, str):
        is_setting = re.fullmatch(r"(?: ?-c ?(?:search_path|\w+_timeout)=[\w,]+)+", value)
        return _hide_known(value, known) if is_setting else mask_address(value, known)
    return value if isinstance(value, int | float) else MASK


def _hide_known(text: str, known: Collection[str]) -> str:
    """Masking a very short secret wherever it occurs would garble the text, and give the secret away."""
    return MASK if text in known else hide(text, (secret for secret in known if 3 < len(secret) <= len(text)))


def _prefix(pattern: re.Pattern[str], text: str) -> str:
    return match[0] if (match := pattern.match(text)) else ""
