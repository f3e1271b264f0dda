"""What can be wrong with the text of any field."""

import re
from collections.abc import Iterator

from helpers.common.redaction import is_secret_name
from helpers.doctor.case import TEXT_FIELDS, Case, Fields
from helpers.doctor.rules.credentials import ESCAPE

PLACEHOLDER = re.compile(
    r"\$\{[A-Za-z_]\w*(?::?[-?=+][^{}]{0,200})?\}|\$\{?\{ ?[\w.]{2,}[^{}]{0,200}\}\}|\$\([A-Za-z_]{2,}[^()]{0,200}\)"
)
_WORD = r"(?i:pass|pwd|user|login|host|port|secret|token|key|database|db|name|schema|your)"
_WHOLE_PLACEHOLDER = re.compile(
    rf"(?=.{{0,40}}{_WORD})(?:\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|%[A-Z_]+%|<[\w -]+>|\{{[A-Za-z_.]+\}}|\[YOUR[\w-]+\])"
)
_TEMPLATE = re.compile(r"\{\{ ?[A-Za-z_][\w.]+[^{}]{0,200}\}\}")
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060\u00ad]")
_BACKSLASHED = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r", "\b": r"\b", "\f": r"\f"})


def check_values(case: Case) -> None:
    for holder, key, label in list(_texts(case)):
        for rule in (_placeholder, _invisible, _line_ending, _lone_backslash, _spaces, _control):
            holder[key] = rule(case, holder[key], label)
    _doubtful_password(case)


def _texts(case: Case) -> Iterator[tuple[Fields, str, str]]:
    """Each text, as its holder, its key and its name in a message."""
    for name in (*TEXT_FIELDS, "port"):
        if isinstance(case.fields.get(name), str):
            yield case.fields, name, name
    for key, value in case.extra.items():
        if isinstance(value, str):
            yield case.extra, key, f"extra {case.quoted(key)}"


def _is_extra(label: str) -> bool:
    return label.startswith("extra")


def _placeholder(case: Case, text: str, label: str) -> str:
    message = f"The {label} holds a placeholder that nothing filled in. Airflow expands none."
    is_template = _TEMPLATE.search(text)
    may_be_template = _is_extra(label) and not is_secret_name(label)
    is_name = label in ("host", "port", "conn_type")
    if (
        PLACEHOLDER.search(text)
        or _WHOLE_PLACEHOLDER.fullmatch(text)
        or (is_template and not may_be_template)
        or (is_name and re.search(r"\$[A-Za-z_]|^<.*>$|\{\w+\}", text))
    ):
        case.unclear("placeholder", message)
    elif is_template or re.fullmatch(r"\$[A-Z_][A-Z0-9_]+", text):
        case.hint("placeholder", f"The {label} looks like a placeholder. Airflow expands none.")
    return text


def _invisible(case: Case, text: str, label: str) -> str:
    if _INVISIBLE.search(text):
        case.error("invisible-character", f"The {label} holds an invisible character, probably from a paste.")
    return _INVISIBLE.sub("", text)


def _is_document(text: str) -> bool:
    """Whether this is a key file or the like, whose line breaks are real."""
    return "-----" in text or (text.startswith("{") and "\n" in text)


def _line_ending(case: Case, text: str, label: str) -> str:
    line = text.rstrip("\r\n")
    if line == text or _is_document(text) or (_is_extra(label) and "\n" in line) or label == "port":
        return text
    case.error("line-ending", f"The {label} ends with a line break, as text read from a file often does.")
    return line


def _lone_backslash(case: Case, text: str, label: str) -> str:
    if (
        case.form != "json"
        or _is_document(text)
        or (_is_extra(label) and not re.match(r"[A-Z]:[\\\b-\r]", text))
    ):
        return text
    mended = text.translate(_BACKSLASHED)
    if mended == text or (label != "password" and not re.search(r"[\b-\r]", text.strip())):
        return text
    case.error(
        "json-backslash",
        f"JSON turned a backslash in the {label}, with the letter after it, into a control character. Double it.",
    )
    return mended


def _spaces(case: Case, text: str, label: str) -> str:
    if text == text.strip() or _is_document(text) or label == "port":
        return text
    message = f"The {label} starts or ends with a space, which Airflow keeps."
    if (label == "password" and case.conn_type != "aws") or _is_extra(label):
        case.hint("spaces", message)
        return text
    case.error("spaces", message)
    return text.strip()


def _control(case: Case, text: str, label: str) -> str:
    if re.search(
        r"[\x00\ud800-\udfff]" if label == "password" or _is_extra(label) else r"[\x00-\x1f\ud800-\udfff]",
        text,
    ):
        case.unclear(
            "invisible-character", f"The {label} holds a control character, or a byte that is no text."
        )
    return text


def _doubtful_password(case: Case) -> None:
    password = case.fields.get("password") or ""
    if re.fullmatch(r"\*{3,}", password):
        case.unclear("password-masked", "The password is only asterisks, as if copied from a masked log.")
    elif case.form == "json" and any(
        re.match("%(?:[23].|40|[57][B-E])", e, re.I) for e in ESCAPE.findall(password)
    ):
        case.hint("json-percent", "The password looks percent-encoded. Airflow decodes nothing in JSON.")
    elif re.fullmatch(r"""(["']).+\1""", password):
        case.hint("quotes", "The password has quotes around it, and Airflow sends them as part of it.")
    elif not password and re.search("[:;]", case.fields.get("login") or ""):
        case.hint(
            "password-in-login", "The login has a `:` or a `;`, and there is no password. Is it in there?"
        )
    elif re.search(r"\\[!$&]", password):
        case.hint("shell-escape", "The password has a backslash that may have been meant for a shell.")
