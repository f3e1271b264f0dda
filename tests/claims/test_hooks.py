"""What lessons 04 to 07 say about hooks and no cell shows. A failure means that a lesson needs mending."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest.mock import create_autospec, patch

import pandas as pd
import pytest
from airflow.configuration import conf
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.http.hooks.http import HttpHook
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, task
from moto import mock_aws

from helpers.common.errors import LabError
from helpers.lab import register
from helpers.services.sqlite import Sqlite

pytestmark = pytest.mark.usefixtures("lab")

DAGS = """
import subprocess
from datetime import datetime

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task

NEVER_LEFT = "SELECT COUNT(*) FROM flights WHERE dep_time IS NULL AND flight_date = ?"
hook = SqliteHook(sqlite_conn_id="hooks_flights")
TOTAL = hook.get_first("SELECT COUNT(*) FROM flights")[0]
hook.run("INSERT INTO loads VALUES (1)")


@task
def with_default(ds=None):
    return hook.get_first(NEVER_LEFT, parameters=[ds])[0]


@task
def without_default(ds):
    return hook.get_first(NEVER_LEFT, parameters=[ds])[0]


with DAG("hooks_dated"):
    @task
    def look_around():
        import hooks_neighbour

        command = "airflow config get-value database sql_alchemy_conn".split()
        result = subprocess.run(command, capture_output=True, text=True)
        return {"total": TOTAL, "neighbour": hooks_neighbour.NAME, "config": [result.returncode, result.stderr]}

    @task.branch
    def choose():
        return "chosen"

    without_default()
    look_around()
    chosen, other, join = (EmptyOperator(task_id=name) for name in ["chosen", "other", "join"])
    choose() >> [chosen, other, join]
    chosen >> join

with DAG("hooks_undated"):
    with_default()
    without_default()
    SQLExecuteQueryOperator(task_id="template", conn_id="hooks_flights", sql=NEVER_LEFT, parameters=["{{ ds }}"])

with DAG("hooks_xcom"):
    task(task_id="hook")(lambda: hook)()
    SQLExecuteQueryOperator(task_id="blob", conn_id="hooks_flights", sql="SELECT x'00'")

for dag_id, options in [("hooks_daily", {}), ("hooks_catchup", {"catchup": True})]:
    with DAG(dag_id, schedule="@daily", start_date=datetime(2013, 2, 1), **options):
        SQLExecuteQueryOperator(task_id="count", conn_id="hooks_never_added", sql="SELECT 1")
"""


@pytest.fixture
def hook(tmp_path):
    scores = SqliteHook(register("scores", {"conn_type": "sqlite", "host": str(tmp_path / "scores.db")}))
    scores.run(
        [
            "CREATE TABLE scores (name TEXT PRIMARY KEY, score INTEGER)",
            "INSERT INTO scores VALUES ('Ali', 82)",
        ]
    )
    return scores


@pytest.fixture(scope="module")
def runs(live, tmp_path_factory):
    """One file of DAGs on the live Airflow, and a finished run of three of them."""
    folder = tmp_path_factory.mktemp("hooks")
    flights = Sqlite(folder / "flights.db")
    live.add_connection("hooks_flights", flights.connection())
    (folder / "hooks_claims.py").write_text(DAGS)
    (folder / "hooks_neighbour.py").write_text("NAME = 'neighbour'")
    with closing(sqlite3.connect(flights.path)) as database:
        database.execute("CREATE TABLE loads (n)")
        started = datetime.now(UTC)
        dag_ids = live.deploy(folder / "hooks_claims.py", folder / "hooks_neighbour.py")
        loads_before = len(database.execute("SELECT * FROM loads").fetchall())
        dated, undated, xcom = (
            live.trigger("hooks_dated", "2013-02-08"),
            live.trigger("hooks_undated"),
            live.trigger("hooks_xcom"),
        )
        return SimpleNamespace(
            started=started,
            dag_ids=dag_ids,
            dated=dated.wait(300),
            undated=undated.wait(300, expect_failure=True),
            xcom=xcom.wait(300, expect_failure=True),
            loads_before=loads_before,
            loads_after=len(database.execute("SELECT * FROM loads").fetchall()),
        )


def test_a_real_tasks_log_holds_the_statement_and_its_values(runs):
    """Lesson 04: in a task the line goes to the task's log."""
    assert any(
        line.endswith("= ?, parameters: ['2013-02-08']") for line in runs.dated.logs["without_default"]
    )


def test_a_failed_insert_logs_its_values_despite_log_sql(hook, lab, capsys):
    """Lesson 04: `log_sql=False` drops the line `Running statement`, and no other."""
    quiet = SqliteHook(sqlite_conn_id="scores", log_sql=False)
    with lab.logs(), pytest.raises(sqlite3.IntegrityError):
        quiet.get_first("SELECT ?", parameters=["Budi"])
        quiet.insert_rows("scores", [("Ali", 74)])
    logged = "".join(capsys.readouterr())
    assert "Budi" not in logged
    assert "Ali" in logged


def test_each_method_opens_a_link_and_closes_it(hook):
    """Lesson 04: and a cursor's values are a plain second argument."""
    links = [hook.get_conn() for _ in range(4)]
    with pytest.raises(TypeError):
        links[0].cursor().execute("SELECT ?", parameters=[1])
    with patch.object(hook, "get_conn", side_effect=links):
        hook.get_records("SELECT 1")
        hook.get_first("SELECT 1")
        hook.run("SELECT 1")
        hook.insert_rows("scores", [("Budi", 74)])
    for link in links:
        with pytest.raises(sqlite3.ProgrammingError, match="closed"):
            link.execute("SELECT 1")


def test_sqlite_undoes_changes_to_rows_but_not_a_drop_that_comes_first(hook):
    """Lesson 04: the driver begins a transaction only at an INSERT, UPDATE or DELETE."""
    for statement, left in [("DELETE FROM scores", 1), ("DROP TABLE scores", 0)]:
        with closing(hook.get_conn()) as conn:
            conn.execute(statement)
        assert hook.get_first("SELECT COUNT(*) FROM sqlite_master WHERE name = 'scores'") == (left,)
        assert not left or hook.get_records("SELECT * FROM scores") == [("Ali", 82)]


def test_conn_id_sends_a_sql_hook_to_the_default_database(hook, lab):
    """Lesson 04: where `sqlite_default` exists, the query quietly runs on it."""
    lab.sqlite("sqlite_default")
    assert SqliteHook(conn_id="scores").get_first("SELECT COUNT(*) FROM flights") == (12222,)
    assert PostgresHook(conn_id="scores").get_conn_id() == "postgres_default"


@pytest.mark.parametrize("hook_class", [S3Hook, HttpHook])
def test_s3_and_http_hooks_refuse_conn_id(hook_class):
    """Lesson 04: it is the SQL hooks that ignore the argument."""
    with pytest.raises(TypeError, match="unexpected keyword argument 'conn_id'"):
        hook_class(conn_id="flights")


@pytest.mark.parametrize("rows", ["1", "score IS NULL", "score IS NOT NULL", "0"])
def test_stated_types_do_not_depend_on_which_rows_come_back(hook, rows):
    """Lesson 05: they hold with gaps, with nothing but gaps and with no rows."""
    hook.insert_rows("scores", [("Budi", None)])
    sql = f"SELECT '2013-02-08' AS day, score FROM scores WHERE {rows}"
    frame = hook.get_df(sql, parse_dates=["day"], dtype={"score": "Int64"})
    assert (frame["day"].dtype.kind, frame["score"].dtype) == ("M", "Int64")


def test_get_df_by_chunks_streams_on_sqlite(hook):
    """Lesson 05: the first chunk arrives before the last row, which fails, is computed."""
    last_row_fails = """
        WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100)
        SELECT json(CASE n WHEN 100 THEN '{' ELSE n END) FROM numbers"""
    chunks = hook.get_df_by_chunks(last_row_fails, chunksize=10)
    assert len(next(chunks)) == 10
    with pytest.raises(sqlite3.OperationalError, match="malformed JSON"):
        list(chunks)


def test_to_sql_with_replace_drops_the_other_rows_and_the_keys(hook):
    """Lesson 05: afterwards the table takes a row that its primary key would have refused."""
    frame = pd.DataFrame({"name": ["Budi"], "score": [74]})
    for if_exists in ["replace", "append"]:
        frame.to_sql("scores", hook.get_sqlalchemy_engine(), index=False, if_exists=if_exists)
    assert hook.get_records("SELECT * FROM scores") == [("Budi", 74), ("Budi", 74)]


def test_the_dags_folder_is_on_a_real_tasks_import_path(runs):
    """Lesson 06: a task can import a module that lies beside the DAG files."""
    assert runs.dated.xcom["look_around"]["neighbour"] == "neighbour"


def test_autospec_refuses_only_the_arguments_that_the_real_method_would():
    """Lesson 06: a method that takes `**kwargs` lets a wrong name through, and so does the constructor."""
    hook_class = create_autospec(PostgresHook)
    hook = hook_class(conn_id="warehouse")
    hook.get_df("SELECT 1", params=[1])
    with pytest.raises(TypeError, match="params"):
        hook.get_records("SELECT 1", params=[1])


def test_a_connection_with_no_fields_uses_the_machines_keys_and_moto_supplies_dummies():
    """Lesson 06: the connection `aws://`."""
    os.environ.update(AIRFLOW_CONN_LAKE="aws://", AWS_ACCESS_KEY_ID="the-machines-key")
    assert S3Hook(aws_conn_id="lake").get_credentials().access_key == "the-machines-key"
    del os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
    with mock_aws():
        assert S3Hook(aws_conn_id="lake").get_credentials().access_key == "FOOBARKEY"


def test_mock_aws_starts_empty_and_lets_through_a_connection_with_its_own_endpoint(lab):
    """Lesson 06: with an `endpoint_url`, the hook writes to that server from inside the block."""
    os.environ["AIRFLOW_CONN_LAKE"] = "aws://"
    lab.s3("server")
    for conn_id, outlasts_the_block in [("lake", False), ("server", True)]:
        with mock_aws():
            S3Hook(aws_conn_id=conn_id).create_bucket("reports")
        with mock_aws():
            assert (
                bool(S3Hook(aws_conn_id=conn_id).get_conn().list_buckets()["Buckets"]) == outlasts_the_block
            )


def test_a_task_is_given_ds_without_a_default(runs):
    """Lesson 07: `def count(ds)` builds, and gets the run's logical date."""
    assert runs.dated.xcom["without_default"] == 472


def test_with_no_logical_date_a_default_hides_what_is_otherwise_an_error(runs):
    """Lesson 07: `ds=None` counts the flights of no day and succeeds. `ds` and `{{ ds }}` fail."""
    assert runs.undated.states == {
        "with_default": "success",
        "without_default": "failed",
        "template": "failed",
    }
    assert runs.undated.xcom["with_default"] == 0
    assert "missing 1 required positional argument: 'ds'" in "".join(runs.undated.logs["without_default"])
    assert "'ds' is undefined" in "".join(runs.undated.logs["template"])


@pytest.mark.parametrize("task_id", ["hook", "blob"])
def test_a_task_fails_if_its_result_cannot_be_an_xcom(runs, task_id):
    """Lesson 07: a hook cannot be one, and nor can an operator's rows that hold bytes."""
    assert runs.xcom.states[task_id] == "failed"
    assert "Cannot serialize object" in "".join(runs.xcom.logs[task_id])


def test_the_task_decorator_makes_a_python_operator():
    """Lesson 07: `@task` is a short way to write one."""
    with DAG("claim"):
        assert isinstance(task(task_id="only")(lambda: None)().operator, PythonOperator)


def test_a_branch_skips_the_other_tasks_unless_they_also_follow_the_chosen_one(runs):
    """Lesson 07: `join` directly follows the branch, was not chosen, and runs."""
    states = runs.dated.states
    assert (states["chosen"], states["other"], states["join"]) == ("success", "skipped", "success")


def test_a_daily_dag_goes_back_to_its_start_date_only_with_catchup(live, runs):
    """Lesson 07: without it, the first run is for the latest midnight."""

    def first_run(dag_id):
        return datetime.fromisoformat(live.api.call("GET", f"/dags/{dag_id}")["next_dagrun_logical_date"])

    assert first_run("hooks_catchup") == datetime(2013, 2, 1, tzinfo=UTC)
    assert runs.started - timedelta(days=1) < first_run("hooks_daily") <= datetime.now(UTC)


def test_a_new_dag_is_paused_by_default():
    """Lesson 07: a schedule starts no run until someone unpauses the DAG."""
    assert conf.get_default_value("core", "dags_are_paused_at_creation") == "True"


def test_python_passes_a_file_with_a_cycle_that_airflow_refuses(deploy, tmp_path):
    """Lesson 07: `python dag.py` shows that the file's Python runs, and no more."""
    source = """
        from airflow.providers.standard.operators.empty import EmptyOperator
        from airflow.sdk import DAG

        with DAG("hooks_cycle"):
            first, second = EmptyOperator(task_id="first"), EmptyOperator(task_id="second")
            first >> second >> first
    """
    with pytest.raises(LabError, match="Cycle detected"):
        deploy(source)
    (file,) = tmp_path.glob("*.py")
    result = subprocess.run([sys.executable, file], capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_loading_a_file_does_not_look_up_an_operators_connection(runs):
    """Lesson 07: a DAG whose id was never added loads all the same."""
    assert "hooks_daily" in runs.dag_ids


def test_a_real_task_is_not_told_where_the_metadata_database_is(runs):
    """Lesson 07: there, `airflow config get-value database sql_alchemy_conn` crashes."""
    status, errors = runs.dated.xcom["look_around"]["config"]
    assert status == 1
    assert "Could not parse SQLAlchemy URL" in errors


def test_top_level_code_reaches_a_stored_connection_at_each_load_and_each_tasks_start(runs):
    """Lesson 07: the dag-processor runs it, and so does each of the eight tasks that are not empty."""
    assert runs.loads_before >= 1
    assert runs.loads_after - runs.loads_before >= 8
    assert runs.dated.xcom["look_around"]["total"] == 12222


def test_a_dag_leaves_the_list_when_its_top_level_query_fails(live, deploy, hook, tmp_path):
    """Lesson 07: when the database is down the file fails to load, and its DAG is absent."""

    def listed():
        return "hooks_eager" in [dag["dag_id"] for dag in live.api.each("/dags", "dags")]

    source = """
        from airflow.providers.sqlite.hooks.sqlite import SqliteHook
        from airflow.sdk import DAG

        with DAG("hooks_eager"):
            SqliteHook(sqlite_conn_id="hooks_eager").get_first("SELECT * FROM scores")
    """
    live.add_connection("hooks_eager", {"conn_type": "sqlite", "host": hook.connection.host})
    deploy(source)
    assert listed()
    live.add_connection("hooks_eager", {"conn_type": "sqlite", "host": str(tmp_path / "gone" / "scores.db")})
    with pytest.raises(LabError, match="unable to open database file"):
        deploy(source)
    assert not listed()
