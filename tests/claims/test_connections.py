"""What lessons 00 to 03 say about connections and no cell shows. A failure means that a lesson needs mending."""

import json
import os
import socket
import sqlite3
import subprocess
from contextlib import closing
from urllib.parse import quote

import pytest
import requests
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.http.hooks.http import HttpHook
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.sdk import DAG, Connection, task
from airflow.sdk.configuration import clear_secrets_backends_cache
from airflow.sdk.exceptions import AirflowException, AirflowNotFoundException
from cryptography.fernet import Fernet

from helpers import run_dag
from helpers.common.errors import LabError
from helpers.lab import register
from helpers.lab.magic import airflow
from helpers.services.live_airflow import LiveAirflow
from helpers.services.metadata_database import copy_migrated_database

pytestmark = pytest.mark.usefixtures("lab")

FILE_BACKEND = "airflow.secrets.local_filesystem.LocalFilesystemBackend"
EVERY_FIELD = {
    "conn_type": "postgres",
    "description": "old",
    "host": "old.example.com",
    "schema": "old",
    "login": "old",
    "password": "tulip42x",
    "port": 5432,
    "extra": {"old": "yes"},
}
LOOKUPS = """
from airflow.sdk import Connection, dag, task
from airflow.sdk.exceptions import AirflowNotFoundException


@dag
def lookups():
    @task
    def look_up(dag_run):
        found = {}
        for conn_id in dag_run.conf["ids"]:
            try:
                connection = Connection.get(conn_id)
                found[conn_id] = {"host": connection.host, "login": connection.login, "extra": connection.extra}
            except AirflowNotFoundException:
                found[conn_id] = None
        return found

    look_up()


lookups()
"""


def read(text):
    os.environ["AIRFLOW_CONN_TRIAL"] = text
    return Connection.get("trial")


def backend_settings(path, connections, prefix="AIRFLOW__SECRETS__BACKEND"):
    path.write_text(json.dumps(connections))
    return {prefix: FILE_BACKEND, f"{prefix}_KWARGS": json.dumps({"connections_file_path": str(path)})}


def in_a_terminal(*arguments, **variables):
    result = subprocess.run(
        ["airflow", *arguments], env=os.environ | variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def seen_by_a_task(conn_id):
    with DAG("claim") as dag:
        task(task_id="only")(lambda: Connection.get(conn_id).to_dict())()
    return run_dag(dag).xcom["only"]


@pytest.fixture
def shown(capsys):
    """What `connections get` shows for an id."""

    def get(conn_id):
        capsys.readouterr()
        airflow(f"connections get {conn_id} --output json")
        return json.loads(capsys.readouterr().out)[0]

    return get


@pytest.fixture
def overwritten(shown, tmp_path):
    """Stores `shop` with every field, imports a file or one entry over it, and gives the old values that stay."""

    def overwrite(entry=None, file=None):
        if not file:
            file = tmp_path / "new.json"
            file.write_text(json.dumps({"shop": entry}))
        airflow(f"connections add shop --conn-json '{json.dumps(EVERY_FIELD)}'")
        airflow(f"connections import --overwrite {file}")
        now = shown("shop")
        now["extra"] = now["extra_dejson"]
        return {name for name, old in EVERY_FIELD.items() if str(now[name]) == str(old)}

    return overwrite


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """A live Airflow with ids in several places. The shared one cannot be given a backend or variables."""
    folder = tmp_path_factory.mktemp("crowded")
    environment = backend_settings(folder / "secrets.json", {"in_all": "generic://backend"}) | {
        "AIRFLOW_CONN_IN_ALL": "generic://variable_login@variable",
        "AIRFLOW_CONN_IN_TWO": "generic://variable",
        "AIRFLOW_CONN_MALFORMED": '{"conn_type": "generic", "hots": "variable"}',
        "AIRFLOW_CONN_QUERY_IN_VARIABLE": "generic://variable?verify=false&version=1.10&code=007",
    }
    running = LiveAirflow(copy_migrated_database, environment=environment)
    try:
        (folder / "lookups.py").write_text(LOOKUPS)
        for conn_id in ["in_all", "in_two", "in_one", "malformed"]:
            running.add_connection(conn_id, {"conn_type": "generic", "host": "database", "login": "stored"})
        uri = "generic://etl:tulip42x@terminal?verify=false&version=1.10&code=007"
        in_a_terminal("connections", "add", "same_home", "--conn-uri", uri, AIRFLOW_HOME=str(running.home))
        running.deploy(folder / "lookups.py")
        yield running
    finally:
        running.stop()


@pytest.fixture(scope="module")
def lookups(crowded):
    ids = ["in_all", "in_two", "in_one", "malformed", "query_in_variable", "same_home"]
    return crowded.trigger("lookups", conf={"ids": ids}).wait()


def test_an_aws_connection_holds_keys_and_its_host_and_schema_are_not_used():
    """Lesson 01: the AWS column of the table of fields."""
    register("plain", {"conn_type": "aws", "login": "key-id", "password": "secret-key"})
    register(
        "full", {"conn_type": "aws", "login": "k", "password": "s", "host": "unused", "schema": "unused"}
    )
    plain, full = S3Hook(aws_conn_id="plain"), S3Hook(aws_conn_id="full")
    assert plain.get_credentials()[:2] == ("key-id", "secret-key")
    assert full.get_conn().meta.endpoint_url == plain.get_conn().meta.endpoint_url
    assert full.get_conn().meta.region_name == plain.get_conn().meta.region_name


@pytest.mark.parametrize("field", ["schema", "login"])
def test_a_sqlite_connection_must_leave_schema_and_login_empty(lab, monkeypatch, tmp_path, field):
    """Lesson 01: the hook makes them part of the file's path."""
    monkeypatch.chdir(tmp_path)
    register("trial", lab.sqlite().connection() | {field: "main"})
    with pytest.raises(sqlite3.OperationalError, match="unable to open"):
        SqliteHook("trial").get_first("SELECT COUNT(*) FROM airlines")


def test_http_hook_sends_extras_as_headers_except_its_own_options(lab):
    """Lesson 01: `timeout` and `verify` are options of the request, and not headers."""
    api = lab.weather_api()
    register("api", api.connection() | {"extra": {"X-Api-Key": "poppy-12", "timeout": 30, "verify": True}})
    HttpHook(method="GET", http_conn_id="api").run("health")
    headers = {name.lower(): value for name, value in api.requests[-1].headers.items()}
    assert headers["x-api-key"] == "poppy-12"
    assert not headers.keys() & {"timeout", "verify"}


def test_an_invalid_extra_passes_in_a_variable_and_is_refused_by_the_database(crowded, capsys):
    """Lesson 01: text that is not JSON raises nothing, and the extras are lost."""
    fields = {"conn_type": "postgres", "extra": str({"sslmode": "require"})}
    assert read(json.dumps(fields)).extra_dejson == {}
    with pytest.raises(LabError):
        airflow(f'connections add careless --conn-type postgres --conn-extra "{fields["extra"]}"')
    assert "non-JSON" in capsys.readouterr().err
    with pytest.raises(LabError, match="valid JSON"):
        crowded.add_connection("careless", fields)


def test_a_misspelt_type_is_an_unknown_hook_type():
    """Lesson 01: the message is the same as for a missing provider."""
    with pytest.raises(AirflowException, match='Unknown hook type "postgress"'):
        Connection(conn_id="trial", conn_type="postgress").get_hook()


def test_the_form_offers_the_installed_providers_types_and_generic(crowded):
    """Lesson 01: the form's list of types comes from providers."""
    types = requests.get(f"{crowded.url}/ui/connections/hook_meta", headers=crowded.api.headers, timeout=60)
    offered = {each["connection_type"] for each in types.json()}
    assert offered >= {"postgres", "sqlite", "http", "aws", "generic"}
    assert "snowflake" not in offered


def test_a_generic_connection_keeps_every_field():
    """Lesson 01: with the type `generic`, your own code can still read every field."""
    fields = EVERY_FIELD | {"conn_type": "generic"}
    airflow(f"connections add ferries --conn-json '{json.dumps(fields)}'")
    seen = seen_by_a_task("ferries")
    assert all(seen[name] == value for name, value in fields.items() if name != "description")


def test_any_text_made_of_a_connection_holds_its_password():
    """Lesson 01: `print`, an f-string and an error message all include it."""
    connection = read("postgres://etl:tulip42x@db.example.com")
    assert all("tulip42x" in text for text in [str(connection), f"{connection}", str(ValueError(connection))])


def test_get_uri_encodes_a_login_and_password_as_quote_does():
    """Lesson 02: `quote(value, safe="")` is right for any of them, and `get_uri()` does the same."""
    text = "".join(map(chr, range(32, 127))) + "%42é"
    uri = Connection(conn_id="trial", conn_type="postgres", host="db", login=text, password=text).get_uri()
    assert uri == f"postgres://{quote(text, safe='')}:{quote(text, safe='')}@db"
    assert (read(uri).login, read(uri).password) == (text, text)


@pytest.mark.parametrize(
    ("value", "encoded"), [("text", False), ("1", False), (1, True), (None, True), ({"a": "b"}, True)]
)
def test_get_uri_uses_the_extra_key_only_when_it_has_to(value, encoded):
    """Lesson 02: `__extra__` keeps the types that a query would lose."""
    uri = Connection(
        conn_id="trial", conn_type="http", host="api", extra=json.dumps({"key": value})
    ).get_uri()
    assert ("__extra__" in uri) == encoded
    assert read(uri).extra_dejson == {"key": value}


def test_query_values_are_text_from_a_variable_and_converted_by_connections_add(lookups):
    """Lesson 02: the same URI gives a task different extras, depending on where it was put."""
    extras = {conn_id: found["extra"] for conn_id, found in lookups.xcom["look_up"].items()}
    assert json.loads(extras["query_in_variable"]) == {"verify": "false", "version": "1.10", "code": "007"}
    assert json.loads(extras["same_home"]) == {"verify": False, "version": 1.1, "code": "007"}


@pytest.mark.parametrize(
    "text",
    [
        "{'conn_type': 'http'}",
        '{"conn_type": "http",}',
        '{"conn_type": "http", "username": "etl"}',
        '{"conn_type": "http", "conn_id": "trial"}',
    ],
)
def test_json_that_breaks_a_rule_is_not_defined(text):
    """Lesson 02: double quotes, no trailing comma, and as keys only the field names other than `conn_id`."""
    assert read('{"conn_type": "http"}').conn_type == "http"
    with pytest.raises(AirflowNotFoundException, match="isn't defined"):
        read(text)


def test_two_slashes_open_a_lower_case_file_in_the_current_folder(monkeypatch, tmp_path):
    """Lesson 02: `sqlite://Flights.db` is relative, and read as a host."""
    monkeypatch.chdir(tmp_path)
    read("sqlite://Flights.db")
    SqliteHook("trial").run("CREATE TABLE made (n)")
    assert os.listdir(tmp_path) == ["flights.db"]


@pytest.mark.parametrize(
    ("name", "opened"),
    [("My Flights.db", "My Flights.db"), ("a#1.db", "a"), ("a?.db", "a"), ("%41.db", "A.db")],
)
def test_a_sqlite_path_in_json_keeps_capitals_and_spaces_but_not_uri_punctuation(tmp_path, name, opened):
    """Lesson 02: the hook turns `host` back into a URI, so `#`, `?` and `%` still open another file."""
    register("trial", {"conn_type": "sqlite", "host": str(tmp_path / name)})
    SqliteHook("trial").run("CREATE TABLE made (n)")
    assert os.listdir(tmp_path) == [opened]


def test_sqlalchemy_url_is_for_postgres_and_loses_its_password_as_text(lab):
    """Lesson 02: pass the URL on as an object. `SqliteHook` has none, though it can make an engine."""
    read("postgres://etl:tulip42x@db.example.com/nyc")
    url = PostgresHook("trial").sqlalchemy_url
    assert (url.password, str(url)) == ("tulip42x", "postgresql+psycopg://etl:***@db.example.com/nyc")
    path = lab.sqlite("flights").path
    with pytest.raises(NotImplementedError):
        _ = SqliteHook("flights").sqlalchemy_url
    assert SqliteHook("flights").get_sqlalchemy_engine().url.database == str(path)


def test_get_and_export_show_a_password_in_clear(shown, tmp_path):
    """Lesson 03: they do so although the database holds it encrypted."""
    airflow("connections add shop --conn-type generic --conn-password tulip42x")
    airflow(f"connections export {tmp_path / 'backup.json'}")
    assert (shown("shop")["password"], shown("shop")["is_encrypted"]) == ("tulip42x", "True")
    assert "tulip42x" in (tmp_path / "backup.json").read_text()


def test_the_web_form_and_the_command_line_share_a_table_that_omits_variables_and_backends(crowded):
    """Lesson 03: the form, which works through the REST API, shows only the metadata database."""
    hosts = {row["connection_id"]: row["host"] for row in crowded.api.each("/connections", "connections")}
    assert (hosts["same_home"], hosts["in_all"], hosts["in_two"]) == ("terminal", "database", "database")
    assert "query_in_variable" not in hosts


def test_a_real_task_asks_the_backend_then_the_variable_then_the_database(lookups):
    """Lesson 03: the first place that has the id wins."""
    found = lookups.xcom["look_up"]
    hosts = [found[conn_id]["host"] for conn_id in ["in_all", "in_two", "in_one"]]
    assert hosts == ["backend", "variable", "database"]


def test_fields_are_not_merged_between_places(lookups):
    """Lesson 03: a login in a later place does not fill the gap in an earlier one."""
    found = lookups.xcom["look_up"]
    assert [found[conn_id]["login"] for conn_id in ["in_all", "in_two", "in_one"]] == [None, None, "stored"]


def test_a_real_task_passes_over_a_malformed_variable_without_a_warning(lookups):
    """Lesson 03: one typo, and the task gets the database's connection."""
    assert lookups.xcom["look_up"]["malformed"]["host"] == "database"
    routine = ("Done. Returned value", "Skipping masking for a secret")
    assert [line for line in lookups.logs["look_up"] if not line.startswith(routine)] == []


def test_connections_get_does_not_see_a_backend_that_is_set_for_workers(shown, tmp_path):
    """Lesson 03: `connections get` keeps a task's order, but with the settings of the place where it runs."""
    airflow("connections add shop --conn-uri generic://database")
    prefix = "AIRFLOW__WORKERS__SECRETS_BACKEND"
    os.environ.update(backend_settings(tmp_path / "secrets.json", {"shop": "generic://worker"}, prefix))
    clear_secrets_backends_cache()
    assert seen_by_a_task("shop")["host"] == "worker"
    assert shown("shop")["host"] == "database"


def test_a_backend_outlasts_its_setting(tmp_path):
    """Lesson 03: once Airflow has built a backend it keeps it."""
    settings = backend_settings(tmp_path / "secrets.json", {"trial": "generic://backend"})
    os.environ.update(settings)
    assert read("generic://variable").host == "backend"
    for name in settings:
        del os.environ[name]
    assert Connection.get("trial").host == "backend"
    clear_secrets_backends_cache()
    assert Connection.get("trial").host == "variable"


def test_a_shell_cannot_export_a_name_with_a_hyphen():
    """Lesson 03: `AIRFLOW_CONN_MY-DB` would be found, if it could be set."""
    assert subprocess.run(["sh", "-c", "export AIRFLOW_CONN_MY-DB=x"], capture_output=True).returncode
    os.environ["AIRFLOW_CONN_MY-DB"] = "generic://found"
    assert Connection.get("my-db").host == "found"


def test_import_changes_a_password_only_with_overwrite_and_leaves_other_rows(shown, tmp_path):
    """Lesson 03: a second import complains, succeeds and updates nothing."""
    file = tmp_path / "new.json"
    file.write_text(json.dumps({"shop": {"conn_type": "generic", "password": "crocus42x"}}))
    for conn_id in ["shop", "other"]:
        airflow(f"connections add {conn_id} --conn-type generic --conn-password tulip42x")
    airflow(f"connections import {file}")
    assert shown("shop")["password"] == "tulip42x"
    for _ in range(2):
        airflow(f"connections import --overwrite {file}")
        assert (shown("shop")["password"], shown("other")["password"]) == ("crocus42x", "tulip42x")


@pytest.mark.parametrize(
    ("entry", "kept"),
    [
        ({"conn_type": "http"}, {"password"}),
        ({"conn_type": "http", "password": None, "extra": None}, {"password"}),
        ({"conn_type": "http", "password": "", "extra": ""}, {"password"}),
        ({"conn_type": "http", "password": "crocus42x", "extra": {"new": "yes"}}, set()),
        ("http://new.example.com", {"password", "extra"}),
        ("http://etl:@new.example.com?", {"password", "extra"}),
        ("http://etl:crocus42x@new.example.com?new=yes", set()),
    ],
    ids=["omitted", "null", "empty", "given", "uri-omitted", "uri-empty", "uri-given"],
)
def test_overwrite_never_clears_a_password_and_from_a_uri_never_the_extras(overwritten, entry, kept):
    """Lesson 03: `import --overwrite` merges. Every other field that the file omits is cleared."""
    assert overwritten(entry) == kept


@pytest.mark.parametrize(
    ("name", "kept"), [("a.json", {"password"}), ("a.yaml", {"password"}), ("a.env", {"password", "extra"})]
)
def test_overwrite_from_an_exported_file_keeps_an_old_password_too(overwritten, tmp_path, name, kept):
    """Lesson 03: an export's `"password": null` does not clear one."""
    airflow("connections add shop --conn-type http --conn-host new.example.com")
    airflow(f"connections export {tmp_path / name}")
    airflow("connections delete shop")
    assert overwritten(file=tmp_path / name) == kept


def test_import_crashes_on_an_empty_extra_object(overwritten, capsys):
    """Lesson 03: to have no extras, a file must omit `extra` or make it null."""
    with pytest.raises(LabError):
        overwritten({"conn_type": "http", "extra": {}})
    assert "type 'dict' is not supported" in capsys.readouterr().err


def test_delete_fails_for_a_missing_id_and_delete_then_add_keeps_nothing(shown):
    """Lesson 03: a script needs `connections delete ID || true`, and then the `add`."""
    with pytest.raises(LabError, match="exit status 1"):
        airflow("connections delete shop")
    airflow(f"connections add shop --conn-json '{json.dumps(EVERY_FIELD)}'")
    airflow("connections delete shop")
    airflow("connections add shop --conn-uri http://new.example.com")
    assert (shown("shop")["password"], shown("shop")["extra_dejson"]) == (None, {})


def test_the_web_interface_shows_whether_a_connection_reached_the_running_airflow(crowded, lookups):
    """Lesson 03: a task finds what the web interface lists. Another home or another Fernet key defeats both."""
    assert crowded.api.get("/connections/same_home").json()["password"] == "***"
    assert lookups.xcom["look_up"]["same_home"]["host"] == "terminal"

    airflow("connections add other_home --conn-uri generic://etl:tulip42x@terminal")
    in_a_terminal(
        *["connections", "add", "other_key", "--conn-uri", "generic://etl:tulip42x@terminal"],
        AIRFLOW_HOME=str(crowded.home),
        AIRFLOW__CORE__FERNET_KEY=Fernet.generate_key().decode(),
    )
    try:
        once = {"Connection": "close"}  # The server drops the link after an error of its own.
        paths = ["/connections/other_home", "/connections/other_key", "/connections"]
        assert [crowded.api.get(path, headers=once).status_code for path in paths] == [404, 500, 500]
        run = crowded.trigger("lookups", conf={"ids": ["other_home", "other_key"]}).wait()
        assert run.xcom["look_up"] == {"other_home": None, "other_key": None}
    finally:  # Airflow cannot delete a row that it cannot decrypt.
        with closing(sqlite3.connect(crowded.home / "airflow.db", timeout=60)) as database, database:
            database.execute("DELETE FROM connection WHERE conn_id = 'other_key'")


def test_config_get_value_prints_the_metadata_databases_password():
    """Lesson 03: outside a task, the setting that names the metadata database is shown unmasked."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"postgresql+psycopg://airflow:tulip42x@127.0.0.1:{unused.getsockname()[1]}/airflow"
        command = ["config", "get-value", "database", "sql_alchemy_conn"]
        assert url in in_a_terminal(*command, AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=url)
