"""Checks for lesson 00: a first query, and the five words."""

from typing import Any

from airflow.sdk.exceptions import AirflowNotFoundException

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.flights import Flights
from helpers.checker.kit.quizzes import judge_quiz
from helpers.checker.kit.values import require_number


@exercise(
    hints=[
        "The lesson's first query counted the rows of `flights`. Only the table's name differs.",
        "`get_first` returns a row, which is a tuple even when it has one value. `[0]` takes the value out.",
    ],
    done="`get_first` returns a row, and `[0]` takes its first value.",
)
def count_planes(planes: Any) -> None:
    flights = Flights()
    require_number(planes)
    if planes == flights.value("SELECT COUNT(*) FROM flights"):
        raise NotYet(f"{planes} is the number of flights. Count the rows of the table `planes`.")
    if planes != flights.value("SELECT COUNT(*) FROM planes"):
        raise NotYet(f"The table `planes` does not have {planes} rows. Ask the database with `COUNT(*)`.")


@exercise(
    hints=[
        "Each of the five words is used once. Write it in quotes.",
        "Two are kinds of task, one is stored data, one is a class that you call, and one is installed.",
    ],
    done="Those five words name almost everything in this course.",
)
def five_words(needs: Any) -> None:
    judge_quiz(
        needs,
        {
            "the database password has changed": (
                "connection",
                "No code should change. What stores the login?",
            ),
            "the day's file is sometimes late": ("sensor", "Which kind of task waits?"),
            "importing the Snowflake hook fails": (
                "provider",
                "Something is not installed. What ships a hook?",
            ),
            "a Python task must read rows, with no driver code": (
                "hook",
                "What did you call to run a query?",
            ),
            "one SQL statement should run daily, with no Python": ("operator", "Which is a ready-made task?"),
        },
    )


@exercise(
    hints=[
        "Make a new `SqliteHook` inside the function, from `conn_id`.",
        "In SQL, a missing value is found with `IS NULL`.",
        "Return `[0]` of what `get_first` gives for `SELECT COUNT(*) FROM flights WHERE ...`.",
    ],
    done="The function knows no path, so it works on any database that has a connection.",
)
def never_left(answer: Any) -> None:
    for situation, change in [
        ("On a database with fewer flights", "DELETE FROM flights WHERE rowid % 3 = 0"),
        ("On a database in which every flight left", "DELETE FROM flights WHERE dep_time IS NULL"),
        (
            "On a database in which some flights left with no delay recorded",
            "UPDATE flights SET dep_delay = NULL WHERE rowid % 50 = 0",
        ),
    ]:
        flights = Flights()
        flights.query(change)
        scheduled, left = flights.query("SELECT COUNT(*), COUNT(dep_time) FROM flights")[0]
        with trying(situation):
            try:
                counted = answer(flights.conn_id)
            except AirflowNotFoundException as error:
                raise NotYet(
                    f"your hook looked for another connection. {error}. Pass the id as `sqlite_conn_id=conn_id`."
                ) from None
            require_number(counted)
            if counted != scheduled - left:
                remarks = {scheduled: "That is every flight.", left: "Those are the flights that did leave."}
                remark = remarks.get(counted, "Does your query count every row where `dep_time IS NULL`?")
                raise NotYet(f"you counted {counted}, and the answer is {scheduled - left}. {remark}")
