from datetime import timedelta

from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor


def daily_file_sensor(conn_id: str, folder: str) -> S3KeySensor:
    return S3KeySensor(
        task_id="wait",
        aws_conn_id=conn_id,
        bucket_name="nyc-flights",
        bucket_key=folder + "/{{ ds }}.csv",
        poke_interval=timedelta(minutes=5),
        timeout=timedelta(hours=6),
    )
