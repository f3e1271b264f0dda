"""The finished pipeline against real services: under the live scheduler, and on its bad days."""

import json
import subprocess
import sys
from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.postgres.hooks.postgres import PostgresHook

from helpers import run_dag
from helpers.common.course_files import NOTEBOOKS
from helpers.exercises.lesson_18.tables import CREATE_TABLES
from helpers.services.live_airflow import LiveRun

PIPELINE = NOTEBOOKS / "pipeline"
DAYS = ("2013-02-08", "2013-02-09")


def built_wheel(folder):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=PIPELINE / "provider", check=True, capture_output=True)
    (wheel,) = folder.glob("*.whl")
    return wheel


def run_both_days(live):
    for run in [live.trigger("daily_flights", day) for day in DAYS]:
        assert set(run.wait(timeout=300).states.values()) == {"success"}


def everything_stored():
    """Each object in the lake and each row in the warehouse."""
    lake, warehouse = S3Hook("lake"), PostgresHook("warehouse")
    objects = {key: lake.read_key(key, "nyc-flights") for key in lake.list_keys("nyc-flights")}
    rows = {
        name: warehouse.get_records(f"SELECT * FROM {name} t ORDER BY t") for name in ("flights", "weather")
    }
    return objects, rows


@pytest.mark.postgres
def test_the_pipeline_reports_the_blizzard_and_a_second_run_changes_nothing(lab, tmp_path):
    live = lab.airflow(provider=built_wheel(tmp_path))
    # These start later, so the live Airflow can know them only through its own metadata database.
    lake, warehouse, weather = lab.s3("lake"), lab.postgres("warehouse"), lab.weather_api("weather")
    live.add_connection("lake", lake.connection())
    live.add_connection("warehouse", warehouse.connection())
    live.add_connection("weather", weather.connection() | {"conn_type": "weather"})
    assert live.api.call("POST", "/connections/test", json={"connection_id": "weather"})["status"]
    assert live.deploy(PIPELINE / "dags" / "daily_flights.py") == ["daily_flights"]
    for day in DAYS:
        lake.deliver(day)
    weather.hold_back(DAYS[0], requests=1, all_but=3)  # So that the real triggerer runs the trigger.

    run_both_days(live)
    objects, rows = everything_stored()
    summaries = [json.loads(objects[f"summaries/{day}.json"]) for day in DAYS]
    assert [(summary["never_left"], summary["flights"]) for summary in summaries] == [(472, 930), (393, 684)]
    assert (len(rows["flights"]), len(rows["weather"])) == (930 + 684, 2 * 72)

    requests_so_far = len(weather.requests)
    run_both_days(live)
    assert len(weather.requests) > requests_so_far
    assert everything_stored() == (objects, rows)

    # A day has one logical date: its backfill finds the triggered run, and makes one where there is none.
    assert backfill(live, DAYS[0]) == []
    lake.deliver("2013-02-14")
    (run,) = backfill(live, "2013-02-14")
    LiveRun(live.api, live._airflow, "daily_flights", run["dag_run_id"]).wait(timeout=300)
    assert json.loads(everything_stored()[0]["summaries/2013-02-14.json"])["flights"] == 956


def backfill(live, day):
    """The runs that a backfill of this one day makes."""

    def backfilled():
        return list(live.api.each("/dags/daily_flights/dagRuns", "dag_runs", run_type="backfill"))

    dates = dict.fromkeys(("from_date", "to_date"), f"{day}T00:00:00Z")
    planned = live.api.call("POST", "/backfills/dry_run", json={"dag_id": "daily_flights", **dates})
    if planned["backfills"]:
        live.api.call("POST", "/backfills", json={"dag_id": "daily_flights", **dates})
    return backfilled()


@pytest.fixture
def pipeline(lab, monkeypatch):
    """The DAG's module, looking often, with its three services."""
    monkeypatch.syspath_prepend(PIPELINE / "provider")
    monkeypatch.syspath_prepend(PIPELINE / "dags")
    module = import_module("daily_flights")
    monkeypatch.setitem(module.WAITING, "poke_interval", 0.1)
    lab.postgres("warehouse")
    return SimpleNamespace(module=module, lake=lab.s3("lake"), weather=lab.weather_api("weather"))


@pytest.mark.postgres
def test_the_capstones_checks_make_the_same_tables_as_the_pipeline(pipeline):
    pipelines_tables = pipeline.module.CREATE_TABLES.partition("CREATE TABLE")[1:]
    assert "".join(pipelines_tables).split() == CREATE_TABLES.split()


def summaries():
    return S3Hook("lake").list_keys("nyc-flights", prefix="summaries/")


@pytest.mark.postgres
def test_a_days_weather_is_awaited_until_it_is_whole(pipeline):
    pipeline.lake.deliver(DAYS[0])
    pipeline.weather.hold_back(DAYS[0], requests=3, all_but=3)
    run = run_dag(pipeline.module.daily_flights(), DAYS[0])
    summary = json.loads(S3Hook("lake").read_key(run.xcom["publish_summary"], "nyc-flights"))
    assert summary["min_visibility_miles"] == 0.5


@pytest.mark.postgres
def test_a_partial_day_breaks_a_rule_even_if_the_sensor_is_passed_by(pipeline):
    pipeline.lake.deliver(DAYS[0])
    pipeline.weather.hold_back(DAYS[0], all_but=71)
    dag = pipeline.module.daily_flights()
    run = run_dag(dag, DAYS[0], expect_failure=True, mark_success_pattern="wait_for_weather")
    assert "breaks these rules: weather for each hour at each airport." in run.why_failed()
    assert summaries() == []


@pytest.mark.postgres
def test_a_file_cut_at_the_end_of_a_line_is_not_published(pipeline):
    pipeline.lake.deliver("2013-02-05")
    file = S3Hook("lake").get_key("flights/2013-02-05.csv", "nyc-flights")
    file.put(Body=b"".join(file.get()["Body"].read().splitlines(True)[:450]), Metadata=file.metadata)
    run = run_dag(pipeline.module.daily_flights(), "2013-02-05", expect_failure=True)
    assert "holds 449 rows, and its sender states 896" in run.why_failed()
    assert (summaries(), everything_stored()[1]["flights"]) == ([], [])


@pytest.mark.postgres
def test_both_sensors_give_up_at_the_runs_deadline(pipeline, monkeypatch):
    pipeline.lake.deliver(DAYS[1])
    pipeline.weather.hold_back(DAYS[0], all_but=3)
    monkeypatch.setattr(pipeline.module, "LONGEST_WAIT", timedelta(seconds=1))
    run = run_dag(pipeline.module.daily_flights(), DAYS[0], expect_failure=True, time_limit=60)
    assert {task: type(error).__name__ for task, error in run.errors.items()} == {
        "wait_for_flights": "AirflowSensorTimeout",
        "wait_for_weather": "AirflowSensorTimeout",
    }
