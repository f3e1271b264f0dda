"""Wait for a day's weather."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from airflow.sdk import BaseSensorOperator, Context, conf
from requests import RequestException

from weather_provider.hooks import WeatherHook, pause_after
from weather_provider.triggers import WeatherTrigger


class WeatherSensor(BaseSensorOperator):
    """Wait until the API has every hour of `day`. When `deferrable`, the triggerer does the waiting."""

    template_fields: Sequence[str] = ("day",)

    def __init__(
        self,
        *,
        day: str,
        weather_conn_id: str = WeatherHook.default_conn_name,
        deferrable: bool = conf.getboolean("operators", "default_deferrable", fallback=False),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.day = day
        self.weather_conn_id = weather_conn_id
        self.deferrable = deferrable

    def poke(self, context: Context) -> bool:
        self.log.info("Looking for the weather of %s", self.day)
        try:
            with WeatherHook(self.weather_conn_id) as hook:
                return hook.is_complete(self.day)
        except RequestException as error:
            if pause_after(error) is None:
                raise
            self.log.warning("The weather API failed, and will be asked again: %s", error)
            return False

    def execute(self, context: Context) -> None:
        if not self.deferrable:
            super().execute(context)
        elif not self.poke(context):
            self.defer(
                trigger=WeatherTrigger(self.day, self.weather_conn_id, self.poke_interval),
                method_name="execute_complete",
                timeout=timedelta(seconds=self.timeout),
            )

    def execute_complete(self, context: Context, event: dict[str, str]) -> None:
        """Where the task resumes, on a worker, once the trigger has fired."""
        self.log.info("The weather of %s is complete", event["day"])
