from datetime import timedelta

from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor


def wait_for_flights(poke_interval: float) -> S3KeySensor:
    return S3KeySensor(
        task_id="wait_for_flights",
        aws_conn_id="lake",
        bucket_name="nyc-flights",
        bucket_key="flights/{{ ds }}.csv",
        poke_interval=poke_interval,
        timeout=timedelta(hours=6),
        deferrable=True,
    )
