"""`explain`: runs the rules over one connection, and offers a fix only if Airflow reads it as meant."""

import json
import re
from collections.abc import Iterable
from copy import deepcopy
from itertools import accumulate

from helpers.common.errors import LabError
from helpers.doctor.case import FIELDS, Case, Fields, Problem
from helpers.doctor.reading import read, same
from helpers.doctor.report import Report
from helpers.doctor.rules.aws import check_aws
from helpers.doctor.rules.conn_types import check_type
from helpers.doctor.rules.extras import text_that_looks_typed
from helpers.doctor.rules.foreign import read_foreign
from helpers.doctor.rules.hosts import bare_host, check_port
from helpers.doctor.rules.http import check_http
from helpers.doctor.rules.json_form import read_json
from helpers.doctor.rules.postgres import check_postgres
from helpers.doctor.rules.sqlite import check_sqlite
from helpers.doctor.rules.uris import read_uri
from helpers.doctor.rules.values import check_values
from helpers.doctor.rules.wrapping import URI_START, unwrap
from helpers.doctor.views import shown_meaning, shown_reading
from helpers.sandbox.airflow_import import import_airflow

MOST_CHARACTERS = 32_000
MOST_DEPTH = 50
_PLAIN_HOST_TYPES = ("postgres", "redshift", "mysql", "smtp", "ssh", "sftp", "ftp")
_HOOK_RULES = {"postgres": check_postgres, "http": check_http, "aws": check_aws, "sqlite": check_sqlite}


def explain(text: str) -> Report:
    """What Airflow reads from a URI or JSON, what is wrong with it, and the corrected connection."""
    if not isinstance(text, str):
        raise LabError(
            f"explain needs the text of a URI or of JSON, not a {type(text).__name__}. "
            "For a Connection, pass `connection.as_json()`; for a dict, `json.dumps(fields)`."
        )
    return examine(text)


def examine(text: str, noted: Iterable[Problem] = ()) -> Report:
    """The report on `text`, beginning with the problems that were noted in the place it came from."""
    import_airflow()
    if len(text) > MOST_CHARACTERS or _depth(text) > MOST_DEPTH:
        limits = f"{MOST_CHARACTERS:,} characters and {MOST_DEPTH} levels of brackets"
        return Report.refusal("too-large", f"The doctor reads a connection of at most {limits}.")
    try:
        return _report(text, Case(text, problems=list(noted)))
    except Exception as fault:  # Its message and its traceback could quote the password.
        return Report.refusal("doctor-failed", f"The doctor failed on this text ({type(fault).__name__}).")


def _report(text: str, case: Case) -> Report:
    reading = read(text)
    _read_form(case)
    as_typed = deepcopy(case.fields)
    _check_fields(case)
    if reading is None and not _has_error(case):
        case.unclear(
            "misread", "Airflow cannot read this text, and no rule says why. Write it again as JSON."
        )
    fix = _checked_fix(case) if _has_error(case) and case.intent_is_clear else None
    return Report(
        fields=reading,
        problems=case.problems,
        fixed=json.dumps(fix) if fix else None,
        is_uri=not text.lstrip().startswith("{") and case.form == "uri",
        shown_fields=shown_reading(case, reading, as_typed) if reading else None,
        shown_fix=shown_meaning(case, fix) if fix else None,
    )


def _read_form(case: Case) -> None:
    unwrap(case)
    if URI_START.match(case.text):
        read_uri(case, case.text)
    elif re.match(r"\{(?!\{ ?\w)|\[\s*\{", case.text):
        read_json(case)
    else:
        read_foreign(case)
    case.remember_secrets()


def _check_fields(case: Case) -> None:
    if case.form:
        check_values(case)
        check_port(case)
        check_type(case)
        if case.conn_type in _PLAIN_HOST_TYPES:
            bare_host(case)
        _HOOK_RULES.get(case.conn_type, text_that_looks_typed)(case)
        case.remember_secrets()


def _checked_fix(case: Case) -> Fields | None:
    """The mended fields, if Airflow reads them back unchanged and no rule objects to them."""
    fix = {name: case.fields[name] for name in (*FIELDS, "description") if case.fields.get(name)}
    again = Case(json.dumps(fix))
    reading = read(again.text)
    _read_form(again)
    _check_fields(again)
    is_faithful = reading and all(same(reading[name], fix.get(name)) for name in FIELDS)
    return fix if is_faithful and not _has_error(again) else None


def _has_error(case: Case) -> bool:
    return any(problem.severity == "error" for problem in case.problems)


def _depth(text: str) -> int:
    brackets = re.findall(r"[\[\]{}]|%[57][BD]", text, re.I)
    return max(accumulate(1 if bracket[-1] in "[{Bb" else -1 for bracket in brackets), default=0)
