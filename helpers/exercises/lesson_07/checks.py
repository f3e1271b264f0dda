"""Checks for lesson 07: each answer is a DAG, which is run on days and data that the lesson did not show."""

from math import isclose
from typing import Any

from airflow.sdk import DAG

from helpers.checker import NotAttempted, NotYet, exercise, is_blank, trying
from helpers.checker.kit.flights import Flights
from helpers.checker.kit.lookups import watching_lookups
from helpers.checker.kit.runs import successful_run
from helpers.checker.kit.values import brief, require_number, require_type
from helpers.exercises.lesson_07.made_up_days import ARRIVED, DIVERTED, NEVER_LEFT, add_flights, clear_day

BRANCHES = ("raise_alarm", "all_is_well", "missing_data")
ROUNDING = 0.00051  # A share may be rounded to three places.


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
    days = {
        "2013-02-03": ("LGA", "EWR", "JFK"),
        "2013-02-06": ("EWR", "JFK", "LGA"),
        "2013-02-12": ("JFK", "LGA", "EWR"),
    }
    for day, (worst, busiest, smallest) in days.items():
        # The busiest airport has most flights that never arrived, and the smallest loses the largest share.
        clear_day(flights, day)
        add_flights(flights, day, 3, NEVER_LEFT, smallest)
        add_flights(flights, day, 11, NEVER_LEFT, busiest)
        add_flights(flights, day, 6, NEVER_LEFT, worst)
        add_flights(flights, day, 6, NEVER_LEFT, worst, late=True)
        add_flights(flights, day, 20, ARRIVED, worst)
        add_flights(flights, day, 50, DIVERTED, busiest)
        with trying(f"For {day}, in data where 12 flights never left {worst}, 11 {busiest} and 3 {smallest}"):
            returned = successful_run(dag, day).xcom.get("worst_airport")
            if isinstance(returned, tuple | list):
                raise NotYet(f"the task returned `{brief(returned)}`. Return only the airport's code.")
            require_type(returned, str, "an airport's code")
            if returned != worst:
                raise NotYet(
                    f"the task returned `{brief(returned)}`, not `{worst!r}`. Does it query when it runs, count "
                    "only that `flight_date`'s flights with no `dep_time`, and take the largest count?"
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
    days = [  # With the numbers of flights that left and that never left.
        ("2013-02-05", "a day whose flights were never loaded", 0, 0, "missing_data"),
        ("2013-02-04", "a day when every flight left", 900, 0, "all_is_well"),
        ("2013-02-06", "a day whose only flight never left", 0, 1, "all_is_well"),
        ("2013-02-20", "a day when 101 of 2,000 flights never left", 1899, 101, "raise_alarm"),
        ("2013-02-09", "a day when 100 of 300 flights never left", 200, 100, "all_is_well"),
    ]
    for day, kind, left, never_left, wanted in days:
        clear_day(flights, day)
        add_flights(flights, day, left, DIVERTED)
        add_flights(flights, day, never_left, NEVER_LEFT)
        with trying(f"In the check's data, on {day}, {kind}"):
            states = successful_run(dag, day).states
            taken = [name for name in BRANCHES if states.get(name) == "success"]
            if taken != [wanted]:
                went = " and ".join(f"`{name}`" for name in taken) or "no task"
                raise NotYet(f"the run went to {went}, not to `{wanted}`.")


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
    flights = Flights(also_as="flights")
    with watching_lookups() as lookups:
        dag = build()
    if lookups:
        raise NotYet("Building the DAG looked up a connection, though no task had started.")
    _task(dag, "share")
    total_at_load = flights.value("SELECT COUNT(*) FROM flights")
    flights.query("DELETE FROM flights")
    add_flights(flights, "2013-02-08", 70, ARRIVED)
    add_flights(flights, "2013-02-13", 30, NEVER_LEFT)
    total = 100
    for day, scheduled in {"2013-02-11": 60, "2013-02-03": 240, "2013-02-05": 0}.items():
        add_flights(flights, day, scheduled // 3, NEVER_LEFT, "EWR", late=True)
        add_flights(flights, day, scheduled - scheduled // 3, ARRIVED)
        total += scheduled
        with trying(
            f"For {day}, once the table had changed to hold {scheduled} flights that day and {total} in all"
        ):
            share: Any = successful_run(dag, day).xcom.get("share")
            require_number(share)
            if not isclose(share, scheduled / total, abs_tol=ROUNDING):
                nudge = _nudge(share, scheduled, total, total_at_load)
                raise NotYet(f"the task returned {share:.3f}, not {scheduled / total:.3f}.{nudge}")


def _nudge(share: float, scheduled: int, total: int, total_at_load: int) -> str:
    if isclose(share, scheduled / total_at_load, abs_tol=ROUNDING):
        return f" That is a share of the {total_at_load} flights there were before. Count the total when the task runs."
    if isclose(share, 100 * scheduled / total, abs_tol=0.5):
        return " That is a percentage, and a fraction is at most 1."
    if share == 0:
        return " Does it count the right day? Or does it round down, as `//` does, and SQL's `/` on whole numbers?"
    return ""
