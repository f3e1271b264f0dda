"""Checks for lesson 06. The learner writes tests, so each is tried on right code and on code with a bug."""

import sys
from collections.abc import Callable
from functools import partial
from math import inf
from types import ModuleType
from typing import Any
from unittest.mock import patch

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException
from botocore.exceptions import ClientError

from helpers.checker import NotYet, exercise, trying

ALERTS = """
def count_alerts():
    from airflow.providers.postgres.hooks.postgres import PostgresHook

    return PostgresHook(postgres_conn_id="check_no_such_id").get_first("SELECT COUNT(*) FROM alerts")[0]
"""


def _judge_test(test: Any, right: Callable[..., None], bugs: dict[str, Callable[..., None]]) -> None:
    with trying("On code with no bug"):
        test(right)
    for bug, broken in bugs.items():
        try:
            test(broken)
        except Exception:
            continue
        raise NotYet(f"Your test passed a version that {bug}")


def _copy(hook: Any, least: float = 60, most: float = inf, table: str = "late", inserts: bool = True) -> None:
    rows = hook.get_records("SELECT flight, dep_delay FROM flights WHERE dep_time IS NOT NULL")
    if inserts:
        hook.insert_rows(
            table, [row for row in rows if least <= row[1] <= most], target_fields=["flight", "dep_delay"]
        )


@exercise(
    hints=[
        "Start with `hook = create_autospec(PostgresHook, instance=True)`, and set what `get_records` returns.",
        "Choose a row just under the limit, one exactly on it and one above it.",
        "After the call, `hook.insert_rows.call_args.args` holds the table and the rows. Assert on both.",
    ],
    done="Your test caught every bug. The rows that you choose matter as much as the assertion.",
)
def test_with_a_mock(test: Any) -> None:
    bugs: dict[str, Callable[..., None]] = {
        "inserts nothing. Call the function, then assert on `hook.insert_rows`.": partial(
            _copy, inserts=False
        ),
        "copies every flight. Give it a row that should be left out, and assert on the rows.": partial(
            _copy, least=-inf
        ),
        "leaves out a delay of exactly 60. Give it a row on the limit.": partial(_copy, least=61),
        "copies a delay of 59. Give it a row just under the limit.": partial(_copy, least=59),
        "copies only delays of exactly 60. Give it a row above the limit.": partial(_copy, most=60),
        "writes to the wrong table. Assert on the table's name too.": partial(_copy, table="flights"),
    }
    _judge_test(test, _copy, bugs)


@exercise(
    hints=[
        "When does that `import` line run? Does the module `alerts` ever get a name `PostgresHook`?",
        "Each call fetches the class afresh from the module that defines it. Answer with that dotted name, in quotes.",
    ],
    done="The rule is the same and the answer is the opposite: this code looks the name up at its source.",
)
def where_to_patch(target: Any) -> None:
    if not isinstance(target, str) or "." not in target:
        raise NotYet('`patch` takes a full dotted name in quotes, such as `"reports.PostgresHook"`.')
    if target == "alerts.count_alerts":
        raise NotYet(
            "That replaces the function under test, so none of its code would run. Replace the hook."
        )
    alerts = ModuleType("alerts")
    exec(ALERTS, vars(alerts))
    sys.modules["alerts"] = alerts
    try:
        with patch(target, autospec=True):
            alerts.count_alerts()
    except AirflowNotFoundException:
        raise NotYet(f"With `{target}` patched, `count_alerts` still used the real hook.") from None
    except (AttributeError, ImportError, TypeError, ValueError):
        cause = (
            " The import is inside the function, so the module never gets it." if "alerts" in target else ""
        )
        raise NotYet(f"`patch` found no such name as `{target}`.{cause}") from None
    finally:
        del sys.modules["alerts"]


def _publish(
    day: str, text: str, folder: str = "daily/", replace: bool = True, keeps_text: bool = True
) -> None:
    Connection.get("lake")  # S3Hook would only warn, and the test should bring its own connection.
    s3, key = S3Hook(aws_conn_id="lake"), f"{folder}{day}.txt"
    s3.load_string(text if keeps_text else "", key=key, bucket_name="reports", replace=replace)


def _publish_once(day: str, text: str) -> None:
    if not S3Hook(aws_conn_id="lake").check_for_key(f"daily/{day}.txt", bucket_name="reports"):
        _publish(day, text)


def _publish_appending(day: str, text: str) -> None:
    s3, key = S3Hook(aws_conn_id="lake"), f"daily/{day}.txt"
    earlier = s3.read_key(key, "reports") if s3.check_for_key(key, "reports") else ""
    _publish(day, earlier + text)


@exercise(
    hints=[
        "Open the same `with` block as the lesson did, and create the bucket inside it.",
        "Publish, and compare `read_key` with the text. Then publish other text for the same day, and compare again.",
    ],
    done="Your test looks at what S3 holds, so it would survive any rewrite of `publish`.",
)
def test_with_moto(test: Any) -> None:
    bugs: dict[str, Callable[..., None]] = {
        "uses the wrong key. Call `publish`, then read the key that you expect.": partial(
            _publish, folder=""
        ),
        "stores an empty object. Assert on the text, not only on the key.": partial(
            _publish, keeps_text=False
        ),
        "fails on its second run. Publish the same day twice.": partial(_publish, replace=False),
        "keeps the first text for ever. Publish different text the second time.": _publish_once,
        "adds the new text to the old. Compare the whole text, with `==`.": _publish_appending,
    }
    try:
        _judge_test(test, _publish, bugs)
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] != 403:
            raise
        raise NotYet(
            "An S3 call was made outside `mock_aws()`. At work it would have gone to the real AWS."
        ) from None
