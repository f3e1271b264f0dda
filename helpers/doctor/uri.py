"""Cuts a URI where its author meant it to be cut, which may not be where Airflow cuts it."""

import re
from dataclasses import dataclass

from helpers.common.redaction import is_secret_name
from helpers.doctor.names import is_familiar_extra, words

_PROTOCOL = re.compile(r"(?:jdbc:)?[A-Za-z][A-Za-z0-9+.-]*://(?:https?://)?")
_PROTOCOLS = words("http https ftp ftps ws wss tcp ssl grpc grpcs spark k8s jdbc postgres postgresql mysql")
_HOST = r"(?:\[[\w:.%]+\]|[\w.%-]*)(?::\d{1,5})?"
_ADDRESS = re.compile(rf"{_HOST}(?:,{_HOST})*")
_PLACE = re.compile(r"([^/?#]*)([^?#]*)(?:\?([^#]*))?(?:#(.*))?", re.S)
_MOST_AT_SIGNS = 20


@dataclass(repr=False)
class Uri:
    """A URI's parts, still percent-encoded. `protocol` is a second scheme, with its `://`."""

    scheme: str
    protocol: str = ""
    credentials: str | None = None
    address: str = ""
    path: str = ""
    query: str = ""
    fragment: str = ""
    protocol_is_late: bool = False
    cut_is_doubtful: bool = False

    def place(self, text: str) -> None:
        """Take the address, path, query and fragment from `text`."""
        self.address, self.path, self.query, self.fragment = _place(text)


def cut(text: str) -> Uri:
    scheme, _, rest = text.partition("://")
    uri = Uri(scheme)
    uri.protocol, rest = _leading_protocol(scheme, rest)
    at, uri.cut_is_doubtful = _end_of_credentials(scheme.lower(), rest)
    if at >= 0:
        uri.credentials, rest = rest[:at], rest[at + 1 :]
        if not uri.protocol:
            uri.protocol, rest = _leading_protocol(scheme, rest)
            uri.protocol_is_late = bool(uri.protocol)
    uri.place(rest)
    return uri


def likeness(text: str) -> int:
    """How much `text` looks like what follows the credentials: -1 if it cannot be that, and at most 3."""
    address, path, _, _ = _place(text)
    if not _ADDRESS.fullmatch(address):
        return -1
    is_named = bool(re.search(r"\w\.\w|^localhost|^\[", address))
    return is_named + bool(re.search(r":\d+$", address)) + bool(path)


def _place(text: str) -> tuple[str, ...]:
    match = _PLACE.fullmatch(text)
    assert match  # The pattern fits any text.
    return match.groups("")


def _leading_protocol(scheme: str, text: str) -> tuple[str, str]:
    """A second scheme and the rest. In `etl://x@host` it is only a password that starts with slashes."""
    if not (match := _PROTOCOL.match(text)):
        return "", text
    name, rest = match[0].partition(":")[0].lower(), text[match.end() :]
    is_protocol = name in _PROTOCOLS or name == scheme.lower() or ("@" not in rest and match[0].islower())
    return (match[0], rest) if is_protocol else ("", text)


def _end_of_credentials(scheme: str, text: str) -> tuple[int, bool]:
    """The index of the `@` that ends the credentials (or -1), and whether another might be the one."""
    last, by_the_book = text.rfind("@"), _place(text)[0].rfind("@")
    if last == by_the_book or ":" not in text[:last] or scheme.startswith("sqlite"):
        return by_the_book, False
    rival = likeness(text[last + 1 :]) + _is_hostless(scheme, text[last + 1 :])
    earlier = [match.start() for match in re.finditer("@", text[:last])][-_MOST_AT_SIGNS:]
    for at in [-1, *earlier]:
        claim = _claim(scheme, text[at + 1 :], has_credentials=at >= 0)
        if claim > 0 and claim >= rival:
            return at, rival >= 0 and claim - rival < 2
    return last, False


def _claim(scheme: str, text: str, has_credentials: bool) -> int:
    """How strongly `text` reads as a host whose path or query holds the remaining `@` signs."""
    address, path, query, fragment = _place(text)
    if (claim := likeness(text)) < 0 or "@" in fragment:
        return 0
    if "@" in path:
        return claim + 1 if "/@" in path and "." in address and scheme.startswith("http") else 0
    pairs = [pair.partition("=") for pair in query.split("&") if "@" in pair]
    if not all(re.fullmatch(r"[A-Za-z_][\w.-]*", key) for key, _, _ in pairs):
        return 0
    if not has_credentials and ":" in address:
        claim -= 1  # What looks like a port may be the start of a password.
    is_familiar = all(
        is_familiar_extra(key) or (has_credentials and is_secret_name(key)) for key, _, _ in pairs
    )
    holds_address = any(re.search(r'://|^\{"', value) for _, _, value in pairs)
    return claim + _is_hostless(scheme, text) + is_familiar + 2 * holds_address


def _is_hostless(scheme: str, text: str) -> int:
    """Two points for an empty host, where the type needs none."""
    return 2 * (not _place(text)[0] and not scheme.startswith(("postgres", "http")))
