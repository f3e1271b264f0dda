import json
from pathlib import Path
from typing import Any

from airflow.sdk import BaseOperator, Context
from weather_provider.hooks import WeatherHook


class DayToLinesOperator(BaseOperator):
    template_fields = ("day",)

    def __init__(self, *, day: str, folder: str, weather_conn_id: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.day = day
        self.folder = folder
        self.weather_conn_id = weather_conn_id

    def execute(self, context: Context) -> None:
        with WeatherHook(self.weather_conn_id) as hook:
            lines = [json.dumps(reading) + "\n" for reading in hook.get_readings(self.day, self.day)]
        with Path(self.folder, f"{self.day}.jsonl").open("w") as file:
            file.writelines(lines)
