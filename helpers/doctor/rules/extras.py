"""The shape of `extra` and the types of its values, whichever hook reads them."""

import math
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

from helpers.common.redaction import is_secret_name
from helpers.doctor import loose_json
from helpers.doctor.case import FIELDS, Case, Fields
from helpers.doctor.names import is_familiar_extra

_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}


def as_object(case: Case, value: Any, label: str) -> Fields:
    """The object that `value` is, or holds as JSON text."""
    if not value or isinstance(value, dict):
        return value or {}
    loaded = loose_json.load(value) if isinstance(value, str) else None
    if loaded and isinstance(loaded.value, dict):
        note_repeats(case, loaded)
        if loaded.liberties:
            hide_keys_after_secret(case, loaded.value)
            case.error("extra-syntax", f"{label} is not JSON, so hooks see no extras: {loaded.liberties[0]}.")
        return loaded.value
    if loaded and isinstance(loaded.value, str) and loaded.value.startswith("{"):
        case.error("extra-syntax", f"{label} was turned into JSON twice, so hooks get a text.")
        return as_object(case, loaded.value, label)
    if isinstance(value, str) and re.fullmatch(r"\??[\w-]+=[^&\s;]+(?:&[\w-]+=[^&\s;]+)*", value):
        case.error("extra-syntax", f"{label} is written like a URI's query. It must be a JSON object.")
        pairs = dict(parse_qsl(value.removeprefix("?").replace("+", "%2B")))
        hide_keys_after_secret(case, pairs)
        return pairs
    case.unclear("extra-syntax", f"{label} is not a JSON object, so hooks cannot use it.")
    return {}


def note_repeats(case: Case, loaded: loose_json.Loaded) -> None:
    for key in loaded.repeated_keys:
        case.unclear("repeated-key", f"The key {case.quoted(key)} is given twice. Airflow keeps the last.")


def hide_keys_after_secret(case: Case, keys: Iterable[str]) -> None:
    """In text with no sound quoting, a strange key after a secret may be the rest of that secret."""
    after_secret = False
    for key in keys:
        if is_familiar_extra(key) or key in FIELDS or not after_secret:
            after_secret = is_secret_name(key)
        else:
            case.secrets.add(key)


def need_boolean(case: Case, key: str, *, text_is_path: bool = False) -> None:
    """Any text counts as true, or for `verify` as the name of a certificate file."""
    value = case.extra.get(key)
    if not isinstance(value, str) or (truth := _TRUTH.get(value.lower())) is None:
        return
    case.extra[key] = truth
    effect = "is taken for a certificate file's name" if text_is_path else "counts as true whatever it says"
    note = case.error if text_is_path or not truth else case.hint
    note("extra-type", f"The extra `{key}` is text, which {effect}. Give it as a JSON boolean.")


def need_number(case: Case, holder: Fields, key: str) -> None:
    if not isinstance(value := holder.get(key), str):
        return
    message = f"The extra `{key}` is text, and the hook needs a number. Give it as a JSON number."
    if re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]+)?", value) and math.isfinite(float(value)):
        holder[key] = float(value) if "." in value else int(value)
        case.error("extra-type", message)
    else:
        case.unclear("extra-type", message)


def need_object(case: Case, key: str) -> Fields:
    """The object under this extra, which a URI's query would have left as text."""
    value = case.extra.get(key)
    if not value or isinstance(value, dict):
        return value or {}
    loaded = loose_json.load(value) if isinstance(value, str) else None
    message = f"The extra `{key}` must be an object, not text. Use JSON, or `__extra__` in a URI."
    if not loaded or not isinstance(loaded.value, dict):
        case.unclear("extra-type", message)
        return {}
    case.error("extra-type", message)
    case.extra[key] = loaded.value
    case.remember_secrets()
    return loaded.value


def text_that_looks_typed(case: Case) -> None:
    """For hooks that the doctor does not know."""
    for key, value in case.extra.items():
        if isinstance(value, str) and value.lower() == "false" and not is_secret_name(key):
            case.hint(
                "extra-type", f"The extra {case.quoted(key)} is text, and a hook may take any text as true."
            )
