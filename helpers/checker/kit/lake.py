"""An S3 server to try an answer on."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from unittest.mock import patch

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from botocore.client import BaseClient
from botocore.loaders import create_loader

from helpers.checker.exercise import NotYet, trying
from helpers.checker.kit.check_services import fresh_service
from helpers.lab import current_lab
from helpers.services.s3 import BUCKET

SHORT_PAGE = 3
_shared_loader = cache(create_loader)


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
        try:
            return self.hook.list_keys(self.bucket)
        except self.hook.get_conn().exceptions.NoSuchBucket:
            raise NotYet(f"the bucket `{self.bucket}` itself was deleted.") from None


@contextmanager
def quick_aws_hooks() -> Iterator[None]:
    """Let new hooks share boto's descriptions of the services, which each would read again. Also a decorator."""
    with patch("botocore.session.create_loader", _shared_loader):
        yield


@contextmanager
def listings_in_short_pages() -> Iterator[None]:
    """A trial in which a few keys fill a page of any listing, so that it need not upload over a thousand."""
    call = BaseClient._make_api_call

    def call_for_a_short_page(client: BaseClient, operation: str, parameters: dict[str, Any]) -> Any:
        if operation in ("ListObjects", "ListObjectsV2"):
            parameters = parameters | {"MaxKeys": min(parameters.get("MaxKeys", SHORT_PAGE), SHORT_PAGE)}
        return call(client, operation, parameters)

    with (
        trying(f"With listings sent in pages of {SHORT_PAGE} keys, as S3 sends them in pages of 1,000"),
        patch.object(BaseClient, "_make_api_call", call_for_a_short_page),
    ):
        yield
