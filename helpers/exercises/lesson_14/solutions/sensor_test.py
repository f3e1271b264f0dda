from typing import Any


def test_sensor(sensor_class: Any, api: Any) -> None:
    api.hold_back("2013-02-05", requests=1)
    sensor = sensor_class(task_id="wait", day="2013-02-05", weather_conn_id="weather")
    assert not sensor.poke({})
    assert sensor.poke({})
