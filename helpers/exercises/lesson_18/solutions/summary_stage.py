import json

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.postgres.hooks.postgres import PostgresHook


def publish_summary(day: str) -> None:
    warehouse = PostgresHook("warehouse")
    flights, left = warehouse.get_first(
        "SELECT count(*), count(dep_time) FROM flights WHERE flight_date = %s", [day]
    )
    (wind,) = warehouse.get_first(
        "SELECT max(wind_speed) FROM weather WHERE wind_speed <= 200 AND weather_date = %s", [day]
    )
    summary = {"day": day, "flights": flights, "never_left": flights - left, "max_wind_mph": wind}
    S3Hook("lake").load_string(json.dumps(summary), f"summaries/{day}.json", "nyc-flights", replace=True)
