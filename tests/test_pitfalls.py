"""The rows of docs/pitfalls.md that no test in claims/ shows. A failure may mean that Airflow mended the trap."""

import json
import math
import re
import sqlite3
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import psycopg
import pytest
import sqlalchemy
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.common.sql.operators.sql import SQLCheckOperator
from airflow.providers.http.hooks.http import HttpHook
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.sdk import DAG, BaseHook, BaseOperator, task
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.sdk.log import mask_secret, redact

from helpers import explain, run_dag
from helpers.common.course_files import ROOT
from helpers.lab.magic import airflow
from helpers.recipes import load_frame, read_chunks
from helpers.services.postgres import Postgres

PAGE = ROOT / "docs" / "pitfalls.md"
postgres = pytest.mark.postgres
pytestmark = pytest.mark.usefixtures("lab")


@pytest.fixture
def define(monkeypatch):
    """Sets the variable of the connection `my_db`, to a URI or to fields."""

    def set_variable(uri=None, **fields):
        monkeypatch.setenv("AIRFLOW_CONN_MY_DB", uri or json.dumps(fields))

    return set_variable


@pytest.fixture(scope="module")
def server():
    running = Postgres()
    yield running
    running.stop()


@pytest.fixture
def warehouse(server, define):
    server.reset()
    define(**server.connection())
    hook = PostgresHook("my_db")
    hook.run("CREATE TABLE numbers (n integer PRIMARY KEY)")
    return hook


def numbers_in(hook):
    return hook.get_first("SELECT count(*) FROM numbers")[0]


def my_db():
    return BaseHook.get_connection("my_db")


def returned_by_a_task(function):
    with DAG("pitfall") as dag:
        task(task_id="only")(function)()
    return run_dag(dag).xcom["only"]


def test_the_page_names_each_test_here_and_only_tests_that_exist():
    def tests_in(path):
        return re.findall(r"^def test_(?!the_page)(\w+)", path.read_text(), re.MULTILINE)

    rows = [line for line in PAGE.read_text().splitlines() if re.match(r"\| (?!Symptom)", line)]
    named = [row.split("|")[4].strip(" `") for row in rows]
    here = tests_in(Path(__file__))
    assert [name for name in named if name in here] == here
    claims = [test for path in Path(__file__).with_name("claims").glob("*.py") for test in tests_in(path)]
    assert [name for name in named if name not in here and sum(name in test for test in claims) != 1] == []


def test_the_page_links_to_files_and_headings_that_exist():
    links = re.findall(r"\]\(([^)#]+)#?([^)]*)\)", PAGE.read_text())
    assert links
    for file, heading in links:
        text = (PAGE.parent / file).read_text(encoding="utf-8")
        assert not heading or f"## `{heading}`\n" in text


def test_only_a_task_sees_the_database(define):
    airflow("connections add my_db --conn-type generic --conn-host stored")
    with pytest.raises(AirflowNotFoundException, match="isn't defined"):
        my_db()
    assert returned_by_a_task(lambda: my_db().host) == "stored"
    define("generic://variable")
    assert my_db().host == "variable"


def test_malformed_is_reported_as_missing(define):
    malformed = '{"conn_type": "postgres", "host": "db.example.com",}'
    define(malformed)
    with pytest.raises(AirflowNotFoundException, match="isn't defined"):
        my_db()
    assert "error" in [problem.severity for problem in explain(malformed).problems]


def test_hyphen_in_an_id(define):
    define("generic://found")
    with pytest.raises(AirflowNotFoundException):
        BaseHook.get_connection("my-db")
    assert my_db().host == "found"


def test_variable_hides_the_database(define, monkeypatch, capsys):
    def shown(command, field):
        capsys.readouterr()
        airflow(f"connections {command} --output json")
        return [row[field] for row in json.loads(capsys.readouterr().out)]

    airflow("connections add my_db --conn-type generic --conn-host stored")
    define("http://variable")
    assert returned_by_a_task(lambda: my_db().host) == "variable"
    assert shown("get my_db", "host") == ["variable"]
    assert shown("list", "conn_type") == ["generic"]
    monkeypatch.delenv("AIRFLOW_CONN_MY_DB")
    assert returned_by_a_task(lambda: my_db().host) == "stored"


@pytest.mark.parametrize(("hook", "kind"), [(PostgresHook, "postgres"), (SqliteHook, "sqlite")])
def test_conn_id_keyword_is_ignored(hook, kind):
    assert hook(conn_id="my_db").get_conn_id() == f"{kind}_default"
    assert hook(**{f"{kind}_conn_id": "my_db"}).get_conn_id() == "my_db"


def test_http_hook_takes_the_method_first():
    hook = HttpHook("my_api")
    assert (hook.method, hook.http_conn_id) == ("MY_API", "http_default")
    assert HttpHook(http_conn_id="my_api").http_conn_id == "my_api"


def test_s3_falls_back_to_ambient_keys(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "ambient-key")
    assert S3Hook(aws_conn_id="mistyped").get_credentials().access_key == "ambient-key"
    with pytest.raises(AirflowNotFoundException):
        BaseHook.get_connection("mistyped")


@postgres
def test_schema_keyword_is_ignored(warehouse):
    assert PostgresHook("my_db", schema="other").get_first("SELECT current_database()") == ("warehouse",)
    with pytest.raises(psycopg.OperationalError, match='database "other" does not exist'):
        PostgresHook("my_db", database="other").get_conn()


def test_sqlite_creates_a_missing_file(define, tmp_path):
    path = tmp_path / "mistyped.db"
    define(conn_type="sqlite", host=str(path), extra={"mode": "rw"})
    assert SqliteHook("my_db").test_connection() == (False, "unable to open database file")
    define(conn_type="sqlite", host=str(path))
    assert SqliteHook("my_db").test_connection()[0]
    assert path.exists()
    with pytest.raises(sqlite3.OperationalError, match="no such table"):
        SqliteHook("my_db").get_first("SELECT * FROM flights")


def test_slash_in_a_password(define):
    define("postgres://etl:2024/tulip@db.example.com/shop")
    assert (my_db().host, my_db().port, my_db().password) == ("etl", 2024, None)
    define(f"postgres://etl:{quote('2024/tulip', safe='')}@db.example.com/shop")
    assert (my_db().host, my_db().password) == ("db.example.com", "2024/tulip")


def test_https_uri_speaks_http(define):
    def base_url():
        hook = HttpHook(http_conn_id="my_db")
        hook.get_conn().close()  # This builds a session, and sends nothing.
        return hook.base_url

    define("https://etl:tulip42x@api.example.com")
    assert base_url() == "http://api.example.com"
    define(conn_type="http", schema="https", host="api.example.com")
    assert base_url() == "https://api.example.com"


def test_uri_extras_are_text(define):
    define("generic://host?verify=false")
    assert my_db().extra_dejson == {"verify": "false"}
    define(conn_type="generic", extra={"verify": False})
    assert my_db().extra_dejson["verify"] is False


def test_repr_shows_the_password(define):
    define(conn_type="generic", password="tulip42x")
    assert "tulip42x" in repr(my_db())


def test_encoded_password_is_not_masked(define):
    define(conn_type="generic", host="host", login="etl", password="2024/tulip")
    connection = my_db()
    assert redact(connection.password) == "***"
    assert "2024%2Ftulip" in redact(connection.get_uri())


def test_unknown_extra_is_not_masked(define):
    define(conn_type="generic", extra={"pwd": "tulip42x", "token": "crocus42x", "password": "aster42x"})
    secrets = " ".join(my_db().extra_dejson.values())
    assert redact(secrets) == "tulip42x *** ***"
    mask_secret("tulip42x")
    assert redact(secrets) == "*** *** ***"


def test_xcom_is_not_masked(define):
    define(conn_type="generic", password="tulip42x")
    assert returned_by_a_task(lambda: my_db().password) == "tulip42x"


@postgres
def test_in_with_a_tuple(warehouse):
    with pytest.raises(psycopg.errors.SyntaxError, match=r"\$1"):
        warehouse.get_first("SELECT 1 IN %s", [(1, 2)])
    assert warehouse.get_first("SELECT 1 = ANY(%s)", [[1, 2]]) == (True,)


@postgres
def test_get_df_ignores_sslmode(server, define):
    tls = {"sslmode": "require"}
    define(**server.connection(), extra=tls)
    with pytest.raises(psycopg.OperationalError, match="SSL was required"):
        PostgresHook("my_db").get_first("SELECT 1")
    encrypted = PostgresHook("my_db").get_df("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
    assert encrypted["ssl"].tolist() == [False]
    define(**server.connection(), extra=tls | {"sqlalchemy_query": tls})
    with pytest.raises(sqlalchemy.exc.OperationalError, match="SSL was required"):
        PostgresHook("my_db").get_df("SELECT 1")


@postgres
def test_get_df_trips_on_percent(warehouse):
    assert warehouse.get_records("SELECT 'N1' LIKE 'N%'") == [(True,)]
    with pytest.raises(Exception, match="placeholder"):
        warehouse.get_df("SELECT 'N1' LIKE 'N%'")
    assert warehouse.get_df("SELECT 'N1' LIKE 'N%%'").iloc[0, 0]
    assert warehouse.get_df("SELECT 'N1' LIKE %s", ("N%",)).iloc[0, 0]


@postgres
@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_chunks_do_not_stream(warehouse):
    last_row_fails = "SELECT 1 / (100 - n) FROM generate_series(1, 100) AS n"
    with pytest.raises(Exception, match="division by zero"):
        next(warehouse.get_df_by_chunks(last_row_fails, chunksize=10))
    assert len(next(read_chunks(warehouse, last_row_fails, chunk_rows=10))) == 10


def test_check_parameters_are_not_templated():
    operator = SQLCheckOperator(task_id="check", sql="SELECT '{{ ds }}' = %s", parameters=["{{ ds }}"])
    operator.render_template_fields({"ds": "2013-02-08"})
    assert (operator.sql, operator.parameters) == ("SELECT '2013-02-08' = %s", ["{{ ds }}"])


@postgres
def test_insert_rows_stores_gaps_as_values(warehouse):
    frame = pd.DataFrame({"delay": [math.nan], "left_at": [pd.NaT]})
    warehouse.run("CREATE TABLE gaps (delay float8, left_at timestamp)")
    warehouse.insert_rows("gaps", frame.itertuples(index=False))
    load_frame(warehouse, "gaps", frame)
    rows = warehouse.get_records("SELECT delay::text, extract(year FROM left_at) FROM gaps ORDER BY 1")
    assert rows == [("NaN", 48113), (None, None)]


def test_insert_rows_of_a_frame(define, tmp_path):
    define(conn_type="sqlite", host=str(tmp_path / "planes.db"))
    hook, frame = SqliteHook("my_db"), pd.DataFrame({"id": ["N1"], "to": ["BOS"]})
    hook.run('CREATE TABLE planes (id text, "to" text)')
    hook.insert_rows("planes", frame)
    load_frame(hook, "planes", frame)
    assert hook.get_records("SELECT * FROM planes ORDER BY rowid") == [("i", "d"), ("t", "o"), ("N1", "BOS")]


@postgres
@pytest.mark.parametrize(("options", "left"), [({}, 2000), ({"commit_every": 2501}, 0)])
def test_insert_rows_commits_as_it_goes(warehouse, options, left):
    with pytest.raises(psycopg.IntegrityError):
        warehouse.insert_rows("numbers", [(n % 2500,) for n in range(2501)], **options)
    assert numbers_in(warehouse) == left


@postgres
@pytest.mark.parametrize(("commit_every", "loaded"), [(0, 0), (2, 2)])
def test_commit_every_zero(warehouse, commit_every, loaded):
    warehouse.insert_rows("numbers", [(1,), (2,)], commit_every=commit_every)
    assert numbers_in(warehouse) == loaded


@postgres
def test_copy_expert_empties_its_input(warehouse, tmp_path):
    path = tmp_path / "numbers.tsv"
    path.write_text("1\n")
    warehouse.copy_expert("COPY numbers FROM STDIN", str(path))
    assert (numbers_in(warehouse), path.read_text()) == (1, "1\n")
    with pytest.raises(psycopg.Error):
        warehouse.copy_expert("COPY numbers\nFROM STDIN", str(path))
    assert path.read_text() == ""


@postgres
def test_bulk_load_creates_a_missing_file(warehouse, tmp_path):
    warehouse.bulk_load("numbers", str(tmp_path / "late.tsv"))
    assert (numbers_in(warehouse), (tmp_path / "late.tsv").read_text()) == (0, "")


@pytest.mark.parametrize(
    ("spelling", "day"), [("templates_field", "{{ ds }}"), ("template_fields", "2013-02-08")]
)
def test_misspelt_template_fields(spelling, day):
    class Fetch(BaseOperator):
        def __init__(self, day, **kwargs):
            super().__init__(**kwargs)
            self.day = day

    setattr(Fetch, spelling, ("day",))
    operator = Fetch(task_id="fetch", day="{{ ds }}")
    operator.render_template_fields({"ds": "2013-02-08"})
    assert operator.day == day
