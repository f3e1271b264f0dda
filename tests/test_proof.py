"""The finished pipeline, unchanged, with its provider installed from a wheel, under the live scheduler."""

import json
import subprocess
import sys

import pytest
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.postgres.hooks.postgres import PostgresHook

from helpers.course_files import NOTEBOOKS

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

    run_both_days(live)
    objects, rows = everything_stored()
    summaries = [json.loads(objects[f"summaries/{day}.json"]) for day in DAYS]
    assert [(summary["never_left"], summary["flights"]) for summary in summaries] == [(472, 930), (393, 684)]
    assert (len(rows["flights"]), len(rows["weather"])) == (930 + 684, 2 * 72)

    requests_so_far = len(weather.requests)
    run_both_days(live)
    assert len(weather.requests) > requests_so_far
    assert everything_stored() == (objects, rows)
