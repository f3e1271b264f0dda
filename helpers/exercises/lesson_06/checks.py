"""Checks for lesson 06. The learner writes tests, so each is tried on right code and on code with a bug."""

import sys
from collections.abc import Callable
from functools import partial
from math import inf
from pkgutil import resolve_name
from types import ModuleType
from typing import Any
from unittest.mock import patch

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException
from botocore.exceptions import ClientError

from helpers.checker import NotYet, exercise
from helpers.checker.kit.lake import quick_aws_hooks
from helpers.checker.kit.refusals import judge_test

ALERTS = """
def count_alerts():
    from airflow.providers.postgres.hooks.postgres import PostgresHook

    return PostgresHook(postgres_conn_id="check_no_such_id").get_first("SELECT COUNT(*) FROM alerts")[0]
"""


def _judge_on_versions(test: Any, sound: Callable[..., None], bugs: dict[str, dict[str, Any]]) -> None:
    """Each bug is the sound function with some of its options changed."""

    def arguments(**options: Any) -> tuple[Callable[..., None]]:
        return (partial(sound, **options),)

    judge_test(test, arguments, {bug: partial(arguments, **options) for bug, options in bugs.items()})


def _copy(
    hook: Any,
    *,
    least: float = 60,
    most: float = inf,
    table: str = "late",
    inserts: bool = True,
    keeps_values: bool = True,
    calls_a_missing_method: bool = False,
) -> None:
    rows = hook.get_records("SELECT flight, dep_delay FROM flights WHERE dep_time IS NOT NULL")
    late = [row if keeps_values else (0, 0) for row in rows if least <= row[1] <= most]
    if inserts:
        hook.insert_rows(table, late, target_fields=["flight", "dep_delay"])
    if calls_a_missing_method:
        hook.commit()


@exercise(
    hints=[
        "Start with `hook = create_autospec(PostgresHook, instance=True)`, and set what `get_records` returns.",
        "Choose a row just under the limit, one exactly on it and one above it.",
        "After the call, `hook.insert_rows.call_args.args` holds the table and the rows. Assert on both.",
    ],
    done="Your test caught every bug. The rows that you choose matter as much as the assertion.",
)
def test_with_a_mock(test: Any) -> None:
    bugs: dict[str, dict[str, Any]] = {
        "inserts nothing. Does it call the function, and then assert on `hook.insert_rows`?": {
            "inserts": False
        },
        "copies every flight. Does it assert that a row under the limit is left out?": {"least": -inf},
        "leaves out a delay of exactly 60. Does it assert on a row on the limit?": {"least": 61},
        "copies a delay of 59. Does it assert on a row just under the limit?": {"least": 59},
        "copies only delays of exactly 60. Does it assert on a row above the limit?": {"most": 60},
        "inserts `(0, 0)` for each late flight. Does it assert on what the rows hold?": {
            "keeps_values": False
        },
        "writes to the wrong table. Does it assert on the table's name?": {"table": "late_flights"},
        "calls `hook.commit()`, which the real hook lacks. Is the mock made with `create_autospec`?": {
            "calls_a_missing_method": True
        },
    }
    _judge_on_versions(test, _copy, bugs)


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
    alerts = sys.modules["alerts"] = ModuleType("alerts")
    exec(ALERTS, vars(alerts))
    try:
        # Nothing else is patched: a real hook with a mock for one of its parts might dial anywhere.
        if resolve_name(target) not in (PostgresHook, PostgresHook.get_first):
            raise NotYet(
                f"`{target}` is not a name of the class `PostgresHook`, which the mock is to replace."
            )
        with patch(target):
            alerts.count_alerts()
    except AirflowNotFoundException:
        raise NotYet(f"With `{target}` patched, `count_alerts` still used the real hook.") from None
    except (AttributeError, ImportError, TypeError, ValueError):
        feedback = f"`patch` found no such name as `{target}`."
        if target == "alerts.PostgresHook":
            feedback += " The import is inside the function, so the module never gets it."
        raise NotYet(feedback) from None
    finally:
        del sys.modules["alerts"]


def _publish(
    day: str,
    text: str,
    *,
    folder: str = "daily/",
    replace: bool = True,
    keeps_text: bool = True,
    creates: bool = True,
    merge: Callable[[str, str], str] | None = None,
) -> None:
    Connection.get("lake")  # S3Hook would only warn, and the test should bring its own connection.
    s3, key = S3Hook(aws_conn_id="lake"), f"{folder}{day}.txt"
    if not creates and not s3.check_for_key(key, "reports"):
        return
    if merge and s3.check_for_key(key, "reports"):
        text = merge(s3.read_key(key, "reports"), text)
    s3.load_string(text if keeps_text else "?" * len(text), key=key, bucket_name="reports", replace=replace)


@exercise(
    hints=[
        "Open the same `with` block as the lesson did, and create the bucket inside it.",
        "Publish, and compare `read_key` with the text. Then publish other text for the same day, and compare again.",
    ],
    done="Your test looks at what S3 holds, so it would survive any rewrite of `publish`.",
)
@quick_aws_hooks()
def test_with_moto(test: Any) -> None:
    bugs: dict[str, dict[str, Any]] = {
        "uses the wrong key. Does it call `publish`, and then read the key that it expects?": {"folder": ""},
        "stores other text of the same length. Does it assert on the text itself?": {"keeps_text": False},
        "fails on its second run. Does it publish the same day twice?": {"replace": False},
        "keeps the first text for ever. Does it publish different text the second time, and read that back?": {
            "merge": lambda old, new: old
        },
        "adds the new text to the old. Does it compare the whole text?": {
            "merge": lambda old, new: old + new
        },
        "puts the new text before the old. Does it compare the whole text?": {
            "merge": lambda old, new: new + old
        },
        "stores nothing unless the key is already there. Does it publish a day that the bucket lacks?": {
            "creates": False
        },
    }
    try:
        _judge_on_versions(test, _publish, bugs)
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] != 403:
            raise
        raise NotYet(
            "An S3 call was made outside `mock_aws()`. At work it would have gone to the real AWS."
        ) from None
