"""Checks for lesson 10."""

import json
import os
from collections.abc import Iterator
from typing import Any

from airflow.providers.amazon.aws.hooks.s3 import S3Hook

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.lake import Lake, listings_in_short_pages, quick_aws_hooks
from helpers.checker.kit.refusals import require_refusal
from helpers.checker.kit.values import brief, require_type
from helpers.checker.kit.warehouse import Warehouse
from helpers.exercises.lesson_10.secrets_backend import in_a_secrets_backend
from helpers.lab import register

DELIVERED = ["2013-02-01", "2013-02-03", "2013-02-06", "2013-03-05", "2014-01-31"]
LOOK_ALIKES = {
    "2013-02-04": "flights/2013-02-04.csv.part",
    "2013-02-02": "old/flights/2013-02-02.csv",
    "2013-02-09": "flights/copies/2013-02-09.csv",
    "2013-02-12": "flights/2013-02-12 (copy).csv",
    "2013-02-10": "flights/2013-02-10",
    "2013-02-11": "flights/2013-02-11.old.csv",
    "2013-02-13": "weather/2013-02-13.csv",
    "2013-02-14": "flights/2013-02-14.CSV",
}


@exercise(
    hints=[
        "One call to `list_keys` tells you everything that has arrived.",
        "Go from each day to the exact key that it should have, rather than from keys to days.",
        'Keep each day for which `f"flights/{day}.csv"` is not among the keys.',
    ],
    done="As the days grow many, prefer one listing: `check_for_key` costs a request for each.",
)
@quick_aws_hooks()
def missing_days(answer: Any) -> None:
    lake = Lake()
    with trying("With an empty bucket"):
        _require_missing(answer, ["2013-02-07"], ["2013-02-07"])
    lake.put(*(f"flights/{day}.csv" for day in DELIVERED), *LOOK_ALIKES.values(), text="flight\n1117\n")
    days = ["2013-02-05", *DELIVERED[:2], *LOOK_ALIKES, *DELIVERED[2:]]
    missing = ["2013-02-05", *LOOK_ALIKES]
    with trying(f"Asked about {len(days)} days, in no order"):
        _require_missing(answer, days, missing)
    with trying("When no day is missing"):
        _require_missing(answer, DELIVERED[:2], [])
    with trying("Asked about no days"):
        _require_missing(answer, [], [])
    with listings_in_short_pages():
        _require_missing(answer, ["2013-02-05", *DELIVERED[-2:]], ["2013-02-05"])


def _require_missing(answer: Any, days: list[str], missing: list[str]) -> None:
    returned = answer(Lake.conn_id, list(days))
    if returned is None and not missing:
        raise NotYet("the result was `None`, not an empty list.")
    require_type(returned, (list, tuple, Iterator), "a list of days")
    result = list(returned)
    for day in result:
        if not isinstance(day, str) or day not in days:
            raise NotYet(f"your result has `{brief(day)}`, which is not one of `days`.")
        if day not in missing:
            raise NotYet(f"your result has {day}, though `flights/{day}.csv` is there.")
    for day in missing:
        if day not in result:
            nearest = f", only `{LOOK_ALIKES[day]}`" if day in LOOK_ALIKES else ""
            raise NotYet(f"your result lacks {day}, though there is no `flights/{day}.csv`{nearest}.")
    if len(result) > len(missing):
        raise NotYet(f"your result has a day more than once: `{brief(result)}`.")
    if result != missing:
        raise NotYet(f"you returned `{brief(result)}`, not `{brief(missing)}`. Keep the order of `days`.")


@exercise(
    hints=[
        "No object is named `parquet`, and deleting a key that does not exist is no error.",
        "List the keys first, then delete those.",
        'The prefix `parquet` also matches `parquet_archive/`. Use `f"{folder}/"`.',
    ],
    done="A folder is a prefix that ends in a slash. Without the slash, a clean-up takes the neighbours too.",
)
@quick_aws_hooks()
def empty_folder(answer: Any) -> None:
    lake = Lake("check-exports")
    lake.put("tmp_archive/c.csv", "tmp.txt", "tmp", "TMP/e.csv", "reports/tmp/d.csv", "reports/v1-0/f.csv")
    _require_emptied(answer, lake, "tmp", ["a.csv", "2013/02/b.csv", "day 1+2.parquet", "_SUCCESS"])
    _require_emptied(answer, lake, "reports/v1.0", ["a.csv"])
    with trying("On a second run, with nothing left to delete"):
        _require_emptied(answer, lake, "tmp", [])
    with listings_in_short_pages():
        _require_emptied(answer, lake, "parquet", [f"{number}.parquet" for number in range(7)])


def _require_emptied(answer: Any, lake: Lake, folder: str, names: list[str]) -> None:
    outside, inside = lake.contents(), [f"{folder}/{name}" for name in names]
    lake.put(*inside)
    with trying(f"for the folder `{folder}` of the bucket `{lake.bucket}`"):
        answer(lake.conn_id, lake.bucket, folder)
        left = lake.contents()
        kept = [key for key in left if key not in outside]
        if kept and set(kept) == set(inside):
            raise NotYet(
                f"`{inside[0]}` is still there: nothing in the folder was deleted. "
                "Does `delete_objects` get exact keys?"
            )
        if lost := [key for key in outside if key not in left]:
            raise NotYet(
                f"`{lost[-1]}` was deleted. Only keys that start with `{folder}/` are in the folder."
            )
        if kept:
            raise NotYet(f"`{kept[0]}` is still there. Does your listing find every key, at any depth?")


@exercise(
    hints=[
        "Making a hook looks nothing up. Do the lookup yourself, first.",
        "Every hook class has `get_connection`, and that raises for an id that it cannot find.",
        "Call `S3Hook.get_connection(conn_id)`, ignore its result, and return the hook.",
    ],
    done="Call it inside the task. Outside one, the lookup would run on every load of the DAG file.",
)
def strict_s3_hook(answer: Any) -> None:
    with_keys = {"conn_type": "aws", "login": "example-key", "password": "example-secret"}
    with trying("For a connection with keys"):
        _require_hook(answer, register("check_keys", with_keys))
    with trying("For a connection without keys"):
        _require_hook(
            answer, register("check_role", {"conn_type": "aws", "extra": {"region_name": "eu-west-1"}})
        )
    with trying("For a connection with nothing but its type"):
        _require_hook(answer, register("check_bare", {"conn_type": "aws"}))
    with (
        trying("For a connection that lives in a secrets backend"),
        in_a_secrets_backend("check_filed", with_keys),
    ):
        _require_hook(answer, "check_filed")
    no_error = "your function returned, and raised no error. A hook with this id would use the ambient keys."
    with trying("For an id that is not defined"):
        require_refusal(answer, "check_lkae", otherwise=no_error)
    with trying("For a variable that holds broken JSON, which Airflow takes for no connection"):
        os.environ["AIRFLOW_CONN_CHECK_BROKEN"] = '{"conn_type": "aws",}'
        require_refusal(answer, "check_broken", otherwise=no_error)


def _require_hook(answer: Any, conn_id: str) -> None:
    hook = answer(conn_id)
    require_type(hook, S3Hook, "an `S3Hook`")
    if hook.aws_conn_id != conn_id:
        raise NotYet(f"the hook uses `{hook.aws_conn_id}`, not `{conn_id}`. Pass the id as `aws_conn_id`.")


@exercise(
    hints=[
        "Use two hooks: `get_first` on one, `load_string` on the other, and `json.dumps` between them.",
        "`COUNT(*)` counts rows, and `COUNT(dep_time)` counts those that have a departure time.",
        "Bind the day with `%s`, and write with `replace=True`.",
    ],
    done="The key comes from the day and the write replaces, so any run can be repeated.",
)
@quick_aws_hooks()
def publish_day_summary(answer: Any) -> None:
    lake = Lake()
    warehouse = Warehouse(
        "CREATE TABLE flights (flight_date date, carrier text, flight int, origin text, dep_time int)"
    )
    warehouse.insert(
        "flights",
        [
            ("2013-02-08", "UA", 7, "EWR", 700),
            ("2013-02-09", "UA", 1, "EWR", 600),
            ("2013-02-09", "AA", 1, "JFK", 0),
            ("2013-02-09", "UA", 2, "EWR", None),
            ("2013-02-09", "UA", 2, "LGA", None),
            ("2013-02-09", "B6", 3, "JFK", None),
            ("2013-02-10", "UA", 8, "EWR", None),
        ],
    )

    def require(day: str, flights: int, cancelled: int) -> None:
        gaps = f"where `dep_time` is NULL in {cancelled} of the day's {flights} rows"
        with trying(f"for {day}, {gaps if flights else 'which has no rows'}"):
            answer(warehouse.conn_id, lake.conn_id, day)
            _require_summary(lake, day, {"flights": flights, "cancelled": cancelled})

    require("2013-02-09", 5, 3)
    with trying("On a second run, after a correction to the table"):
        warehouse.query("UPDATE flights SET dep_time = 900 WHERE flight = 3")
        require("2013-02-09", 5, 2)
    require("2013-02-08", 1, 0)
    require("2013-02-11", 0, 0)
    with trying("On a second run, after the day's rows were deleted"):
        warehouse.query("DELETE FROM flights WHERE flight_date = '2013-02-09'")
        require("2013-02-09", 0, 0)
    with trying("After runs for other days"):
        _require_summary(lake, "2013-02-08", {"flights": 1, "cancelled": 0})


def _require_summary(lake: Lake, day: str, expected: dict[str, int]) -> None:
    key = f"summaries/{day}.json"
    if key not in (keys := lake.contents()):
        raise NotYet(f"there is no `{key}` in `{lake.bucket}`. It holds `{brief(keys)}`.")
    body = lake.hook.get_conn().get_object(Bucket=lake.bucket, Key=key)["Body"].read()
    try:
        found = json.loads(body)
    except ValueError:
        text = body.decode(errors="replace")
        raise NotYet(f"the object holds `{brief(text)}`, which is not JSON. Use `json.dumps`.") from None
    if found == expected:
        return
    feedback = f"the summary was `{brief(found)}`, not `{expected}`."
    if not isinstance(found, dict) or found.keys() != expected.keys():
        feedback += " Write one JSON object, with just those two keys."
    elif any(isinstance(count, str) for count in found.values()):
        feedback += " The counts must be numbers, not text."
    elif None in found.values():
        feedback += " Did a NULL get through? `SUM` of no rows is NULL, where `COUNT` is 0."
    raise NotYet(feedback)
