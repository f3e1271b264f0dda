"""Checks for lesson 03: the places where connections are kept."""

import io
import os
from contextlib import redirect_stderr
from typing import Any

from airflow.models import Connection as Row
from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.utils.session import create_session
from sqlalchemy import delete, select

from helpers.checker import NotYet, exercise, trying
from helpers.checker.exercise import stop_the_answer
from helpers.checker.kit.quizzes import judge_quiz
from helpers.checker.kit.values import extras_of
from helpers.common.errors import LabError
from helpers.lab.magic import airflow

FIELDS = ("conn_type", "host", "port", "schema", "login", "password")


def _require_same(found: Any, wanted: Connection, reader: str) -> None:
    """Refuse a connection that differs from `wanted`. `reader` reads like "Airflow read"."""
    for field in FIELDS:
        if (value := getattr(found, field) or None) != (expected := getattr(wanted, field) or None):
            raise NotYet(f"{reader} the {field} as `{value!r}`, not `{expected!r}`.")
    if extras_of(found) != extras_of(wanted):
        raise NotYet(f"{reader} the extras as `{extras_of(found)}`, not `{extras_of(wanted)}`.")


@exercise(
    hints=[
        "Print the variable's name and its value, and compare them with the ones that worked above.",
        "Airflow looks for the id in capitals. And `str` of a dict is not JSON.",
    ],
    done="Capitals in the name, and JSON in the value. Either mistake alone gives the same message.",
)
def register_variable(register: Any) -> None:
    # `extra` is text, so that `Connection(**fields)` is as good a route as `json.dumps`.
    sales: dict[str, Any] = {
        "conn_type": "postgres",
        "host": "a.example.com",
        "port": 6543,
        "schema": "Shop",
        "login": "etl",
        "password": 'it\'s/"x"\\é',
        "extra": '{"ssl": true}',
    }
    for situation, conn_id, fields in [
        ("For the id `check_sales`", "check_sales", sales),
        ("For the id `check-north`", "check-north", sales | {"conn_type": "mysql", "schema": None}),
        (
            "For `check_sales` again, with other fields",
            "check_sales",
            {"conn_type": "http", "host": "b.example.com"},
        ),
    ]:
        with trying(situation):
            before, name = dict(os.environ), f"AIRFLOW_CONN_{conn_id.upper()}"
            register(conn_id, dict(fields))
            if name not in os.environ:
                made = ", ".join(f"`{new}`" for new in sorted(os.environ.keys() - before.keys()))
                if not made:
                    raise NotYet("you set no environment variable for that id. Assign to `os.environ[...]`.")
                raise NotYet(f"you set {made}, which is not the name that Airflow looks for.")
            if os.environ[name] == before.get(name):
                raise NotYet("the first registration stayed. The new fields should replace it.")
            try:
                read = Connection.get(conn_id)
            except AirflowNotFoundException:
                raise NotYet("the variable's name is right, but Airflow cannot parse its value.") from None
            _require_same(read, Connection(conn_id=conn_id, **fields), "Airflow read")


@exercise(
    hints=[
        "Follow the diagram from left to right for each case.",
        "Only a task reaches the metadata database, and the web form writes to that database.",
    ],
    done="Ask those two questions at work: which places hold the id, and is the code in a task?",
)
def who_answers(answers: Any) -> None:
    judge_quiz(
        answers,
        {
            "a task; the id is in the backend and the database": ("backend", "Which is asked first?"),
            "a task; a backend is set, but the id is only in the database": (
                "database",
                "A place that lacks the id passes the question on.",
            ),
            "a plain script; the id was added in the web form": (
                "nowhere",
                "Where does the form write, and can code outside a task see that?",
            ),
            "a cell; the id is in a variable and the database": (
                "variable",
                "Which of the two can a cell see?",
            ),
            "a cell; the id is in a malformed variable and the database": (
                "nowhere",
                "The variable counts as not there, and this is a cell, not a task.",
            ),
        },
    )


@exercise(
    hints=[
        "`add` fails when the id is there, and `delete` fails when it is not.",
        "Delete first, and ignore the `RuntimeError` from that one command. Then add.",
    ],
    done="In a shell script that is `airflow connections delete ID || true`, and then the `add`.",
)
def add_or_replace(set_up: Any) -> None:
    conn_id, first = "check_reports", "postgres://etl:first-iris@a.example.com/shop"
    steps = [
        ("On a database without the id", first),
        ("Run a second time", first),
        (
            "Run again with the password `second iris` and a query",
            "postgres://etl:second iris@a.example.com:6543/shop?sslmode=require&role=reader",
        ),
        ("Run again with a URI that has no password", "mysql://reader@b.example.com"),
    ]
    old_password = None
    try:
        for situation, uri in steps:
            wanted = Connection.from_uri(uri, conn_id=conn_id)
            with trying(situation):
                try:
                    set_up(_run_command, conn_id, uri)
                except _CommandFailed as failed:
                    raise NotYet(str(failed)) from None
                _require_stored(wanted, old_password)
            old_password = wanted.password
    finally:
        with create_session() as session:
            session.execute(delete(Row).where(Row.conn_id == conn_id))


def _require_stored(wanted: Connection, old_password: str | None) -> None:
    with create_session() as session:
        row = session.scalar(select(Row).where(Row.conn_id == wanted.conn_id))
        if row is None:
            raise NotYet("the database was left with no such connection.")
        if old_password and row.password == old_password != wanted.password:
            raise NotYet("the database kept the old password. Was the old connection deleted?")
        _require_same(row, wanted, "the database held")


class _CommandFailed(RuntimeError):
    """Says which command failed, and the last line that it printed."""


def _run_command(line: str) -> None:
    """The `airflow` that the answer is given."""
    if line.split()[:1] == ["airflow"]:
        stop_the_answer(
            NotYet("a command starts with the word `airflow`. Leave it out: the function adds it.")
        )
        raise KeyboardInterrupt  # Which `except Exception` lets through.
    with redirect_stderr(io.StringIO()) as errors:
        try:
            airflow(line)
        except LabError as error:
            reason = (errors.getvalue().strip() or str(error)).splitlines()[-1]
            command = " ".join(line.split()[:2])
            raise _CommandFailed(
                f"`airflow {command}` failed, and your function stopped there: {reason}"
            ) from None
