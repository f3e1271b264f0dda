"""Asks each place where a connection can live, one at a time, and keeps the reasons that Airflow drops."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from helpers.common.errors import LabError
from helpers.doctor.case import FIELDS, Problem
from helpers.doctor.examination import examine
from helpers.doctor.report import Report, written
from helpers.doctor.sources import PREFIX, VARIABLE, entries_of_file
from helpers.internals.connections import backends_searched_here

_DATABASE = "metadata database"
Names = list[tuple[str, str]]  # Other ids, each with the words that point to it.


@dataclass(frozen=True)
class Place:
    """One place in the search. `hidden` means that it has the id, but an earlier place answers."""

    name: str
    status: Literal["answers", "hidden", "failed", "nothing"]
    detail: str = ""
    problems: list[Problem] = field(default_factory=list)
    seen_by_cell: bool = True


def search(conn_id: str) -> tuple[list[Place], Names]:
    """The places in Airflow's order, and the other ids that they hold."""
    try:
        backends = {type(backend).__name__: backend for backend in backends_searched_here()}
    except Exception as fault:
        raise LabError(
            f"The secrets backend cannot be loaded ({type(fault).__name__}), so every lookup fails. "
            "Check `[secrets] backend` and `backend_kwargs`."
        ) from None
    del backends["EnvironmentVariablesBackend"]
    sees_database = bool(
        backends.pop("MetastoreBackend", None) or backends.pop("ExecutionAPISecretsBackend", None)
    )
    answers = [_in_backend(backend, conn_id) for backend in backends.values()] or [
        (Place("secrets backend", "nothing", "none is configured"), [])
    ]
    answers += [_in_environment(conn_id), _in_database(conn_id, sees_database)]
    return [place for place, _ in answers], [name for _, names in answers for name in sorted(names)]


def _in_environment(conn_id: str) -> tuple[Place, Names]:
    variable = PREFIX + conn_id.upper()
    name, text = f"variable `{written(variable)}`", os.environ.get(variable)
    others = [
        (match["id"], f"the variable `{written(other)}`")
        for other in os.environ
        if other != variable and (match := VARIABLE.fullmatch(other))
    ]
    if not text:
        return Place(name, "nothing", "not set" if text is None else "set, but empty"), others
    return _judged(name, examine(text)), others


def _in_backend(backend: Any, conn_id: str) -> tuple[Place, Names]:
    name = f"secrets backend `{type(backend).__name__}`"
    path = getattr(backend, "connections_file", None)
    try:
        if text := _stored_text(backend, conn_id):
            return _judged(name, examine(text)), []
        if connection := backend.get_connection(conn_id=conn_id):
            return _judged(name, _examined(connection)), []
    except Exception as fault:  # Airflow passes over any fault here. Its message could quote a secret.
        return _failed_file(name, Path(path)) if path else Place(name, "failed", _raised(fault)), []
    with suppress(LabError):
        ids = [entry.name for entry in entries_of_file(Path(path))] if path else []
        return Place(name, "nothing"), [
            (other, f"`{written(other)}` in the secrets backend") for other in ids
        ]
    return Place(name, "nothing"), []


def _stored_text(backend: Any, conn_id: str) -> str | None:
    """The text behind a connection, from a backend that leaves the parsing to Airflow."""
    from airflow.secrets import BaseSecretsBackend

    own = type(backend).get_connection.__qualname__ != BaseSecretsBackend.get_connection.__qualname__
    return None if own else backend.get_conn_value(conn_id=conn_id)


def _failed_file(name: str, path: Path) -> Place:
    """One bad entry makes Airflow drop the whole file."""
    try:
        reports = {entry.name: entry.report() for entry in entries_of_file(path)}
    except LabError as refusal:
        return Place(name, "failed", str(refusal).replace(str(path), path.name).rstrip("."))
    for conn_id, report in reports.items():
        if report.errors and (report.fields is None or any(p.code == "extra-syntax" for p in report.errors)):
            return Place(name, "failed", f"`{written(conn_id)}` spoils the whole file", report.errors)
    return Place(name, "failed", f"Airflow cannot load `{written(path.name)}`")


def _in_database(conn_id: str, seen_by_cell: bool) -> tuple[Place, Names]:
    from airflow import settings
    from airflow.models import Connection
    from airflow.secrets.metastore import MetastoreBackend
    from airflow.utils.session import create_session
    from sqlalchemy import inspect, select

    engine = settings.get_engine()
    try:
        # Connecting to SQLite would create the file.
        is_missing = engine.name == "sqlite" and not Path(engine.url.database or "").is_file()
        if is_missing or not inspect(engine).has_table("connection"):
            return Place(_DATABASE, "nothing", "not created yet", seen_by_cell=seen_by_cell), []
        with create_session(scoped=False) as session:
            ids = session.scalars(select(Connection.conn_id)).all()
        if connection := MetastoreBackend().get_connection(conn_id):
            return _judged(_DATABASE, _examined(connection), seen_by_cell), []
    except Exception as fault:
        return Place(_DATABASE, "failed", _raised(fault), seen_by_cell=seen_by_cell), []
    others = [(other, f"`{written(other)}` in the {_DATABASE}") for other in ids]
    return Place(_DATABASE, "nothing", seen_by_cell=seen_by_cell), others


def _raised(fault: Exception) -> str:
    name = type(fault).__name__
    is_fernet = name == "InvalidToken" or re.search("fernet|decrypt", str(fault), re.I)
    return "it was encrypted with another Fernet key" if is_fernet else f"it raised {name}"


def _examined(connection: Any) -> Report:
    return examine(json.dumps({name: getattr(connection, name) for name in FIELDS}, default=str))


def _judged(name: str, report: Report, seen_by_cell: bool = True) -> Place:
    if report.fields is None and report.was_read:
        return Place(name, "failed", "Airflow cannot parse it, and moves on", report.errors, seen_by_cell)
    shown = report.shown_fields or {}
    summary = ", ".join(
        f"{key} `{written(shown[key])}`" for key in ("conn_type", "host", "schema") if key in shown
    )
    return Place(name, "answers", summary, report.errors, seen_by_cell)
