"""Checks for lesson 17: finding out why a connection fails, and leaving Airflow 2."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from airflow.sdk import DAG

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.values import as_airflow_reads, brief, require_type
from helpers.exercises.lesson_17.tickets import TICKETS
from helpers.exercises.lesson_17.weeks import flights_around_february, require_the_weeks_count
from helpers.sandbox.isolation import environment_kept

SOUND_URI = "postgres://etl:iris@a.example.com/shop"
STATES = [
    ("a sound URI", SOUND_URI, "fine"),
    ("an empty variable", "", "missing"),
    ("sound JSON", '{"conn_type": "http", "host": "a.example.com"}', "fine"),
    (
        "JSON that holds a URL and a `#`",
        '{"conn_type": "http", "host": "https://a.example.com/#top"}',
        "fine",
    ),
    ("a URI with a raw `/` in its password", "postgres://etl:ir/is@a.example.com", "malformed"),
    ("JSON with the key `user`", '{"conn_type": "http", "user": "etl"}', "malformed"),
    ("JSON with a comma too many", '{"conn_type": "http",}', "malformed"),
    ("JSON whose port is a word", '{"conn_type": "http", "port": "web"}', "malformed"),
    ("a URI with `://` three times", "http://https://a.example.com/?next=https://b.example.com", "malformed"),
    ("a URI whose path lands in `schema`", "http://a.example.com/v2", "fine"),
    ("a URI whose password is cut short by a raw `#`", "postgres://etl:2013#iris@a.example.com", "fine"),
    ("a URI with braces in its password", "postgres://etl:${SECRET}@a.example.com", "fine"),
    ("a type whose provider is not installed", "snowflake://etl:iris@a.example.com", "fine"),
    ("a bare host name", "a.example.com", "fine"),
    ("JSON with no `conn_type`", '{"host": "a.example.com"}', "fine"),
]
NUDGES = {  # By what was returned and what was expected.
    (
        "missing",
        "fine",
    ): "Is the variable's name `AIRFLOW_CONN_` and the id in capitals, with no other change?",
    (
        "malformed",
        "fine",
    ): "Airflow parses this text, and nothing more is asked. Did you catch some other error?",
    ("fine", "malformed"): "Airflow cannot parse this text. Does your code parse it as Airflow would?",
}


@exercise(
    hints=[
        "Airflow says the same for a missing variable and a malformed one. `os.environ` can tell them apart.",
        "Look for the variable first. If it has a value and `Connection.get` still raises, it is malformed.",
    ],
    done='A variable that is set and "isn\'t defined" is malformed. You can tell without printing its value.',
)
def variable_state(state_of: Any) -> None:
    def require(situation: str, conn_id: str, variables: dict[str, str], expected: str) -> None:
        with trying(f"For {situation}"), environment_kept(**variables):
            with _without_the_doctor():
                state = state_of(conn_id)
            require_type(state, str, "one of the three words")
            if state != expected:
                nudge = NUDGES.get((state, expected), "")
                raise NotYet(f"you returned `{brief(state)}`, not `{expected!r}`. {nudge}".strip())

    require("an unset variable", "check_state", {}, "missing")
    for situation, text, expected in STATES:
        require(situation, "check_state", {"AIRFLOW_CONN_CHECK_STATE": text}, expected)
    require("the id `check-Eu.1`", "check-Eu.1", {"AIRFLOW_CONN_CHECK-EU.1": SOUND_URI}, "fine")
    for name in ("AIRFLOW_CONN_check_state", "AIRFLOW_CONN_CHECK_STATE_2"):
        require(f"the id `check_state`, with only `{name}` set", "check_state", {name: SOUND_URI}, "missing")


@contextmanager
def _without_the_doctor() -> Iterator[None]:
    """Refuse a block that calls into the doctor, under whatever name it was imported."""
    modules: set[str] = set()

    def note_module(frame: FrameType, event: str, argument: object) -> None:
        modules.add(frame.f_globals.get("__name__", ""))

    earlier = sys.getprofile()
    sys.setprofile(note_module)
    try:
        yield
    finally:
        sys.setprofile(earlier)
    if any(module.startswith("helpers.doctor") for module in modules):
        raise NotYet("your code asked the course's doctor. Use Airflow alone.")


@exercise(
    hints=[
        "Put the questions to each one: is the name right, does it parse, and does it read as meant?",
        "Pass each value to `explain`. One ticket has a second fault, in its name, which `explain` never sees.",
        "Encode the `/` as `%2F`. Give the API as JSON of type `http`. The AWS extra is `region_name`.",
    ],
    done='Only one of the three said "isn\'t defined". The other faults loaded without a word.',
)
def three_tickets(variables: Any) -> None:
    require_type(variables, dict, "a dict of variables")
    for conn_id, judge in TICKETS.items():
        name = f"AIRFLOW_CONN_{conn_id.upper()}"
        with trying(f"For `{conn_id}`"):
            if name not in variables:
                raise NotYet(
                    "no variable has the name that Airflow looks for. Look at underscores and capitals."
                )
            if not isinstance(variables[name], str):
                raise NotYet(
                    f"the value is of the type `{type(variables[name]).__name__}`, but a variable holds text."
                )
            judge(as_airflow_reads(variables[name]))


@exercise(
    hints=[
        "Four things are gone: `SqliteOperator`, `days_ago`, `schedule_interval` and `next_ds`.",
        "Use `SQLExecuteQueryOperator` with `conn_id`, `schedule`, and a fixed start on 1 February 2013.",
        "Before the day after `ds` is the same as up to and including `ds`.",
    ],
    done="It loads, it runs, and it gives a known answer. A migration needs all three.",
)
def weekly_flights(build: Any) -> None:
    flights = flights_around_february()
    dag = build()
    require_type(dag, DAG, "a DAG")
    if getattr(dag.timetable, "expression", None) not in ("@daily", "0 0 * * *"):
        raise NotYet('The DAG is no longer `@daily`. `schedule_interval` is now `schedule="@daily"`.')
    if "count" not in dag.task_ids:
        raise NotYet("Keep the task id `count`.")
    for day in ("2013-02-01", "2013-02-10", "2013-02-28"):
        with trying(f"For {day}, in data that runs from January to March"):
            require_the_weeks_count(dag, day, flights)
