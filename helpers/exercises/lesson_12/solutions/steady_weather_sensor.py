from datetime import timedelta

from airflow.providers.http.sensors.http import HttpSensor


def steady_weather_sensor(conn_id: str) -> HttpSensor:
    return HttpSensor(
        task_id="wait",
        http_conn_id=conn_id,
        endpoint="weather",
        request_params={"start": "{{ ds }}", "end": "{{ ds }}"},
        response_check=lambda response: response.json()["total"] > 0,
        response_error_codes_allowlist=["404", "429", "503"],
        mode="reschedule",
        poke_interval=timedelta(minutes=5),
        timeout=timedelta(hours=6),
    )
