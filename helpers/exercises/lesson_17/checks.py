"""Checks for lesson 17: finding out why a connection fails, and leaving Airflow 2."""

import os
from typing import Any

from airflow.providers.http.hooks.http import HttpHook
from airflow.sdk import DAG, Connection
from airflow.sdk.exceptions import AirflowNotFoundException

from helpers.checker import NotYet, exercise, trying
from helpers.exercises._support import Flights, brief, require_type
from helpers.runner import run_dag

STATES = [
    ("an unset variable", None, "missing"),
    ("a sound URI", "postgres://etl:iris@a.example.com/shop", "fine"),
    ("an empty variable", "", "missing"),
    ("sound JSON", '{"conn_type": "http", "host": "a.example.com"}', "fine"),
    ("a URI with a raw `/` in its password", "postgres://etl:ir/is@a.example.com", "malformed"),
    ("JSON with the key `user`", '{"conn_type": "http", "user": "etl"}', "malformed"),
    ("a URI whose path lands in `schema`", "http://a.example.com/v2", "fine"),
    ("a type whose provider is not installed", "snowflake://etl:iris@a.example.com", "fine"),
]


def _likely_cause(state: str, expected: str) -> str:
    match state, expected:
        case "missing", "fine":
            return "Is the id in capitals in the name?"
        case "fine" | "malformed", "missing":
            return "Look for the variable first. Airflow treats an empty variable as an unset one."
        case "malformed", "fine":
            return "Airflow parses this text, and nothing more is asked. Did you catch some other error?"
        case "fine", "malformed":
            return "Let Airflow parse it, whether it is a URI or JSON."
    return ""


@exercise(
    hints=[
        "Airflow says the same for a missing variable and a malformed one. `os.environ` can tell them apart.",
        "Look for the variable first. If it has a value and `Connection.get` still raises, it is malformed.",
    ],
    done='A variable that is set and "isn\'t defined" is malformed. You found that without printing its value.',
)
def variable_state(state_of: Any) -> None:
    for situation, text, expected in STATES:
        if text is not None:
            os.environ["AIRFLOW_CONN_CHECK_STATE"] = text
        with trying(f"For {situation}"):
            state = state_of("check_state")
            require_type(state, str, "one of the three words")
            if state != expected:
                nudge = _likely_cause(state, expected)
                raise NotYet(f"you returned `{brief(state)}`, not `{expected!r}`. {nudge}".strip())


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
    for conn_id, judge in {"orders": _orders, "tracking": _tracking, "exports": _exports}.items():
        name = f"AIRFLOW_CONN_{conn_id.upper()}"
        with trying(f"For `{conn_id}`"):
            if name not in variables:
                raise NotYet("no variable has the name that Airflow looks for. Count the underscores.")
            require_type(variables[name], str, "text")
            os.environ[name] = variables[name]
            try:
                connection = Connection.get(conn_id)
            except AirflowNotFoundException:
                raise NotYet("Airflow cannot parse the value. `explain` will say why.") from None
            judge(connection)


def _require_fields(connection: Connection, **meant: str) -> None:
    for field, value in meant.items():
        if (read := getattr(connection, field)) != value:
            raise NotYet(f"Airflow read `{field}` as `{brief(read)}`, not `{value!r}`.")


def _orders(connection: Connection) -> None:
    _require_fields(
        connection,
        conn_type="postgres",
        host="db.example.com",
        login="etl",
        password="2013/blizzard",
        schema="shop",
    )
    if connection.port not in (None, 5432):
        raise NotYet(f"Airflow read `port` as `{connection.port}`. The ticket names none, so leave it out.")


def _tracking(connection: Connection) -> None:
    url = HttpHook(http_conn_id=connection.conn_id).url_from_endpoint("parcels")
    if url != "https://api.example.com/v2/parcels":
        raise NotYet(
            f"HttpHook would call `{url}` for the endpoint `parcels`. Put the whole base URL in `host`."
        )
    _require_fields(connection, conn_type="http")


def _exports(connection: Connection) -> None:
    _require_fields(connection, conn_type="aws")
    if connection.login or connection.password:
        raise NotYet("the connection has keys. To use the machine's own, leave out the login and password.")
    if connection.extra_dejson.get("region_name") != "eu-west-1":
        raise NotYet("the AWS hooks would not find the region. They read it from the extra `region_name`.")


@exercise(
    hints=[
        "Four things are gone: `SqliteOperator`, `days_ago`, `schedule_interval` and `next_ds`.",
        "Use `SQLExecuteQueryOperator` with `conn_id`, `schedule`, and a fixed start on 1 February 2013.",
        "Before the day after `ds` is the same as up to and including `ds`.",
    ],
    done="It loads, it runs, and it gives a known answer. A migration needs all three.",
)
def weekly_flights(build: Any) -> None:
    flights = Flights(also_as="flights")
    dag = build()
    require_type(dag, DAG, "a DAG")
    if getattr(dag.timetable, "expression", None) not in ("@daily", "0 0 * * *"):
        raise NotYet('The DAG is no longer `@daily`. `schedule_interval` is now `schedule="@daily"`.')
    if "count" not in dag.task_ids:
        raise NotYet("Keep the task id `count`.")
    if dag.start_date and f"{dag.start_date:%F}" > "2013-02-01":
        raise NotYet(
            "The DAG starts after 1 February 2013, so earlier runs have no tasks. Give it a fixed date."
        )
    for first, last in (("2013-02-04", "2013-02-10"), ("2013-02-07", "2013-02-13")):
        expected = flights.value(
            "SELECT COUNT(*) FROM flights WHERE flight_date BETWEEN ? AND ?", first, last
        )
        on_the_day = flights.value("SELECT COUNT(*) FROM flights WHERE flight_date = ?", last)
        with trying(f"For {last}"):
            run = run_dag(build(), logical_date=last, expect_failure=True)
            if run.state != "success":
                raise NotYet(f"the task failed with `{next(iter(run.errors.values()), 'no message')}`.")
            count = run.xcom.get("count")
            while isinstance(count, list | tuple) and len(count) == 1:
                count = count[0]
            if count == expected - on_the_day:
                raise NotYet(
                    "the run's own day was left out. The range must include `ds`, "
                    "and with `@daily`, `data_interval_end` is no later than `ds`."
                )
            if count != expected:
                raise NotYet(
                    f"the task counted `{brief(count)}`, but {first} to {last} has {expected} flights."
                )
