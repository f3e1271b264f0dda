from airflow.providers.amazon.aws.hooks.s3 import S3Hook


def missing_days(conn_id: str, days: list[str]) -> list[str]:
    keys = set(S3Hook(aws_conn_id=conn_id).list_keys(bucket_name="nyc-flights", prefix="flights/"))
    return [day for day in days if f"flights/{day}.csv" not in keys]
