"""Decides how much of a connection may be shown, from what the rules learnt about where its secrets are."""

from typing import Any

from helpers.common.redaction import MASK, mask_address, mask_connection
from helpers.doctor.case import Case, Fields
from helpers.doctor.names import TYPES_ELSEWHERE
from helpers.doctor.reading import same
from helpers.internals.connections import installed_types


def shown_meaning(case: Case, fields: Fields) -> Fields:
    """Fields that are cut where their author meant them to be."""
    shown = mask_connection(fields, case.secrets)
    if case.form and not case.secret_may_be_anywhere:
        return shown
    return {name: value if _is_known_type(name, value) else MASK for name, value in shown.items()}


def shown_reading(case: Case, reading: Fields, as_typed: Fields) -> Fields:
    """Airflow's reading. A field that it cut differently may hold a piece of a secret."""
    meant, shown = shown_meaning(case, as_typed), shown_meaning(case, reading)
    for name, value in shown.items():
        if not same(reading[name], as_typed.get(name)) or _is_piece_of_password(case, reading[name]):
            shown[name] = (
                value if _is_known_type(name, value) else _misplaced(case, name, reading[name], meant)
            )
    return shown


def _is_known_type(name: str, value: Any) -> bool:
    return name == "conn_type" and (value in TYPES_ELSEWHERE or value in installed_types())


def _is_piece_of_password(case: Case, value: Any) -> bool:
    return case.has("reserved-character") and any(
        str(value).lower() in secret.lower() for secret in case.secrets
    )


def _misplaced(case: Case, name: str, value: Any, meant: Fields) -> Any:
    """Only what is known to come from a harmless part of the text."""
    if name == "extra" and isinstance(value, dict) and isinstance(harmless_extra := meant.get(name), dict):
        shown = shown_meaning(case, {name: value})[name]
        return {
            key: item if item == harmless_extra[key] else MASK
            for key, item in shown.items()
            if key in harmless_extra
        } or MASK
    if name in ("login", "password", "extra") or _is_piece_of_password(case, value):
        return MASK
    harmless = {str(meant[part]).lower() for part in ("host", "login", "port", "schema") if part in meant}
    if str(value).strip(" \"'").lower() in harmless:
        return value
    _, at, after = str(value).rpartition("@")
    if at and isinstance(host := meant.get("host"), str) and after.lower().startswith(host):
        return mask_address(at + after, case.secrets)
    return MASK
