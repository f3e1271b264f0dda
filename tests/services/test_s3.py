import asyncio
import io
from contextlib import closing
from datetime import date
from http.client import HTTPConnection

import aiobotocore.session
import boto3
import pandas as pd
import psutil
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from helpers.common.course_files import DATA
from helpers.common.errors import LabError
from helpers.services.s3 import BUCKET, S3, Keys
from tests.support import wait_until

KEY = "flights/2013-02-08.csv"


@pytest.fixture(scope="module")
def server():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INITIAL_NO_AUTH_ACTION_COUNT", "1000")  # A learner's own settings for moto.
        patch.setenv("MOTO_ACCOUNT_ID", "111111111111")
        server = S3()
    yield server
    server.stop()


@pytest.fixture
def lake(server):
    server.reset()
    return server


def client_options(lake, keys=None):
    return {
        "endpoint_url": lake.endpoint_url,
        "region_name": "us-east-1",
        "aws_access_key_id": (keys or lake).access_key,
        "aws_secret_access_key": (keys or lake).secret_key,
        "config": Config(proxies={}),
    }


def client(lake, keys=None):
    return boto3.client("s3", **client_options(lake, keys))


def keys_in(lake):
    return [item["Key"] for item in client(lake).list_objects_v2(Bucket=BUCKET)["Contents"]]


def test_a_delivery_holds_exactly_that_days_flights(lake):
    lake.deliver(date(2013, 2, 8))
    delivered = pd.read_csv(client(lake).get_object(Bucket=BUCKET, Key=KEY)["Body"], dtype=str)
    flights = pd.read_csv(DATA / "flights.csv", dtype=str)
    assert len(delivered) == 930
    assert delivered.equals(flights[flights.flight_date == "2013-02-08"].reset_index(drop=True))


def test_a_late_delivery_comes_later_unless_a_reset_calls_it_off(lake):
    lake.deliver("2013-02-05", after=0.5)
    lake.reset()
    lake.deliver("2013-02-06", after=600)
    lake.deliver("2013-02-07")
    lake.deliver("2013-02-08", after=0.7)
    wait_until(lambda: KEY in keys_in(lake))
    assert keys_in(lake) == ["flights/2013-02-07.csv", KEY]


@pytest.mark.parametrize(
    ("day", "after", "message"),
    [
        ("2013-02-15", 0, "2013-02-01 to 2013-02-14"),
        ("2013-02", 0, "no data for '2013-02'"),
        ("2013-02-08", -1, "number of seconds"),
        ("2013-02-08", float("nan"), "number of seconds"),
    ],
)
def test_an_impossible_delivery_is_refused(lake, day, after, message):
    with pytest.raises(LabError, match=message):
        lake.deliver(day, after)


def test_wrong_keys_are_refused(lake):
    with pytest.raises(ClientError, match="SignatureDoesNotMatch"):
        client(lake, Keys(lake.access_key, "wrong")).list_buckets()
    with pytest.raises(ClientError, match="InvalidAccessKeyId"):
        client(lake, Keys("wrong", lake.secret_key)).list_buckets()


@pytest.mark.parametrize(
    ("method", "path"), [("GET", f"/{BUCKET}/{KEY}"), ("POST", "/_lab/reset"), ("POST", "/moto-api/reset")]
)
def test_a_request_without_keys_is_refused(lake, method, path):
    lake.deliver("2013-02-08")
    with closing(HTTPConnection("127.0.0.1", lake.port)) as connection:
        connection.request(method, path)
        assert connection.getresponse().status == 403
    assert keys_in(lake) == [KEY]


def test_the_read_only_keys_read_and_change_nothing(lake):
    lake.deliver("2013-02-08")
    reader = client(lake, lake.read_only)
    reader.head_bucket(Bucket=BUCKET)
    assert reader.get_object(Bucket=BUCKET, Key=KEY)["Body"].read(11) == b"flight_date"
    for write in (reader.put_object, reader.delete_object):
        with pytest.raises(ClientError, match="AccessDenied"):
            write(Bucket=BUCKET, Key=KEY)
    reader.delete_objects(Bucket=BUCKET, Delete={"Objects": [{"Key": KEY}]})
    assert keys_in(lake) == [KEY]


@pytest.mark.parametrize(("key", "size"), [("a b/été+=%20?#.csv", 1), ("empty", 0), ("in-parts", 9_000_000)])
def test_awkward_objects_pass_the_signature_check(lake, key, size):
    writer = client(lake)
    writer.create_bucket(Bucket=BUCKET)
    writer.upload_fileobj(io.BytesIO(b"x" * size), BUCKET, key)
    assert writer.list_objects_v2(Bucket=BUCKET, Prefix=key)["Contents"][0]["Key"] == key
    assert writer.get_object(Bucket=BUCKET, Key=key)["Body"].read() == b"x" * size


def test_async_code_reaches_it(lake):
    async def first_bytes():
        async with aiobotocore.session.get_session().create_client("s3", **client_options(lake)) as reader:
            return (await (await reader.get_object(Bucket=BUCKET, Key=KEY))["Body"].read())[:11]

    lake.deliver("2013-02-08")
    assert asyncio.run(first_bytes()) == b"flight_date"


def test_a_second_server_shares_nothing_and_listens_on_loopback_only(lake):
    lake.deliver("2013-02-08")
    before = set(psutil.Process().children(recursive=True))
    other = S3()
    started = set(psutil.Process().children(recursive=True)) - before
    addresses = {tuple(socket.laddr) for process in started for socket in process.net_connections()}
    assert addresses == {("127.0.0.1", other.port)}
    assert client(other).list_buckets()["Buckets"] == []
    with pytest.raises(ClientError, match="InvalidAccessKeyId"):
        client(other, lake).list_buckets()
    other.stop()
    with pytest.raises(LabError, match=r"stopped.*Run the lesson again"):
        other.deliver("2013-02-08")


def test_repr_shows_no_secret(lake):
    assert repr([lake, lake.read_only]) == f"[<S3 at http://127.0.0.1:{lake.port}>, Keys()]"
