from airflow.providers.amazon.aws.hooks.s3 import S3Hook


def empty_folder(conn_id: str, bucket: str, folder: str) -> None:
    hook = S3Hook(aws_conn_id=conn_id)
    keys = hook.list_keys(bucket_name=bucket, prefix=f"{folder}/")
    hook.delete_objects(bucket=bucket, keys=keys)
