"""What shells, editors and env files leave around a connection. These rules mend the text."""

import base64
import json
import re
from contextlib import suppress
from urllib.parse import unquote

from helpers.common.redaction import is_secret_name
from helpers.doctor.case import Case
from helpers.doctor.names import TYPES_ELSEWHERE, libpq_options
from helpers.doctor.uri import cut, likeness
from helpers.internals.connections import installed_types

INVISIBLE = "\ufeff\u200b\u200c\u200d\u200e\u200f\u2060\u00ad"
URI_START = re.compile(r"[^\s:/=@\"'{}<>]{0,64}://|\$\{\w+\}://")
_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "”": "”", "‘": "’", "<": ">"}
_ASSIGNMENT = re.compile(
    r"(?:(?:export|set|ENV|-e|-)\s+|\$env:)?(?:AIRFLOW_CONN_[\w.-]*(?:\s*=|:\s)"
    r"""|(?:[\w.-]+\s?=|(?-i:[A-Z]+_[A-Z_]+|uri|url):\s)(?=\s*["']?(?:[\w+-]+://|\{\s*["'\\])))\s*""",
    re.I,
)
_MOST_LAYERS = 5


def unwrap(case: Case) -> None:
    """Take off one layer after another."""
    for _ in range(_MOST_LAYERS):
        before = case.text
        for rule in _RULES:
            case.text = rule(case, case.text.strip()) or case.text.strip()
        if case.text == before:
            return


def _invisible_ends(case: Case, text: str) -> str | None:
    if (visible := text.strip(INVISIBLE)) == text:
        return None
    case.error("invisible-character", "The text starts or ends with an invisible character. Retype its ends.")
    return visible


def _assignment(case: Case, text: str) -> str | None:
    if not (match := _ASSIGNMENT.match(text)) or text.partition("=")[0].strip() in libpq_options():
        return None
    case.error("assignment", "The variable's name is part of its value. Keep only what follows the name.")
    return text[match.end() :]


def _command(case: Case, text: str) -> str | None:
    if not (match := re.match(r"""(?:psql|curl|--conn-(?:uri|json))[ =]+(?=["']?(?:[\w+-]+://|\{))""", text)):
        return None
    case.error("assignment", "A command is part of the value. Keep only the connection that follows it.")
    return text[match.end() :]


def _quotes(case: Case, text: str) -> str | None:
    text = re.sub(r"""^[bfr](?=["'])""", "", text)
    if text[:1] not in _QUOTES or not re.search(r"[:={]", text):
        return None
    closer = re.escape(_QUOTES[text[0]])
    inner = re.sub(rf"{closer}[,;]?(?:\s+#[^{closer}]*)?$", "", text[1:], count=1)
    if inner.startswith('{\\"'):
        with suppress(ValueError):
            inner = json.loads(f'"{inner}"')
    case.error(
        "quotes",
        "The value has quotes around it, and Airflow reads them as part of it. "
        "A shell removes such quotes, but `docker run --env-file` keeps them.",
    )
    return inner


def _comment(case: Case, text: str) -> str | None:
    if not URI_START.match(text) or not (match := re.search(r"(?<!\s)\s+#", text)):
        return None
    kept, comment = text[: match.start()], text[match.end() :]
    if "@" in comment:  # Either an address in the comment, or ` #` in a password.
        uri = cut(kept)
        rival = max(likeness(comment.rpartition("@")[2]), 1) + (uri.credentials is None)
        if kept.count(":") > 1 and likeness(uri.address + uri.path.rstrip("/")) <= rival:
            return None
    case.error("comment", "A comment follows the URI, and the space before its `#` joins the last part.")
    return kept


def _stray_end(case: Case, text: str) -> str | None:
    match = re.search(r"""(?:\\r\\n|\\[rn]|\^M| \\|[;,"'”’`])$""", text)
    if not match or not URI_START.match(text) or text.count(match[0]) > 1:
        return None
    uri = cut(text)
    if is_secret_name(uri.query.rpartition("&")[2].partition("=")[0]) or uri.scheme == "jdbc":
        return None
    case.error("stray-end", "The URI ends with a stray quote, separator or line ending, which Airflow keeps.")
    return text[: match.start()]


def _shell_escapes(case: Case, text: str) -> str | None:
    if not URI_START.match(text) or not (match := re.search(r"\\\?\w+\\?=|(?<=\w)\\&\w+\\?=", text)):
        return None
    if "@" in text[match.start() :]:
        return None
    case.error("shell-escape", "Backslashes that were meant for a shell have stayed in the query.")
    return text[: match.start()] + re.sub(r"\\([?&=])", r"\1", text[match.start() :])


def _encoded_whole(case: Case, text: str) -> str | None:
    if re.match(r"[\w+%-]{1,64}%3A(?:%2F%2F|//)|%7B%22", text, re.I):
        case.error("encoded-whole", "The whole text is percent-encoded. Encode only the parts of a URI.")
        return unquote(text)
    with suppress(ValueError):
        decoded = base64.b64decode(text.replace("\n", ""), validate=True).decode()
        if re.match(r'[\w+-]+://|\{\s*"', decoded):
            case.error("encoded-whole", "The whole text is in base64, which Airflow does not decode.")
            return decoded
    return None


def _separator(case: Case, text: str) -> str | None:
    match = re.match(r"([A-Za-z][\w+-]*)( ?[:;]{0,2} ?[/\\]{1,2}|:(?=[^:]+:.*@))", text)
    if not match or match[2] == "://" or match[2].strip() in ("/", "\\"):
        return None
    name = match[1].lower().partition("+")[0].replace("-", "_")
    if name not in {*installed_types(), *TYPES_ELSEWHERE, "postgresql", "https"} - {"jdbc"}:
        return None
    if match[2].startswith(":") and name == "postgres" and re.match(r"[^:]*@", text[match.end() :]):
        return None  # This may be the login `postgres` and its password.
    case.error("uri-separator", "The type must be followed by exactly `://`.")
    return match[1] + "://" + "/" * (name == "sqlite" and match[2] == ":/") + text[match.end() :]


_RULES = (
    _invisible_ends,
    _assignment,
    _command,
    _quotes,
    _comment,
    _stray_end,
    _shell_escapes,
    _encoded_whole,
    _separator,
)
