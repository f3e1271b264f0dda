from typing import Any

from airflow.sdk import BaseSensorOperator, Context, PokeReturnValue
from weather_provider.hooks import WeatherHook


class EnoughReadingsSensor(BaseSensorOperator):
    template_fields = ("day",)

    def __init__(self, *, day: str, minimum: int, weather_conn_id: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.day = day
        self.minimum = minimum
        self.weather_conn_id = weather_conn_id

    def poke(self, context: Context) -> PokeReturnValue:
        with WeatherHook(self.weather_conn_id) as hook:
            count = len(list(hook.get_readings(self.day, self.day)))
        return PokeReturnValue(is_done=count >= self.minimum, xcom_value=count)
