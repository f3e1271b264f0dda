"""An S3 server to try an answer on."""

from airflow.providers.amazon.aws.hooks.s3 import S3Hook

from helpers.checker.kit.check_services import fresh_service
from helpers.lab import current_lab
from helpers.services.s3 import BUCKET


class Lake:
    """One empty bucket. `server` is the lab's service, with its `deliver`."""

    conn_id = "check_lake"

    def __init__(self, bucket: str = BUCKET, also_as: str | None = None) -> None:
        self.server = fresh_service(current_lab().s3, self.conn_id, also_as)
        self.bucket = bucket
        self.hook = S3Hook(aws_conn_id=self.conn_id)
        self.hook.create_bucket(bucket)

    def put(self, *keys: str, text: str = "") -> None:
        for key in keys:
            self.hook.get_conn().put_object(Bucket=self.bucket, Key=key, Body=text)

    def contents(self) -> list[str]:
        return self.hook.list_keys(self.bucket)
