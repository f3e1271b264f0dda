"""Checks for lesson 07: each answer is a DAG, which is run on days and data that the lesson did not show."""

from math import isclose
from typing import Any
from unittest.mock import patch

from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.sdk import DAG

from helpers.checker import NotAttempted, NotYet, exercise, is_blank, trying
from helpers.exercises._support import Flights, require_number, require_type
from helpers.runner import run_dag


def _task(dag: Any, task_id: str) -> Any:
    if callable(dag):
        raise NotYet("That is the function that builds the DAG. Call it, with `()`, and pass the result.")
    require_type(dag, DAG, "a DAG")
    if task_id not in dag.task_dict:
        raise NotYet(f"The DAG has no task called `{task_id}`. Keep its name, and call it inside the DAG.")
    return dag.task_dict[task_id]


@exercise(
    hints=[
        "Give the task an argument `ds`, and pass `ds` to the query as a parameter.",
        "`GROUP BY origin ORDER BY COUNT(*) DESC` puts the worst airport in the first row.",
    ],
    done="The task depends only on its logical date, so any day can be run again at any time.",
)
def worst_airport(dag: Any) -> None:
    if is_blank(getattr(_task(dag, "worst_airport"), "python_callable", None)):
        raise NotAttempted
    flights = Flights(also_as="flights")
    for day, airport in {"2013-02-03": "LGA", "2013-02-12": "JFK", "2013-02-02": "EWR"}.items():
        flights.query(
            "UPDATE flights SET dep_time = NULL WHERE flight_date = ? AND origin = ? AND flight % 3 = 0",
            day,
            airport,
        )
        with trying(f"For {day}, in data where {airport} lost most flights"):
            returned = run_dag(dag, day).xcom["worst_airport"]
            if isinstance(returned, tuple | list):
                raise NotYet(f"the task returned the row `{returned}`. Return only the airport's code.")
            require_type(returned, str, "an airport's code")
            if returned != airport:
                raise NotYet(
                    f"the task returned `{returned}`. "
                    "Does it count only that day's flights with no `dep_time`, and take the largest count?"
                )


@exercise(
    hints=[
        "A count of zero has two meanings here. What other count would tell them apart?",
        'Also count all of the day\'s flights. If there are none, return `"missing_data"`.',
    ],
    done="An empty result is not the same as a good one. Lesson 08 turns that idea into checks that fail a task.",
)
def branch_on_missing_data(dag: Any) -> None:
    _task(dag, "choose")
    flights = Flights(also_as="flights")
    flights.query(
        "DELETE FROM flights WHERE flight_date = '2013-02-05' OR (flight_date = '2013-02-04' AND dep_time IS NULL)"
    )
    flights.query("UPDATE flights SET dep_time = NULL WHERE flight_date = '2013-02-06'")
    days = [
        ("2013-02-05", "a day whose flights were never loaded", "missing_data"),
        ("2013-02-04", "a day when every flight left", "all_is_well"),
        ("2013-02-06", "a day when no flight left", "raise_alarm"),
        ("2013-02-09", "a day when 393 flights never left", "raise_alarm"),
        ("2013-02-10", "a day when a few flights never left", "all_is_well"),
    ]
    for day, kind, wanted in days:
        with trying(f"On {kind}"):
            states = run_dag(dag, day).states
            taken = [
                name
                for name in ("raise_alarm", "all_is_well", "missing_data")
                if states.get(name) == "success"
            ]
            if taken != [wanted]:
                raise NotYet(f"the run went to `{', '.join(taken) or 'no task'}`, not to `{wanted}`.")


@exercise(
    hints=[
        "Which line runs a query as soon as `daily_share()` is called?",
        "Move it inside the task. Making a hook looks nothing up, but calling one does.",
    ],
    done="Loading this DAG now costs the database nothing, and works even when the database is down.",
)
def no_lookup_at_load(build: Any) -> None:
    if not callable(build):
        raise NotYet("Pass `daily_share` itself, without calling it. The check has to watch it being built.")
    flights, day = Flights(also_as="flights"), "2013-02-11"
    with patch.object(SqliteHook, "get_connection", wraps=SqliteHook.get_connection) as lookups:
        dag = build()
    if lookups.called:
        raise NotYet("Building the DAG looked up a connection, though no task had started.")
    _task(dag, "share")
    fraction = "SELECT AVG(flight_date = ?) FROM flights"
    stale = flights.value(fraction, day)
    flights.query("DELETE FROM flights WHERE flight_date < '2013-02-08'")
    expected = flights.value(fraction, day)
    with trying(f"For {day}, after some flights had been removed"):
        share = run_dag(dag, day).xcom["share"]
        require_number(share)
        if not isclose(share, expected, abs_tol=0.0005):
            cause = "Divide the day's flights by all flights, with `/`."
            if isclose(share, stale, abs_tol=0.0005):
                cause = "Count the total when the task runs."
            raise NotYet(f"the task returned {share:.3f}, not {expected:.3f}. {cause}")
