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
from helpers.common.errors import LabError
from helpers.exercises._support import judge_quiz
from helpers.lab.magic import airflow


@exercise(
    hints=[
        "Print the variable's name and its value, and compare them with the ones that worked above.",
        "Airflow looks for the id in capitals. And `str` of a dict is not JSON.",
    ],
    done="Capitals in the name, and JSON in the value. Either mistake alone gives the same message.",
)
def register_variable(register: Any) -> None:
    for situation, conn_id, host in [
        ("For the id `check_sales`", "check_sales", "a.example.com"),
        ("For the id `check-north`", "check-north", "a.example.com"),
        ("For `check_sales` again, with a new host", "check_sales", "b.example.com"),
    ]:
        # `extra` is text, so that `Connection(**fields)` is as good a route as `json.dumps`.
        fields = {"conn_type": "postgres", "host": host, "password": 'it\'s/"x"', "extra": '{"ssl": true}'}
        with trying(situation):
            before = set(os.environ)
            register(conn_id, dict(fields))
            if f"AIRFLOW_CONN_{conn_id.upper()}" not in os.environ:
                made = ", ".join(f"`{name}`" for name in sorted(os.environ.keys() - before))
                if not made:
                    raise NotYet("you set no environment variable. Assign to `os.environ[...]`.")
                raise NotYet(f"you set {made}, which is not the name that Airflow looks for.")
            try:
                read = Connection.get(conn_id)
            except AirflowNotFoundException:
                raise NotYet("the variable's name is right, but Airflow cannot parse its value.") from None
            if (read.password, read.extra_dejson) != (fields["password"], {"ssl": True}):
                raise NotYet("Airflow read other fields than the ones given. Write the whole dict as JSON.")
            if read.host != host:
                raise NotYet(f"Airflow read the host as `{read.host}`, not `{host}`.")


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
    conn_id = "check_reports"
    steps = [
        ("On a database without the id", "first-iris"),
        ("Run a second time", "first-iris"),
        ("Run again with a new password", "second-iris"),
        ("Run again with a URI that has no password", None),
    ]
    try:
        for situation, password in steps:
            with trying(situation):
                try:
                    login = f"etl:{password}" if password else "etl"
                    set_up(_command, conn_id, f"postgres://{login}@a.example.com/shop")
                except _Failed as failed:
                    raise NotYet(str(failed)) from None
                with create_session() as session:
                    row = session.scalar(select(Row).where(Row.conn_id == conn_id))
                    if row is None:
                        raise NotYet("the database was left with no such connection.")
                    if row.password != password:
                        cause = (
                            "A failed `add` or a plain `import` updates nothing."
                            if password
                            else "`import --overwrite` never clears one."
                        )
                        raise NotYet(f"the database kept the old password. {cause}")
    finally:
        with create_session() as session:
            session.execute(delete(Row).where(Row.conn_id == conn_id))


class _Failed(RuntimeError):
    """Says which command failed, and the last line that it printed."""


def _command(line: str) -> None:
    if line.split()[:1] == ["airflow"]:
        raise NotYet("a command starts with the word `airflow`. Leave it out: the function adds it.")
    with redirect_stderr(io.StringIO()) as errors:
        try:
            airflow(line)
        except LabError as error:
            reason = (errors.getvalue().strip() or str(error)).splitlines()[-1]
            command = " ".join(line.split()[:2])
            raise _Failed(f"`airflow {command}` failed, and your function stopped there: {reason}") from None
