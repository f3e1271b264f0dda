"""Checks for lesson 10."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.postgres.hooks.postgres import PostgresHook

from helpers.checker import NotYet, exercise, trying
from helpers.exercises._lake import Lake
from helpers.exercises._slips import error_from, given
from helpers.exercises._support import brief, require_type
from helpers.internals.kernel import forget_backends
from helpers.lab import current_lab, register
from helpers.sandbox.isolation import environment_kept
from helpers.services.s3 import BUCKET

LOOK_ALIKES = {
    "2013-02-04": "flights/2013-02-04.csv.part",
    "2013-02-02": "old/flights/2013-02-02.csv",
    "2013-02-09": "flights/copies/2013-02-09.csv",
}


@exercise(
    hints=[
        "One call to `list_keys` tells you everything that has arrived.",
        "Go from each day to the exact key that it should have, rather than from keys to days.",
        'Keep each day for which `f"flights/{day}.csv"` is not among the keys.',
    ],
    done="One listing answers for many days, where `check_for_key` costs a request for each.",
)
def missing_days(answer: Any) -> None:
    lake = Lake()
    lake.put(
        "flights/2013-02-01.csv", "flights/2013-02-03.csv", "flights/2013-02-06.csv", *LOOK_ALIKES.values()
    )
    days = ["2013-02-05", "2013-02-01", "2013-02-04", "2013-02-03", "2013-02-02", "2013-02-09"]
    expected = ["2013-02-05", "2013-02-04", "2013-02-02", "2013-02-09"]
    situation = "With files for 1, 3 and 6 February, and asked about the 5th, 1st, 4th, 3rd, 2nd and 9th"
    with trying(situation), given(lake.conn_id):
        result = answer(lake.conn_id, list(days))
        require_type(result, (list, tuple), "a list of days")
        for day, key in LOOK_ALIKES.items():
            if day not in result and expected[0] in result:
                raise NotYet(f"you took `{key}` for the file of {day}. Compare whole keys.")
        if list(result) != expected:
            cause = " Keep the order of `days`." if sorted(map(str, result)) == sorted(expected) else ""
            raise NotYet(f"you returned `{brief(result)}`, not `{expected}`.{cause}")


@exercise(
    hints=[
        "No object is named `parquet`, and deleting a key that does not exist is no error.",
        "List the keys first, then delete those.",
        'The prefix `parquet` also matches `parquet_archive/`. Use `f"{folder}/"`.',
    ],
    done="A folder is a prefix that ends in a slash. Without the slash, a clean-up takes the neighbours too.",
)
def empty_folder(answer: Any) -> None:
    lake = Lake("check-exports")
    inside = ["tmp/a.csv", "tmp/2013/02/b.csv"]
    outside = ["tmp_archive/c.csv", "tmp.txt", "reports/tmp/d.csv"]
    lake.put(*inside, *outside)
    with trying("For the folder `tmp` of the bucket `check-exports`"), given(lake.conn_id):
        answer(lake.conn_id, lake.bucket, "tmp")
        left = lake.contents()
        if lost := [key for key in outside if key not in left]:
            raise NotYet(f"`{lost[0]}` was deleted too. Only keys that start with `tmp/` are in the folder.")
        if inside[0] in left:
            raise NotYet(f"`{inside[0]}` is still there. `delete_objects` takes exact keys, not a prefix.")
        if inside[1] in left:
            raise NotYet(f"`{inside[1]}` is still there. A `delimiter` hides the keys that lie deeper.")
    with trying("For a folder that is already empty"):
        answer(lake.conn_id, lake.bucket, "tmp")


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
        _require_hook(answer, register("check_role", {"conn_type": "aws"}))
    with trying("For a connection that lives in a secrets backend"), _in_a_backend("check_filed", with_keys):
        _require_hook(answer, "check_filed")
    with trying("For an id that is not defined"):
        _require_error(answer, "check_lkae", "The hook would go on to use the ambient keys.")
    with trying("For a variable that holds broken JSON"):
        os.environ["AIRFLOW_CONN_CHECK_BROKEN"] = '{"conn_type": "aws",}'
        _require_error(answer, "check_broken", "The hook cannot read it, and would use the ambient keys.")


@contextmanager
def _in_a_backend(conn_id: str, connection: dict[str, str]) -> Iterator[None]:
    path = current_lab().home / "check_connections.json"
    path.write_text(json.dumps({conn_id: connection}))
    backend = {
        "AIRFLOW__SECRETS__BACKEND": "airflow.secrets.local_filesystem.LocalFilesystemBackend",
        "AIRFLOW__SECRETS__BACKEND_KWARGS": json.dumps({"connections_file_path": str(path)}),
    }
    try:
        with environment_kept(**backend):
            forget_backends()
            yield
    finally:
        forget_backends()


def _require_hook(answer: Any, conn_id: str) -> None:
    hook = answer(conn_id)
    require_type(hook, S3Hook, "an `S3Hook`")
    if hook.aws_conn_id != conn_id:
        raise NotYet(f"the hook uses `{hook.aws_conn_id}`, not `{conn_id}`. Pass the id as `aws_conn_id`.")


def _require_error(answer: Any, conn_id: str, why: str) -> None:
    if error_from(answer, conn_id) is None:
        raise NotYet(f"no error was raised. {why}")


@exercise(
    hints=[
        "Use two hooks: `get_first` on one, `load_string` on the other, and `json.dumps` between them.",
        "`COUNT(*)` counts rows, and `COUNT(dep_time)` counts those that have a departure time.",
        "Bind the day with `%s`, and write with `replace=True`.",
    ],
    done="The key comes from the day and the write replaces, so any run can be repeated.",
)
def publish_day_summary(answer: Any) -> None:
    lake = Lake()
    current_lab().postgres("check_warehouse")
    warehouse = PostgresHook(postgres_conn_id="check_warehouse")
    warehouse.run(
        "CREATE TABLE flights (flight_date date, carrier text, flight int, origin text, dep_time int)"
    )
    departures = [("2013-02-09", 600), ("2013-02-09", None), ("2013-02-09", None), ("2013-02-10", None)]
    rows = [(day, "UA", number, "EWR", time) for number, (day, time) in enumerate(departures)]
    warehouse.insert_rows("flights", rows)

    def require(day: str, flights: int, cancelled: int, cause: str) -> None:
        answer("check_warehouse", lake.conn_id, day)
        found, expected = _summary(lake, day), {"flights": flights, "cancelled": cancelled}
        if found != expected:
            if not isinstance(found, dict) or found.keys() != expected.keys():
                cause = "Write one JSON object, with just those two keys."
            elif any(isinstance(count, str) for count in found.values()):
                cause = "The counts must be numbers, not text."
            raise NotYet(f"the summary was `{brief(found)}`, not `{expected}`. {cause}")

    with (
        trying("For 2013-02-09, with three flights of which one left"),
        given("check_warehouse", lake.conn_id),
    ):
        require("2013-02-09", 3, 2, "Count that day's rows, and those of them whose `dep_time` is NULL.")
    with trying("On a second run, after a correction to the table"):
        warehouse.run("UPDATE flights SET dep_time = 900 WHERE flight = 1")
        require("2013-02-09", 3, 1, "Replace the old summary instead of keeping it.")
    with trying("For a day with no rows"):
        require("2013-02-11", 0, 0, "`SUM` of no rows is NULL, where `COUNT` is 0.")


def _summary(lake: Lake, day: str) -> Any:
    key = f"summaries/{day}.json"
    if key not in lake.contents():
        raise NotYet(
            f"there is no `{key}` in the `{BUCKET}` that `lake_id` leads to. It holds `{lake.contents()}`."
        )
    text = lake.hook.read_key(key, BUCKET)
    try:
        return json.loads(text)
    except ValueError:
        raise NotYet(f"the object holds `{brief(text)}`, which is not JSON. Use `json.dumps`.") from None
