"""The DAG's shape and its tasks' decisions. Postgres is a mock here, so the SQL itself is not run."""

import json
import runpy
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest.mock import patch

import daily_flights
import pytest
from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowFailException

DAY = "2013-02-08"


@pytest.fixture
def warehouse():
    with patch("daily_flights.PostgresHook", autospec=True) as hook_class:
        yield hook_class.return_value


def load(bucket, warehouse, copied, of_the_day, metadata=None):
    """Load a file, while the database reports these counts. Return what COPY was sent."""
    metadata = {"rows": str(copied)} if metadata is None else metadata
    bucket.put_object(Key="day.csv", Body="flight_date\r\n\r\n".encode("utf-8-sig"), Metadata=metadata)
    cursor = warehouse.get_conn().cursor().__enter__()
    cursor.rowcount = copied
    cursor.execute().fetchone.return_value = (of_the_day,)
    assert daily_flights.load.function("day.csv", "flights", "flight_date", DAY) == copied
    return cursor.copy().__enter__().write.call_args.args[0]


def test_parsing_the_file_looks_up_no_connection():
    with patch.object(Connection, "get") as lookup:
        runpy.run_path(daily_flights.__file__)
    lookup.assert_not_called()


def test_each_task_waits_for_what_it_needs():
    assert {task.task_id: task.upstream_task_ids for task in daily_flights.daily_flights().tasks} == {
        "create_tables": set(),
        "wait_for_flights": set(),
        "wait_for_weather": set(),
        "fetch_weather": {"wait_for_weather"},
        "load_flights": {"create_tables", "wait_for_flights"},
        "load_weather": {"create_tables", "fetch_weather"},
        "check_quality": {"load_flights", "load_weather"},
        "publish_summary": {"check_quality"},
    }


def test_a_sound_file_is_committed_without_its_byte_order_mark_and_last_blank_lines(bucket, warehouse):
    assert load(bucket, warehouse, copied=930, of_the_day=930) == "flight_date"
    warehouse.get_conn().commit.assert_called_once()


@pytest.mark.parametrize(("copied", "of_the_day"), [(0, 0), (930, 929)])
def test_an_empty_file_or_another_days_row_is_not_committed(bucket, warehouse, copied, of_the_day):
    with pytest.raises(AirflowFailException, match=f"holds {copied} rows, {of_the_day} of them"):
        load(bucket, warehouse, copied, of_the_day)
    warehouse.get_conn().commit.assert_not_called()


@pytest.mark.parametrize(
    ("metadata", "reason"),
    [
        ({"rows": "896"}, "its sender states 896"),
        ({}, "does not state"),
        ({"rows": "many"}, "does not state"),
    ],
)
def test_a_file_that_may_have_been_cut_is_not_committed(bucket, warehouse, metadata, reason):
    with pytest.raises(AirflowFailException, match=reason):
        load(bucket, warehouse, copied=449, of_the_day=449, metadata=metadata)
    warehouse.get_conn().commit.assert_not_called()


def test_on_aws_the_bucket_must_be_named(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", "aws://")
    with pytest.raises(AirflowFailException, match="name yours"):
        daily_flights.lake_bucket()


@pytest.mark.parametrize(("hours_waited", "hours_left"), [(0, 6), (5, 1), (7, 0)])
def test_a_retry_waits_only_for_the_time_that_is_left(hours_waited, hours_left):
    sensor = daily_flights.daily_flights().get_task("wait_for_flights")
    run = SimpleNamespace(start_date=datetime.now(UTC) - timedelta(hours=hours_waited))
    daily_flights.keep_to_the_deadline({"ds": DAY, "dag_run": run, "task": sensor})
    assert sensor.timeout == pytest.approx(hours_left * 3600, abs=60)


def test_quality_names_the_rules_that_are_false_or_null(warehouse):
    warehouse.get_first.side_effect = [(False,), (None,), (True,), (True,)]
    with pytest.raises(
        AirflowFailException, match=r": flights at each airport, a delay for each departure\.$"
    ):
        daily_flights.check_quality.function(DAY)


def test_a_new_summary_replaces_the_old(bucket, warehouse):
    for flights in (1, 930):
        warehouse.get_first.return_value = ({"flights": flights},)
        key = daily_flights.publish_summary.function(DAY)
    assert key == "summaries/2013-02-08.json"
    assert json.load(bucket.Object(key).get()["Body"]) == {"day": DAY, "flights": 930}
