import os
from collections.abc import Callable
from unittest.mock import patch

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from moto import mock_aws


def test_publish(publish: Callable) -> None:
    with patch.dict(os.environ, AIRFLOW_CONN_LAKE="aws://"), mock_aws():
        s3 = S3Hook(aws_conn_id="lake")
        s3.create_bucket("reports")

        for text in ["first", "second"]:
            publish("2013-02-08", text)
            assert s3.read_key("daily/2013-02-08.txt", bucket_name="reports") == text
