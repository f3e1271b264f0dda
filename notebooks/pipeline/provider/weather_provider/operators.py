"""Copy readings from the weather API to S3."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.sdk import BaseOperator, Context

from weather_provider.hooks import Reading, WeatherHook

COLUMNS = (
    "weather_date",
    "hour",
    "origin",
    "temp",
    "wind_speed",
    "wind_gust",
    "precip",
    "visib",
    "time_hour",
)


class WeatherToS3Operator(BaseOperator):
    """Write the readings from `start` to `end` as one CSV object, replacing any that is there.

    The object's metadata states its number of `rows`, for a reader to check.
    """

    template_fields: Sequence[str] = ("start", "end", "bucket_name", "key")

    def __init__(
        self,
        *,
        start: str,
        end: str,
        bucket_name: str,
        key: str,
        weather_conn_id: str = WeatherHook.default_conn_name,
        aws_conn_id: str = S3Hook.default_conn_name,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.start = start
        self.end = end
        self.bucket_name = bucket_name
        self.key = key
        self.weather_conn_id = weather_conn_id
        self.aws_conn_id = aws_conn_id

    def execute(self, context: Context) -> str:
        """Return the key, so that the next task can find the object."""
        with WeatherHook(self.weather_conn_id) as hook:
            readings = list(hook.get_readings(self.start, self.end))
        if not readings:
            raise ValueError(f"The weather API has no readings from {self.start} to {self.end}.")
        s3 = S3Hook(self.aws_conn_id, extra_args={"Metadata": {"rows": str(len(readings))}})
        s3.load_string(as_csv(readings), self.key, self.bucket_name, replace=True)
        self.log.info("Wrote %d readings to s3://%s/%s", len(readings), self.bucket_name, self.key)
        return self.key


def as_csv(readings: list[Reading]) -> str:
    """CSV with a header. The columns are fixed, so a field that the API adds breaks no reader."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows([reading[column] for column in COLUMNS] for reading in readings)
    return text.getvalue()
