from datetime import timedelta

import pytest
from airflow.sdk.exceptions import AirflowSensorTimeout, TaskDeferred
from weather_provider.sensors import WeatherSensor


def wait_for(day, **options):
    sensor = WeatherSensor(task_id="wait", weather_conn_id="weather", day="{{ ds }}", **options)
    sensor.render_template_fields({"ds": day})
    return sensor


def test_it_pokes_until_the_day_is_complete(api):
    api.publish_after(requests=2)
    wait_for("2013-02-08", poke_interval=0, timeout=60).execute({})
    assert [query["start"] for query in api.queries] == ["2013-02-08"] * 3


def test_an_outage_means_not_yet(api):
    api.next_answers, api.retry_after = [(503, {})], 3600
    sensor = wait_for("2013-02-08")
    assert [sensor.poke({}), sensor.poke({})] == [False, True]


def test_it_times_out():
    with pytest.raises(AirflowSensorTimeout):
        wait_for("2013-03-01", timeout=0).execute({})


def test_it_does_not_defer_for_a_day_that_is_there(api):
    wait_for("2013-02-08", deferrable=True).execute({})
    assert len(api.queries) == 1


def test_it_hands_its_settings_to_the_trigger_and_resumes():
    sensor = wait_for("2013-03-01", deferrable=True, poke_interval=7, timeout=90)
    with pytest.raises(TaskDeferred) as raised:
        sensor.execute({})
    deferral = raised.value
    assert deferral.trigger.serialize()[1] == {
        "day": "2013-03-01",
        "weather_conn_id": "weather",
        "poke_interval": 7,
    }
    assert deferral.timeout == timedelta(seconds=90)
    sensor.resume_execution(deferral.method_name, {"event": {"day": "2013-03-01"}}, {})
