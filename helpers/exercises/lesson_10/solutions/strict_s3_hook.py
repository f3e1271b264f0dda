from airflow.providers.amazon.aws.hooks.s3 import S3Hook


def strict_s3_hook(conn_id: str) -> S3Hook:
    S3Hook.get_connection(conn_id)
    return S3Hook(aws_conn_id=conn_id)
