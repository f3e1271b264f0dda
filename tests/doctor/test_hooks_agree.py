"""The rules make claims about hooks. Here the real hooks fail on the mistake, and work with the fix."""

import json
import os
import sqlite3

import psycopg
import pytest
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.http.hooks.http import HttpHook
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.providers.sqlite.hooks.sqlite import SqliteHook

from helpers import explain
from helpers.internals.connections import http_headers, installed_types


def use(text):
    os.environ["AIRFLOW_CONN_X"] = text


def fails_until_fixed(text, action, fault):
    use(text)
    with pytest.raises(fault):
        action()
    use(explain(text).fixed)
    return action()


@pytest.mark.postgres
def test_postgres(lab):
    server = lab.postgres()
    uri = f"postgres://{server.login}:{server.password}@{server.host}:{server.port}/{server.database}"
    endings = {
        "?currentSchema=staging": "staging",
        "?ssl=false&search_path=a": "a",
        "?sslmode=disabled&options=-csearch_path%3Db": "b",
        "?options=search_path%3Dc": "c",
        "/?options=-csearch_path%3Dd": "d",
        "&options=-csearch_path%3De": "e",
    }
    for ending, path in endings.items():
        row = fails_until_fixed(
            uri + ending, lambda: PostgresHook("x").get_first("SHOW search_path"), psycopg.Error
        )
        assert row == (path,)


@pytest.mark.parametrize(
    "change",
    [
        {"schema": "htp"},
        {"extra": {"timeout": "5"}},
        {"extra": {"X-Version": 2}},
        {"extra": {"headers": {"X-Team": "data"}}},
    ],
    ids=str,
)
def test_http(lab, change):
    text = json.dumps(lab.weather_api().connection() | change)
    assert fails_until_fixed(text, lambda: HttpHook("GET", "x").run("health"), (OSError, ValueError)).ok


@pytest.mark.parametrize(
    "form", ["sqlite:///{}", "sqlite://etl:tulip@{}", '{{"conn_type": "sqlite", "schema": "{}"}}']
)
def test_sqlite(lab, form):
    path = str(lab.sqlite().path)
    text = form.format(path.replace("/", "%2F") if "@" in form else path)
    count = fails_until_fixed(
        text, lambda: SqliteHook("x").get_first("SELECT COUNT(*) FROM airlines"), sqlite3.Error
    )
    assert count == (16,)


def test_aws(lab):
    def settings(text):
        use(text)
        config = S3Hook("x").conn_config
        return config.region_name, config.endpoint_url, config.verify

    text = "aws://http://KEYID:tulip@minio:9000?region=eu-west-1&verify=false"
    assert settings(text) == (None, None, "false")
    assert settings(explain(text).fixed) == ("eu-west-1", "http://minio:9000", False)


def test_private_names_still_answer():
    assert {"aws", "http", "postgres", "sqlite"} <= set(installed_types())
    assert http_headers({"timeout": 1, "X-Team": "data"}) == {"X-Team": "data"}
