from typing import Any

from airflow.sdk import BaseOperator, Context
from weather_provider.hooks import WeatherHook


class LowestTemperatureOperator(BaseOperator):
    template_fields = ("day", "origin")

    def __init__(self, *, day: str, origin: str, weather_conn_id: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.day = day
        self.origin = origin
        self.weather_conn_id = weather_conn_id

    def execute(self, context: Context) -> float:
        with WeatherHook(self.weather_conn_id) as hook:
            readings = hook.get_readings(self.day, self.day)
            return min(reading["temp"] for reading in readings if reading["origin"] == self.origin)
