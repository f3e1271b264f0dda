"""A throwaway Airflow home, a small weather API on this machine, and S3 in memory."""

import base64
import json
import os
import tempfile
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import boto3
import pytest
from botocore.loaders import Loader
from moto import mock_aws

LOGIN, PASSWORD = "etl", "snow/§2013"


def pytest_configure(config):
    """Airflow reads its settings on import, so they are replaced before any test module is imported."""
    home = tempfile.TemporaryDirectory()
    config.add_cleanup(home.cleanup)
    for name in list(os.environ):
        if name.upper().startswith(("AIRFLOW", "_AIRFLOW", "AWS_", "MOTO_")) or name.upper().endswith(
            "_PROXY"
        ):
            del os.environ[name]
    os.environ.update(
        AIRFLOW_HOME=home.name,
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        no_proxy="*",
    )
    Loader.CUSTOMER_DATA_PATH = os.devnull  # No variable moves ~/.aws/models.


def reading(day, hour, origin):
    return {
        "weather_date": day,
        "hour": hour,
        "origin": origin,
        "temp": 30.2,
        "wind_speed": 12.7,
        "wind_gust": None,
        "precip": 0.0,
        "visib": 10.0,
        "time_hour": f"{datetime.fromisoformat(day) + timedelta(hours=hour + 5):%Y-%m-%dT%H:%M:%SZ}",
    }


class WeatherApi(HTTPServer):
    """A reading for each hour at each airport, for 8 to 10 February."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.readings = [
            reading(f"2013-02-{day:02}", hour, origin)
            for day in (8, 9, 10)
            for hour in range(24)
            for origin in ("EWR", "JFK", "LGA")
        ]
        self.next_answers = []  # (status, body) pairs, sent ahead of the true answers
        self.retry_after = None
        self.queries = []

    def answer(self, query, authorization):
        self.queries.append(query)
        if authorization != "Basic " + base64.b64encode(f"{LOGIN}:{PASSWORD}".encode()).decode():
            return 401, {}
        if self.next_answers:
            return self.next_answers.pop(0)
        if not query:
            return 200, {"status": "ok"}
        found = [row for row in self.readings if query["start"] <= row["weather_date"] <= query["end"]]
        return 200, {
            "results": found[int(query.get("offset", 0)) :][: int(query["limit"])],
            "total": len(found),
        }

    def publish_after(self, requests):
        """Until then, the day lacks its last reading."""
        self.next_answers = [(200, {"results": self.readings[:1], "total": 71})] * requests


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = self.server.answer(
            dict(parse_qsl(urlsplit(self.path).query)), self.headers["Authorization"]
        )
        self.send_response(status)
        if status != 200 and self.server.retry_after is not None:
            self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def api():
    with WeatherApi() as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def connect(api, monkeypatch):
    """Define the connection `weather`. A test calls this to define it again with some fields changed."""

    def define(**changes):
        address = {"conn_type": "weather", "schema": "http", "host": "127.0.0.1", "port": api.server_port}
        fields = {**address, "login": LOGIN, "password": PASSWORD, **changes}
        monkeypatch.setenv("AIRFLOW_CONN_WEATHER", json.dumps(fields))

    define()
    return define


@pytest.fixture
def bucket(monkeypatch):
    """The empty bucket that the connection `lake` reaches."""
    extra = {"region_name": "us-east-1", "service_config": {"s3": {"bucket_name": "our-flights"}}}
    fields = {"conn_type": "aws", "login": "test", "password": "test", "extra": extra}
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps(fields))
    with mock_aws():
        yield boto3.resource("s3", region_name="us-east-1").create_bucket(Bucket="our-flights")
