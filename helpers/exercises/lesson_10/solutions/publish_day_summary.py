import json

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.postgres.hooks.postgres import PostgresHook


def publish_day_summary(warehouse_id: str, lake_id: str, day: str) -> None:
    sql = "SELECT COUNT(*), COUNT(dep_time) FROM flights WHERE flight_date = %s"
    flights, departed = PostgresHook(postgres_conn_id=warehouse_id).get_first(sql, parameters=[day])
    text = json.dumps({"flights": flights, "cancelled": flights - departed})
    hook = S3Hook(aws_conn_id=lake_id)
    hook.load_string(text, key=f"summaries/{day}.json", bucket_name="nyc-flights", replace=True)
