"""What lessons 15 to 18 say about secrets, a running Airflow and its workers, where no cell shows it."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import psycopg
import pytest
from airflow.configuration import conf
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.sdk import DAG, BaseHook, task
from airflow.sdk.log import redact
from botocore.exceptions import ClientError
from cryptography.fernet import Fernet
from psycopg import sql

from helpers import run_dag
from helpers.common.errors import LabError
from helpers.lab import register
from helpers.lab.magic import airflow
from helpers.services.live_airflow import LiveAirflow, config
from helpers.services.metadata_database import copy_migrated_database
from helpers.services.postgres import Postgres
from tests.support import wait_until

# The Airflow of these tests has a schedule, a secrets backend, a provider, and workers with homes of their own.
PARTS = '''
import sys
from pathlib import Path

from airflow.sdk import BaseHook
from airflow.sdk.bases.secrets_backend import BaseSecretsBackend

FOLDER = Path(__file__).parent


class FolderBackend(BaseSecretsBackend):
    def get_conn_value(self, conn_id, team_name=None):
        with (FOLDER / "lookups").open("a") as lookups:
            print(conn_id, file=lookups)
        if conn_id == "store_is_down":
            raise ConnectionError("The store is down")
        path = FOLDER / "vault" / conn_id
        return path.read_text() if path.is_file() else None


class WhereHook(BaseHook):
    """Its test says which of Airflow's commands ran it."""

    conn_name_attr, default_conn_name, conn_type, hook_name = "where_conn_id", "where", "where", "Where"

    def __init__(self, where_conn_id):
        super().__init__()
        self.where_conn_id = where_conn_id

    def test_connection(self):
        host = self.get_connection(self.where_conn_id).host
        return host == "good", f"{host} on {sys.argv[1]}"


def get_provider_info():
    where = {
        "connection-type": "where",
        "hook-class-name": "cluster_parts.WhereHook",
        "hook-name": "Where",
        "ui-field-behaviour": {"hidden-fields": ["port"], "relabeling": {"schema": "Protocol"}},
        "conn-fields": {"page_size": {"label": "Page size", "schema": {"type": ["integer", "null"]}}},
    }
    return {"package-name": "where", "name": "Where", "description": "Where", "connection-types": [where]}
'''

EXECUTORS = "LocalExecutor,elsewhere:elsewhere.ElsewhereExecutor"
EXECUTOR = '''
import json, subprocess, sys, threading
from pathlib import Path

from airflow.executors.base_executor import BaseExecutor

START = """
from helpers.services.live_airflow.components import import_quickly
import_quickly("airflow")
from airflow.sdk.execution_time.execute_workload import main
main()
"""


class ElsewhereExecutor(BaseExecutor):
    """Starts a task as a container would, with only the variables of the worker that its queue names."""

    supports_task_instance_uuid = True

    def _process_workloads(self, workloads):
        for workload in workloads:
            del self.executor_queues[workload.type][self.get_workload_key(workload)]
            threading.Thread(target=self.work, args=[workload], daemon=True).start()

    def work(self, workload):
        home = Path(__file__).parent / workload.ti.queue
        (home / "workload.json").write_text(workload.model_dump_json())
        variables = json.loads((home / "variables.json").read_text())
        command = [sys.executable, "-c", START, "--json-path", home / "workload.json"]
        with (home / "output").open("w") as output:
            subprocess.run(command, env=variables, stdout=output, stderr=output)
        (home / "ended").touch()

    def end(self):
        pass
'''

DAGS = """
import logging
from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, BaseHook, CronDataIntervalTimetable, task
from airflow.sdk.exceptions import AirflowFailException, AirflowNotFoundException
from airflow.sdk.log import mask_secret
from storm import DAY


def host_of(conn_id):
    try:
        return BaseHook.get_connection(conn_id).host
    except AirflowNotFoundException as error:
        return str(error)


with DAG("secrets"):

    @task
    def look_up():
        connection = BaseHook.get_connection("billing")
        mask_secret("session-31415926")
        print("whole:", repr(connection))
        print("derived: session-31415926")
        print("extras:", *connection.extra_dejson.values())
        logging.getLogger(__name__).info("logged: %s", connection.get_uri().split("?")[0])
        return connection.password

    @task
    def handed_on(password):
        print("handed on:", password)

    handed_on(look_up())

    @task
    def hosts():
        return {name: host_of(name) for name in ("in_vault", "store_is_down", "other_key", "malformed")}

    @task
    def three_lookups():
        for _ in range(3):
            BaseHook.get_connection("counted")

    @task(retries=1, retry_delay=timedelta(0))
    def rotated(ti=None):
        host = host_of("rotated")
        if ti.try_number == 1:
            from cluster_parts import FOLDER

            (FOLDER / "vault" / "rotated").write_text("generic://after")
            raise ConnectionError(host)
        return host

    hosts(), three_lookups(), rotated()

with DAG("quality"):

    @task(retries=2, retry_delay=timedelta(0))
    def check():
        raise AirflowFailException("The day is wrong.")

    check()

for worker in ("bare", "no_module", "cut_off"):
    with DAG(worker):

        @task(executor="elsewhere", queue=worker)
        def work():
            hosts = {name: host_of(name) for name in ("server_variable", "worker_variable", "in_vault")}
            return hosts | {"password": BaseHook.get_connection("billing").password}

        work()

with DAG("not_bare"):
    task(host_of, task_id="work")("worker_variable")

for name, schedule in {"daily": "@daily", "interval": CronDataIntervalTimetable("@daily", "UTC")}.items():
    with DAG(name, schedule=schedule, start_date=datetime(2013, 2, 1, tzinfo=UTC)):
        EmptyOperator(task_id="nothing")
"""

BILLING = {
    "conn_type": "postgres",
    "host": "db.invalid",
    "login": "etl",
    "password": "2024/tulip",
    "extra": {"my_password": "value-1", "a_secret": "value-2", "token": "value-3", "pwd": "value-4"},
}
STORED = {
    "conn_type": "http",
    "host": "old",
    "login": "etl",
    "port": 8443,
    "password": "tulip-2024",
    "extra": {"token": "daisy-2023", "timeout": 10},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    entry_point = "[apache_airflow_provider]\nprovider_info = cluster_parts:get_provider_info\n"
    files = {
        "cluster_parts.py": PARTS,
        "elsewhere.py": EXECUTOR,
        "where-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: where\nVersion: 1\n",
        "where-1.dist-info/entry_points.txt": entry_point,
        "vault/in_vault": "generic://vault",
        "vault/counted": "generic://vault",
        "vault/rotated": "generic://before",
        "source/cluster.py": DAGS,
        "source/storm.py": "DAY = '2013-02-08'",
        "bare/dags/cluster.py": DAGS,
        "bare/dags/storm.py": "DAY = '2013-02-08'",
        "no_module/dags/cluster.py": DAGS,
        "cut_off/dags/cluster.py": DAGS,
        "cut_off/dags/storm.py": "DAY = '2013-02-08'",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def cluster(folder):
    environment = {
        "PYTHONPATH": str(folder),
        "AIRFLOW__CORE__EXECUTOR": EXECUTORS,
        "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "True",
        "AIRFLOW__SECRETS__BACKEND": "cluster_parts.FolderBackend",
        "AIRFLOW_CONN_SERVER_VARIABLE": "generic://server",
        "AIRFLOW_CONN_MALFORMED": "postgres://etl:tulip#42@variable:5432/flights",
    }
    running = LiveAirflow(copy_migrated_database, environment=environment)
    try:
        running.add_connection("billing", BILLING)
        for conn_id in ("in_vault", "store_is_down", "other_key", "malformed"):
            running.add_connection(conn_id, {"conn_type": "generic", "host": "database", "password": "tulip"})
        foreign = Fernet(Fernet.generate_key()).encrypt(b"tulip").decode()
        query(running, "UPDATE connection SET password = ? WHERE conn_id = 'other_key'", foreign)
        running.deploy(folder / "source" / "cluster.py", folder / "source" / "storm.py")
        yield running
    finally:
        running.stop()


@pytest.fixture(scope="module")
def runs(cluster, folder):
    """One run of each DAG that has no schedule, all started together."""
    with socket.socket() as deaf:
        deaf.bind((config.HOST, 0))  # Ours, and not listening.
        for worker in ("bare", "no_module", "cut_off"):
            url = config.base_url(deaf.getsockname()[1]) if worker == "cut_off" else cluster.url
            variables = {name: value for name, value in os.environ.items() if "AIRFLOW" not in name} | {
                "PYTHONPATH": str(folder),
                "AIRFLOW_HOME": str(folder / worker),
                "AIRFLOW__CORE__EXECUTOR": EXECUTORS,
                "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
                "AIRFLOW__CORE__FERNET_KEY": "",
                "AIRFLOW__CORE__HOSTNAME_CALLABLE": f"{config.__name__}.hostname",
                "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
                "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(cluster.home / "logs"),
                "AIRFLOW__WORKERS__EXECUTION_API_RETRIES": "1",
                "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "60",
                "AIRFLOW__WORKERS__MISSING_DAG_RETRY_DELAY": "3600",
                "AIRFLOW_CONN_WORKER_VARIABLE": "generic://worker",
                "AIRFLOW_CONN_IN_VAULT": "generic://worker",
            }
            (folder / worker / "variables.json").write_text(json.dumps(variables))
        names = ("bare", "no_module", "cut_off", "not_bare", "secrets", "quality")
        yield SimpleNamespace(**{name: cluster.trigger(name) for name in names})


@pytest.fixture(scope="module")
def secrets(runs):
    run = runs.secrets.wait()
    return SimpleNamespace(xcom=run.xcom, logs={name: "\n".join(lines) for name, lines in run.logs.items()})


@pytest.fixture(scope="module")
def postgres_server():
    server = Postgres()
    yield server
    server.stop()


@pytest.fixture
def warehouse(lab, postgres_server):
    postgres_server.reset()
    register("warehouse", postgres_server.connection())
    return postgres_server


def query(running, statement, *parameters):
    """Reads or changes the metadata database, as someone without Airflow would."""
    with closing(sqlite3.connect(running.home / "airflow.db", timeout=60)) as db, db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(statement, parameters)]


def row_of(running, conn_id):
    (row,) = query(running, "SELECT * FROM connection WHERE conn_id = ?", conn_id)
    key = Fernet(os.environ["AIRFLOW__CORE__FERNET_KEY"])
    password, extra = (row[name] and key.decrypt(row[name]).decode() for name in ("password", "extra"))
    return {name: row[name] for name in STORED} | {"password": password, "extra": extra and json.loads(extra)}


def set_password(password):
    return sql.SQL("ALTER ROLE CURRENT_USER PASSWORD {}").format(sql.Literal(password))


def can_log_in(server, password):
    return PostgresHook(register("trial", server.connection() | {"password": password})).test_connection()[0]


# Lesson 15


def test_fernet_encrypts_password_and_extra_and_nothing_else(cluster):
    """Lesson 15: the rest of the row is readable."""
    cluster.add_connection("every_field", STORED | {"schema": "https", "description": "A note"})
    (row,) = query(cluster, "SELECT * FROM connection WHERE conn_id = 'every_field'")
    assert {name for name, value in row.items() if str(value).startswith("gAAAAA")} == {"password", "extra"}


def test_with_the_wrong_fernet_key_a_task_is_told_that_the_connection_is_not_defined(cluster, secrets):
    """Lesson 15: `InvalidToken` shows in the api-server's log, when someone lists the connections."""
    assert secrets.xcom["hosts"]["other_key"] == "The conn_id `other_key` isn't defined"
    assert "InvalidToken" not in secrets.logs["hosts"]
    assert cluster.api.get("/connections", headers={"Connection": "close"}).status_code == 500
    wait_until(lambda: "InvalidToken" in (cluster.home / "api-server.log").read_text())


def test_a_real_log_masks_a_whole_connection_known_names_and_what_it_is_told(secrets):
    """Lesson 15: what `redact` shows in a cell holds in a task's log."""
    log = secrets.logs["look_up"]
    assert "password='***', port=None, extra='***'" in log
    assert "extras: *** *** *** value-4" in log
    assert "derived: ***" in log


def test_masking_ends_with_the_task_and_xcom_is_served_in_clear(secrets):
    """Lesson 15: a secret is masked in the log of the task that looked it up, and not in the next one's."""
    assert secrets.xcom["look_up"] == "2024/tulip"
    assert "handed on: 2024/tulip" in secrets.logs["handed_on"]


def test_masking_also_goes_by_name_in_a_dict_but_not_in_its_text(lab):
    """Lesson 15: in a line of text, masking is a search for what Airflow has met."""
    unmet = {"password": "never-looked-up"}
    assert (redact(unmet), redact(str(unmet))) == ({"password": "***"}, str(unmet))


def test_a_backend_wins_and_a_failing_one_is_passed_over_in_silence(secrets):
    """Lesson 15: a store that is down can send a real task to an old database."""
    hosts = secrets.xcom["hosts"]
    assert (hosts["in_vault"], hosts["store_is_down"]) == ("vault", "database")
    assert "store is down" not in secrets.logs["hosts"]


def test_every_lookup_in_a_task_asks_the_backend(secrets, folder):
    """Lesson 13: in production a lookup can be a call to a secrets manager. Airflow keeps no answer."""
    assert (folder / "lookups").read_text().split().count("counted") == 3


def test_a_retry_looks_the_connection_up_again(secrets):
    """Lesson 15: with `retries`, a rotation costs one failed try."""
    assert secrets.xcom["rotated"] == "after"


def test_even_the_command_line_must_be_able_to_import_the_backend(lab, monkeypatch, capsys):
    """Lesson 15: every Airflow program imports the class."""
    monkeypatch.setenv("AIRFLOW__SECRETS__BACKEND", "folder_backend.FolderBackend")
    with pytest.raises(LabError):
        airflow("version")
    assert "No module named 'folder_backend'" in capsys.readouterr().err


@pytest.mark.postgres
def test_alter_role_takes_no_parameters_and_hook_run_logs_it(warehouse):
    """Lesson 15: why the statement is quoted by `sql.Literal` and goes through the driver."""
    with pytest.raises(psycopg.errors.SyntaxError):
        PostgresHook("warehouse").run("ALTER ROLE CURRENT_USER PASSWORD %s", parameters=["daisy-2025"])
    with DAG("rotate") as dag:
        task(
            lambda: PostgresHook("warehouse").run(set_password("daisy-2025").as_string()), task_id="rotate"
        )()
    assert "daisy-2025" in "".join(run_dag(dag).logs["rotate"])


@pytest.mark.postgres
@pytest.mark.parametrize("encrypted", [False, True])
def test_the_server_sees_a_new_password_unless_it_is_encrypted_first(warehouse, encrypted):
    """Lesson 15: the statement's text is in `pg_stat_activity`, and in the server's log if it fails."""
    password = f"dai'sy-{encrypted}"
    hook = PostgresHook("warehouse")
    with closing(hook.get_conn()) as db, closing(hook.get_conn()) as onlooker:
        sent = db.pgconn.encrypt_password(password.encode(), b"etl").decode() if encrypted else password
        db.execute("SET TRANSACTION READ ONLY")
        with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
            db.execute(set_password(sent))
        db.rollback()
        db.execute(set_password(sent))
        activity = "SELECT query FROM pg_stat_activity WHERE pid = %s"
        (seen,) = onlooker.execute(activity, [db.info.backend_pid]).fetchone()
        db.commit()
        assert onlooker.execute("SELECT 1").fetchone() == (1,)  # A session that is open goes on.
    logged = warehouse._server.log.read_text().rsplit("STATEMENT:", 1)[1]
    for text in (seen, logged):
        assert (f"sy-{encrypted}" in text, "SCRAM-SHA-256$" in text) == (not encrypted, encrypted)
    assert can_log_in(warehouse, password)


# Lesson 16


def test_testing_connections_is_off_by_default(lab, capsys):
    """Lesson 16: Airflow ships with the test off, for the command line too."""
    assert conf.get_default_value("core", "test_connection") == "Disabled"
    with pytest.raises(LabError):
        airflow("connections test any")
    assert "Testing connections is disabled" in capsys.readouterr().out


def test_rest_wants_connection_id_and_extra_as_text(cluster):
    """Lesson 16: two things in the body differ from lesson 02's JSON."""
    for body in ({"conn_id": "new"}, {"connection_id": "new", "extra": {"timeout": 10}}):
        assert cluster.api.post("/connections", json=body | {"conn_type": "http"}).status_code == 422


def test_rest_hides_the_password_and_only_the_extras_with_known_names(cluster):
    """Lesson 16: the password goes in and does not come back."""
    stored = cluster.api.call("GET", "/connections/billing")
    assert stored["password"] == "***"
    assert list(json.loads(stored["extra"]).values()) == ["***", "***", "***", "value-4"]


CLEARED = dict.fromkeys(("host", "login", "port", "extra"))


@pytest.mark.parametrize(
    ("body", "mask", "changes"),
    [
        pytest.param({"host": "new"}, [], {"host": "new"}, id="omitted fields stay"),
        pytest.param(CLEARED, [], CLEARED, id="nulls clear"),
        pytest.param({"password": None}, [], {}, id="a null leaves the password"),
        pytest.param({"password": ""}, [], {}, id="an empty text leaves the password"),
        pytest.param({"extra": '{"a": 1}'}, [], {"extra": {"a": 1}}, id="extra is replaced whole"),
        pytest.param(
            {"password": "***", "extra": '{"token": "***", "timeout": 10}'}, [], {}, id="stars keep secrets"
        ),
        pytest.param({"host": "new", "port": 1}, ["host"], {"host": "new"}, id="a mask narrows"),
        pytest.param({}, [*CLEARED, "password"], {"extra": None}, id="a mask clears only extra"),
    ],
)
def test_patch_changes_only_what_the_body_names(cluster, body, mask, changes):
    """Lesson 16: a `PATCH` updates a connection in place, and does not replace it."""
    cluster.add_connection("patched", STORED)
    body = {"connection_id": "patched", "conn_type": "http", **body}
    cluster.api.call("PATCH", "/connections/patched", json=body, params={"update_mask": mask})
    assert row_of(cluster, "patched") == STORED | changes


@pytest.mark.parametrize(
    ("body", "changes"),
    [
        ({"host": "new"}, {"host": "new"}),
        (CLEARED | {"password": None}, CLEARED),
        ({"password": ""}, {}),
        ({"password": "***"}, {"password": "***"}),
    ],
)
def test_a_bulk_overwrite_also_keeps_omitted_fields_and_stores_stars_as_they_are(cluster, body, changes):
    """Lesson 16: one request that creates or updates."""
    cluster.add_connection("bulk", STORED)
    entity = {"connection_id": "bulk", "conn_type": "http", **body}
    action = {"action": "create", "action_on_existence": "overwrite", "entities": [entity]}
    answer = cluster.api.call("PATCH", "/connections", json={"actions": [action]})
    assert answer["create"] == {"success": ["bulk"], "errors": []}
    assert row_of(cluster, "bulk") == STORED | changes


def test_a_provider_shapes_the_form(cluster):
    """Lesson 13: `ui-field-behaviour` hides or renames standard fields, and `conn-fields` adds some."""
    types = cluster.api.call("GET", "/../../ui/connections/hook_meta")
    (where,) = [each for each in types if each["connection_type"] == "where"]
    assert where["standard_fields"]["port"]["hidden"]
    assert where["standard_fields"]["url_schema"]["title"] == "Protocol"
    assert list(where["extra_fields"]) == ["page_size"]


def test_the_test_endpoint_wants_every_field_and_runs_on_the_api_server(cluster):
    """Lesson 16: a test that passes says nothing about a worker's network."""
    body = {"connection_id": "where", "conn_type": "where", "host": "good"}
    assert cluster.api.post("/connections/test", json=body).status_code == 422
    body |= dict.fromkeys(("login", "password", "port", "schema", "extra"))
    answer = cluster.api.call("POST", "/connections/test", json=body)
    assert answer == {"status": True, "message": "good on api-server"}


def test_an_enqueued_test_runs_on_a_worker_and_tests_the_body_not_the_stored_row(cluster):
    """Lesson 16: the LocalExecutor's workers are children of the scheduler."""
    cluster.add_connection("queued", {"conn_type": "where", "host": "good"})

    def verdict(**fields):
        response = cluster.api.post("/connections/enqueue-test", json={"connection_id": "queued", **fields})
        assert (response.status_code, response.json()["state"]) == (202, "pending")
        headers = {"Airflow-Connection-Test-Token": response.json()["token"]}

        def ended():
            time.sleep(0.2)
            answer = cluster.api.call("GET", "/connections/enqueue-test", headers=headers)
            return answer["state"] in ("success", "failed") and (answer["state"], answer["result_message"])

        return wait_until(ended)

    assert cluster.api.post("/connections/enqueue-test", json={"connection_id": "queued"}).status_code == 422
    assert verdict(conn_type="where", host="good") == ("success", "good on scheduler")
    assert verdict(conn_type="where")[0] == "failed"


def test_the_command_line_tests_where_it_is_typed(lab, folder, monkeypatch, capsys):
    """Lesson 16: `airflow connections test` needs no running Airflow, and its exit status is the verdict."""
    monkeypatch.setenv("PYTHONPATH", str(folder))
    monkeypatch.setenv("AIRFLOW__CORE__TEST_CONNECTION", "Enabled")
    register("typed", {"conn_type": "where", "host": "bad"})
    with pytest.raises(LabError, match="exit status 1"):
        airflow("connections test typed")
    assert "Connection failed!\nbad on connections" in capsys.readouterr().out


def test_a_sound_http_connection_can_fail_its_test(cluster, lab):
    """Lesson 16: a test is only as good as its hook's. `HttpHook` posts to the base URL."""
    api = lab.weather_api()
    cluster.add_connection("weather", api.connection())
    answer = cluster.api.call("POST", "/connections/test", json={"connection_id": "weather"})
    assert answer == {"status": False, "message": "404:NOT FOUND"}
    assert [(request.method, request.path) for request in api.requests] == [("POST", "/")]


def test_a_dag_that_fails_to_import_is_not_listed(cluster, tmp_path):
    """Lesson 16: it shows under the import errors instead."""
    path = tmp_path / "unlisted.py"
    path.write_text("from airflow.sdk import DAG\ndag = DAG('unlisted')\nimport left_behind\n")
    with pytest.raises(LabError, match="No module named 'left_behind'"):
        cluster.deploy(path)
    assert cluster.api.get("/dags/unlisted").status_code == 404


def test_a_logged_line_is_outside_the_folded_groups(cluster, runs, secrets):
    """Lesson 16: a logged line keeps its place. A printed one comes by another pipe, and may come late."""
    path = f"/dags/secrets/dagRuns/{runs.secrets.run_id}/taskInstances/look_up/logs/1"
    entries = cluster.api.call("GET", path)["content"]
    lines = [entry["event"] for entry in entries]
    before = lines[: lines.index("logged: postgres://etl:2024%2Ftulip@db.invalid/")]
    assert sum(line.startswith("::group::") for line in before) == before.count("::endgroup::") > 0


def test_a_worker_needs_neither_the_database_nor_the_fernet_key(runs, folder):
    """Lesson 16: the api-server reads stored connections for it."""
    assert runs.bare.wait().xcom["work"]["password"] == BILLING["password"]
    assert not (folder / "bare" / "airflow.db").exists()


def test_a_variable_on_the_api_server_serves_every_worker_and_one_on_a_worker_only_that_one(runs):
    """Lesson 16: a connection that "isn't defined" on some workers only."""
    found = runs.bare.wait().xcom["work"]
    assert (found["server_variable"], found["worker_variable"]) == ("server", "worker")
    assert runs.not_bare.wait().xcom["work"] == "The conn_id `worker_variable` isn't defined"


def test_a_workers_variable_beats_a_backend_that_only_the_api_server_has(runs):
    """Lesson 15: a backend is asked first by the programs that are set up with it."""
    assert runs.bare.wait().xcom["work"]["in_vault"] == "worker"


def test_a_worker_without_a_module_puts_the_task_back_and_no_import_error_is_listed(cluster, runs):
    """Lesson 16: the fault shows in the task's log, while the task looks like a sensor that waits."""
    run = runs.no_module.wait_for(work="up_for_reschedule")
    assert conf.getint("workers", "missing_dag_retries") == 3
    assert conf.getint("workers", "missing_dag_retry_delay") == 60
    assert "No module named 'storm'" in "".join(run.logs["work"])
    assert "cluster.py" not in [
        error["filename"] for error in cluster.api.each("/importErrors", "import_errors")
    ]


def test_no_task_starts_on_a_worker_that_cannot_reach_the_api_server(runs, folder):
    """Lesson 16: each worker needs a way to the api-server."""
    wait_until((folder / "cut_off" / "ended").exists, 120)
    assert "Connection refused" in (folder / "cut_off" / "output").read_text()
    assert runs.cut_off.tasks["work"]["start_date"] is None


# Lesson 17


def test_a_malformed_variable_gives_way_to_a_stored_connection(secrets):
    """Lesson 17: text that cannot be parsed "isn't defined" only if no later place has the id."""
    assert secrets.xcom["hosts"]["malformed"] == "database"


def test_a_refusal_from_s3_does_not_prove_that_the_id_was_found(lab):
    """Lesson 17: `S3Hook` never says "isn't defined", so its refusal may come from the ambient keys."""
    with pytest.raises(ClientError, match="InvalidAccessKeyId"):
        S3Hook("never_defined").list_keys("nyc-flights")


def test_airflow_expands_no_placeholder(lab, monkeypatch):
    """Lesson 17: Airflow takes `${LAKE_SECRET}` for the password itself."""
    monkeypatch.setenv("LAKE_SECRET", "tulip-2024")
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", "aws://EXAMPLEKEY:${LAKE_SECRET}@/?region_name=us-east-1")
    assert BaseHook.get_connection("lake").password == "${LAKE_SECRET}"


def test_ruff_moves_imports_only_with_unsafe_fixes(tmp_path):
    """Lesson 17: `--fix` alone renames the argument and leaves the import."""
    path = tmp_path / "old.py"
    path.write_text("from airflow import DAG\n\nDAG('old', schedule_interval='@daily')\n")
    command = [
        sys.executable,
        "-m",
        "ruff",
        "check",
        "--isolated",
        "--no-cache",
        "--select=AIR3",
        "--fix",
        path,
    ]
    subprocess.run(command, capture_output=True)
    assert path.read_text() == "from airflow import DAG\n\nDAG('old', schedule='@daily')\n"
    subprocess.run([*command, "--unsafe-fixes"], capture_output=True)
    assert "from airflow.sdk import DAG" in path.read_text()


@pytest.mark.parametrize(("dag_id", "delay"), [("daily", timedelta(0)), ("interval", timedelta(days=1))])
def test_daily_starts_a_run_as_its_day_begins_and_an_interval_once_it_is_over(cluster, dag_id, delay):
    """Lesson 17: the runs that a scheduler starts by itself. It does not catch up on earlier days."""
    path = f"/dags/{dag_id}/dagRuns"
    run = wait_until(lambda: list(cluster.api.each(path, "dag_runs", run_type="scheduled")))[0]
    day, due = (datetime.fromisoformat(run[name]) for name in ("logical_date", "run_after"))
    assert due - day == delay
    assert timedelta(0) <= datetime.now(UTC) - due < timedelta(days=1, hours=1)


# Lesson 18


def test_airflow_fail_exception_is_not_retried(runs):
    """Lesson 18: it fails a task without retries."""
    record = runs.quality.wait(expect_failure=True).tasks["check"]
    assert (record["try_number"], record["max_tries"]) == (1, 2)


def dates_to_backfill(cluster, dag_id, **options):
    dates = {"from_date": "2013-02-07T00:00:00Z", "to_date": "2013-02-09T00:00:00Z"}
    answer = cluster.api.call("POST", "/backfills/dry_run", json={"dag_id": dag_id, **dates, **options})
    return [each["logical_date"][8:10] for each in answer["backfills"]]


def test_a_backfill_needs_a_schedule(cluster):
    """Lesson 18: a DAG without one has no dates to run for."""
    with pytest.raises(LabError, match="does not support backfills"):
        dates_to_backfill(cluster, "quality")


def test_a_backfill_passes_over_dates_that_have_a_run_unless_told_to_reprocess(cluster):
    """Lesson 18: by default it repeats neither a finished day nor a failed one."""
    cluster.trigger("daily", "2013-02-07").wait()
    failed = cluster.trigger("daily", "2013-02-08").wait()
    cluster.api.call("PATCH", f"/dags/daily/dagRuns/{failed.run_id}", json={"state": "failed"})
    assert dates_to_backfill(cluster, "daily") == ["09"]
    assert dates_to_backfill(cluster, "daily", reprocess_behavior="failed") == ["08", "09"]
    assert dates_to_backfill(cluster, "daily", reprocess_behavior="completed") == ["07", "08", "09"]


def test_to_run_a_day_again_clear_its_run(cluster):
    """Lesson 18: a scheduler allows one run for each logical date."""
    run = cluster.trigger("daily", "2013-02-11").wait()
    again = cluster.api.post("/dags/daily/dagRuns", json={"logical_date": "2013-02-11T00:00:00Z"})
    assert again.status_code == 409
    first_end = run.tasks["nothing"]["end_date"]
    cluster.api.call("POST", f"/dags/daily/dagRuns/{run.run_id}/clear", json={"dry_run": False})
    assert run.wait().tasks["nothing"]["end_date"] > first_end
