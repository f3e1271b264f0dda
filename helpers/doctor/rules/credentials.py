"""The login and the password in a URI."""

import re
import unicodedata
from urllib.parse import quote, unquote, unquote_to_bytes

from helpers.doctor.case import Case
from helpers.doctor.names import is_familiar_extra
from helpers.doctor.uri import Uri, likeness

ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_RESERVED = "/?#[]"
_ENCODE = 'Percent-encode it with `quote(text, safe="")`, or use JSON.'


def missing_at_sign(case: Case, uri: Uri) -> None:
    """Without an `@`, the login is taken for the host and the password for the port."""
    login, colon, after = uri.address.partition(":")
    if uri.credentials is not None or not colon or uri.scheme.startswith("sqlite"):
        return
    rest = (
        uri.address + uri.path + "?" * bool(uri.query) + uri.query + "#" * bool(uri.fragment) + uri.fragment
    )
    credentials, encoded_at, place = rest.partition("?")[0].rpartition("%40")
    if encoded_at and ":" in credentials and likeness(place) > 0:
        uri.credentials = credentials
        uri.place(rest[len(credentials) + len(encoded_at) :])
        case.error("at-sign-missing", "The `@` before the host is percent-encoded. That one must stay raw.")
    elif (
        uri.scheme.lower() in ("aws", "s3") and "." not in login and (login.isupper() or not after.isdigit())
    ):
        uri.credentials, _, query = rest.partition("?")
        uri.credentials = uri.credentials.removesuffix("/") if query else uri.credentials
        uri.place(f"?{query}")
        if query and not is_familiar_extra(query.partition("=")[0]):  # The `?` may be part of the key.
            case.secret_may_be_anywhere, case.intent_is_clear = True, False
        case.error("at-sign-missing", "The secret key needs an `@` after it, even though no host follows.")
    elif re.match(r"[\w-]+:(?![\d\s,]*$|\d+,|[0-9a-f]*:[0-9a-f:]*$|[$<{])", uri.address):
        case.secret_may_be_anywhere = True
        case.unclear(
            "at-sign-missing", "What follows the `:` is no port. If it is a password, `@host` is missing."
        )


def read_credentials(case: Case, uri: Uri) -> None:
    if uri.credentials is None:
        return
    login, colon, password = uri.credentials.partition(":")
    case.secrets |= {password, unquote(password)}
    case.fields["login"] = decoded(case, "login", login)
    case.fields["password"] = decoded(case, "password", password) if colon else None
    if not colon and re.search("%3A", login, re.I):
        login, _, password = case.fields["login"].partition(":")
        message = "The `:` between the login and the password is percent-encoded. That one must stay raw."
        case.error("colon-encoded", message, login=login, password=password)
    _doubtful_encoding(case, password)


def decoded(case: Case, part: str, raw: str) -> str:
    """The text that `raw` stands for. A `%` that decodes to rubbish was meant as itself."""
    text = unquote(raw)
    if text == raw or not re.search(r"[\ufffd\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", text):
        return text
    also_encoded = re.search(r"%(?:2[0-9A-F]|3[A-F]|40)", raw)
    note = case.unclear if also_encoded else case.error
    note(
        "percent-literal",
        f"A `%` in the {part} comes before two hex digits, so Airflow decodes it, into rubbish. Write `%25`.",
    )
    return raw


def reserved_characters(case: Case, uri: Uri) -> None:
    login, _, password = (uri.credentials or "").partition(":")
    for part, raw in (("login", login), ("password", password)):
        if not (found := _first_reserved(raw)):
            continue
        # `quote` leaves `/` alone by default. Any other mix of raw and encoded could be read in two ways.
        is_clear = (
            case.fields[part] == raw
            or quote(unquote_to_bytes(raw.encode(errors="replace"))).lower() == raw.lower()
        )
        note = case.error if is_clear else case.unclear
        note(
            "reserved-character",
            f"The {part} holds {found}, so Airflow cuts the URI in the wrong place. {_ENCODE}",
        )


def _first_reserved(raw: str) -> str | None:
    for character in raw:
        if character in _RESERVED:
            return f"a raw `{character}`"
        if not character.isascii() and set(unicodedata.normalize("NFKC", character)) & set("/?#@:"):
            return "a character that resembles a URI's punctuation"
    return None


def _doubtful_encoding(case: Case, raw: str) -> None:
    if case.has("percent-literal"):
        return
    if any(re.fullmatch(r"[A-Za-z0-9._-]", unquote(escape)) for escape in ESCAPE.findall(raw)):
        case.hint(
            "percent-needless",
            "The password has a `%` escape for a character that needs none. If the `%` is real, write `%25`.",
        )
    if ESCAPE.search(raw) and ESCAPE.search(unquote(raw)):
        case.hint("encoded-twice", "The password still has a `%` escape once decoded. Was it encoded twice?")
    if ESCAPE.search(raw) and "+" in raw:
        case.hint(
            "plus-in-password", "A `+` in a password stays a `+`. If `quote_plus` made it, write `%20`."
        )
