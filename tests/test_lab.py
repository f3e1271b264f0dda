import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from botocore.exceptions import ClientError

from helpers import start_lab
from helpers.common.errors import LabError
from helpers.lab.magic import airflow
from helpers.sandbox import scratch
from helpers.services import metadata_database
from tests.support import python, wait_until
from tools.kernel import Kernel

START = "from helpers import start_lab; lab = start_lab()\n"


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_data_is_the_published_slice(lab):
    lab.sqlite("flights")
    expected = {
        "flights": 12_222,
        "weather": 1_008,
        "planes": 2_137,
        "airlines": 16,
        "flights WHERE dep_time IS NULL": 1_061,
        "flights WHERE tailnum IS NULL": 392,
        "flights WHERE flight_date = '2013-02-08'": 930,
        "flights WHERE flight_date = '2013-02-08' AND dep_time IS NULL": 472,
        "flights WHERE flight_date = '2013-02-09'": 684,
        "flights WHERE flight_date = '2013-02-09' AND dep_time IS NULL": 393,
        "weather WHERE wind_speed > 1000": 1,
        "(SELECT DISTINCT flight_date, carrier, flight, origin FROM flights)": 12_222,
    }
    hook = SqliteHook("flights")
    assert {rows: hook.get_first(f"SELECT COUNT(*) FROM {rows}")[0] for rows in expected} == expected


def test_importing_the_helpers_and_showing_progress_does_not_import_airflow():
    assert (
        python("import sys, helpers; helpers.progress(); helpers.start_lab; print('airflow' in sys.modules)")
        == "False"
    )


def test_the_learners_world_has_no_effect_and_is_not_touched(tmp_path):
    own = {
        "airflow/airflow.cfg": "[core]\nparallelism = 77\n",
        ".aws/credentials": "[default]\naws_access_key_id = REAL\naws_secret_access_key = REAL\n",
        ".aws/config": "[default]\nregion = eu-north-1\n",
        ".aws/models/s3/2099-01-01/service-2.json": "theirs, and not even JSON",
        ".netrc": "default login real password real\n",
        ".pgpass": "*:*:*:*:real\n",
    }
    for name, text in own.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    before = files_under(tmp_path)
    code = """
import boto3, json, os, requests.utils
from airflow.configuration import conf
session = boto3.Session()
print(json.dumps({
    "parallelism": conf.getint("core", "parallelism"),
    "key": session.get_credentials().access_key,
    "region": session.region_name,
    "endpoint": session.client("s3").meta.endpoint_url.rpartition(":")[0],
    "metadata": os.environ["AWS_EC2_METADATA_DISABLED"],
    "netrc": requests.utils.get_netrc_auth("http://127.0.0.1/"),
    "proxies": requests.utils.get_environ_proxies("http://127.0.0.1/"),
    "pgpass": os.path.exists(os.environ["PGPASSFILE"]),
    "left": [name for name, value in os.environ.items() if "theirs" in value],
}))
"""
    names = "AIRFLOW_HOME AIRFLOW_CONFIG AIRFLOW_CONN_X AIRFLOW__CORE__PARALLELISM AWS_PROFILE AWS_ENDPOINT_URL_S3"
    variables = dict.fromkeys(
        [*names.split(), "PGPASSWORD", "PGSERVICE", "http_proxy", "ALL_PROXY"], "theirs"
    )
    cache = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
    assert json.loads(python(START + code, HOME=tmp_path, XDG_CACHE_HOME=cache, **variables)) == {
        "parallelism": 32,
        "key": "dummy-key",
        "region": "us-east-1",
        "endpoint": "http://127.0.0.1",
        "metadata": "true",
        "netrc": None,
        "proxies": {},
        "pgpass": False,
        "left": [],
    }
    assert {
        path: data for path, data in files_under(tmp_path).items() if "Caches" not in path.parts
    } == before


@pytest.mark.parametrize("size", [1, 2_000_000])
def test_a_mistyped_s3_id_is_refused_by_the_lab_itself(lab, size):
    with pytest.raises(ClientError, match="dummies"):
        S3Hook("mistyped").get_conn().put_object(Bucket="bucket", Key="key", Body=b"x" * size)


def test_importing_airflow_first_asks_for_a_restart(tmp_path):
    with Kernel(env=os.environ | {"AIRFLOW_HOME": str(tmp_path)}) as kernel:
        assert "Restart the kernel" in kernel.attempt("import airflow\n" + START)


def test_a_killed_kernels_home_is_swept_and_a_live_one_is_kept(tmp_path):
    options = {"env": os.environ | {"TMPDIR": str(tmp_path)}}
    with Kernel(**options) as killed, Kernel(**options) as alive:
        dead_home, live_home = (Path(kernel.run(START + "print(lab.home)")) for kernel in (killed, alive))
        os.kill(killed.pid, signal.SIGKILL)
        wait_until(lambda: not killed.manager.is_alive())
        assert dead_home.exists()
        python(START, TMPDIR=tmp_path)
        assert list(tmp_path.glob(scratch.PREFIX + "*")) == [live_home]


def running(*words):
    return [
        process
        for process in psutil.process_iter(["cmdline", "status"])
        if set(words) <= set(process.info["cmdline"] or []) and process.info["status"] != "zombie"
    ]


def kill_and_see_it_end(kernel, *words):
    (child,) = wait_until(lambda: set(running(*words)) & set(psutil.Process(kernel.pid).children(True)))
    time.sleep(1)  # For the watchdog's next look.
    child.suspend()  # So that it cannot end by itself.
    os.kill(kernel.pid, signal.SIGKILL)
    wait_until(lambda: child not in running(*words))


SHELL_TASK = """
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG
from helpers import run_dag
with DAG("shell") as dag:
    BashOperator(task_id="sleep", bash_command="sleep 765; true", env={"OWN": "environment"})
run_dag(dag)
"""


@pytest.mark.parametrize(
    ("cell", "words"),
    [(SHELL_TASK, ["sleep", "765"]), ("%airflow db migrate", ["db", "migrate"])],
    ids=["a task", "the magic"],
)
def test_a_killed_kernel_leaves_no_command_running_but_the_learners_own(kernel, cell, words):
    kernel.run(START + "import subprocess")
    own = psutil.Process(int(kernel.run("subprocess.Popen(['sleep', '600'], start_new_session=True).pid")))
    kernel.send(cell)
    kill_and_see_it_end(kernel, *words)
    assert own.status() == "sleeping"
    own.kill()


def test_a_killed_kernel_leaves_no_migration_running(tmp_path):
    with Kernel(env=os.environ | {"XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path)}) as kernel:
        kernel.send(START)
        kill_and_see_it_end(kernel, "db", "migrate")


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.9999])
def test_a_truncated_cache_is_built_again(tmp_path, monkeypatch, share):
    whole = metadata_database.migrated_database()
    cached = tmp_path / whole.name
    cached.write_bytes(whole.read_bytes()[: int(whole.stat().st_size * share)])
    monkeypatch.setattr(metadata_database, "user_cache_path", lambda *_, **__: tmp_path)
    if share != 0.5:  # One real migration is enough.
        monkeypatch.setattr(metadata_database, "_migrate", lambda path: path.write_bytes(whole.read_bytes()))
    with closing(sqlite3.connect(metadata_database.migrated_database())) as database:
        assert database.execute("SELECT count(*) FROM connection").fetchone() == (0,)
    assert cached.stat().st_size == whole.stat().st_size


@pytest.mark.parametrize("name", ["100%41 %(x)s", "a?b#c", "$HOME{x}", "it's:", "é and space"])
def test_any_temporary_folder_will_do(tmp_path, name):
    (tmp_path / name).mkdir()
    code = """
import os
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from helpers.lab.magic import airflow
os.environ["AIRFLOW_CONN_FLIGHTS"] = f"sqlite://{lab.sqlite().path}"
airflow("connections list")
print(SqliteHook("flights").get_first("SELECT count(*) FROM airlines"))
"""
    assert python(START + code, TMPDIR=tmp_path / name) == "No data found\n(16,)"


def test_a_module_that_is_written_again_runs_as_written(kernel):
    write = '%%writefile "{lab.home}/dags/mine.py"\nclass Hook:\n    def answer(self): return '
    kernel.run(START)
    kernel.run(write + "1")
    assert kernel.run("import mine\nfrom mine import Hook\nHook().answer()") == "1"
    kernel.run(write + "2")
    assert kernel.run("Hook().answer(), mine.Hook().answer()") == "(2, 2)"
    kernel.run(write + "(")
    assert "mine.py does not load, so its old code still runs. SyntaxError" in kernel.run("import mine")
    kernel.run(write + "3")
    assert kernel.run("Hook().answer()") == "3"


def test_starting_again_starts_afresh(lab, capsys):
    lab.sqlite("flights")
    airflow("connections add kept --conn-uri http://example.com")
    (lab.home / "dags" / "mine.py").write_text("VALUE = 1")
    assert __import__("mine").VALUE == 1
    lab = start_lab()
    (lab.home / "dags" / "mine.py").write_text("VALUE = 22")
    capsys.readouterr()
    airflow("connections list")
    assert capsys.readouterr().out == "No data found\n"
    assert "AIRFLOW_CONN_FLIGHTS" not in os.environ
    assert __import__("mine").VALUE == 22


def test_sqlite_is_reset_even_while_a_link_holds_a_lock(lab):
    with closing(sqlite3.connect(lab.sqlite("flights").path)) as forgotten:
        forgotten.execute("DELETE FROM airlines")
        lab.sqlite("flights")
        SqliteHook("flights").run("INSERT INTO airlines VALUES ('ZZ', 'New')")
        assert SqliteHook("flights").get_first("SELECT COUNT(*) FROM airlines") == (17,)


def test_logs_are_quiet_unless_asked_for_and_are_masked(lab, capsys):
    fields = lab.sqlite().connection() | {"extra": {"token": "tu/lip42"}}
    os.environ["AIRFLOW_CONN_FLIGHTS"] = json.dumps(fields)
    SqliteHook("flights").run("SELECT 1")
    with lab.logs():
        SqliteHook("flights").get_first("SELECT ?", ["tu%2Flip42"])
    assert capsys.readouterr().out == "INFO - Running statement: SELECT ?, parameters: ['***']\n"


def test_an_error_shows_the_learners_lines_and_keeps_the_rest_for_tb(kernel):
    kernel.run(START + "import json")
    (error,) = kernel.outputs(kernel.send("x = 1\njson.loads('')"))
    assert error["ename"] == "JSONDecodeError"
    assert error["traceback"][:-1] == ["line 2: json.loads('')"]
    assert "decoder.py" in str(kernel.outputs(kernel.send("%tb")))


@pytest.mark.parametrize(
    "command",
    [
        "connections list",
        "connections get shop -o json",
        "connections export - --file-format env",
        "connections get no",
    ],
)
def test_the_magic_prints_what_the_real_command_prints(lab, capsys, command):
    airflow("connections add shop --conn-uri postgres://etl:tulip42x@db.example.com/shop")
    capsys.readouterr()
    real = subprocess.run([sys.executable, "-m", "airflow", *command.split()], capture_output=True, text=True)
    try:
        airflow(command)
        failed = False
    except LabError:
        failed = True
    assert (*capsys.readouterr(), failed) == (real.stdout, real.stderr, bool(real.returncode))


def test_the_magic_leaves_the_kernel_as_it_found_it(kernel):
    kernel.run(START + "import logging, os, sys; from airflow.sdk import Connection")
    state = "dict(os.environ), sys.stdout, sys.stderr, logging.root.level, logging.root.handlers[:]"
    kernel.run(f"before = {state}\n%airflow connections add shop --conn-uri http://example.com")
    for command in ("get shop", "export - --file-format env", "list --verbose"):
        assert "shop" in kernel.run(f"%airflow connections {command}")
    assert "exit status 2" in kernel.attempt("%airflow connections nonsense")
    assert kernel.run(f"print(before == ({state}))") == "True"
    assert "isn't defined" in kernel.attempt("Connection.get('shop')")


@pytest.mark.parametrize(
    ("ending", "stored"),
    [("a # it's a comment", "a"), ("a#b", "a#b"), ("'#a' #", "#a"), ("'a # b'\t#c", "a # b"), ("\\#a", "#a")],
)
def test_the_magic_reads_comments_as_a_shell_does(lab, capsys, ending, stored):
    airflow(f"variables set note {ending}")
    capsys.readouterr()
    airflow("variables get note  # Shows it.")
    assert capsys.readouterr().out == stored + "\n"


def test_the_magic_follows_a_changed_setting(lab, capsys):
    os.environ["AIRFLOW__CORE__DAGS_FOLDER"] = "/elsewhere"
    airflow("config get-value core dags_folder")
    assert capsys.readouterr().out == "/elsewhere\n"


def test_the_magic_stores_passwords_encrypted(lab):
    airflow("connections add shop --conn-uri postgres://etl:tulip42x@db.example.com")
    with closing(sqlite3.connect(lab.home / "airflow.db")) as database:
        assert database.execute("SELECT password FROM connection").fetchone()[0].startswith("gAAAA")


@pytest.mark.parametrize(
    ("line", "says"), [("standalone", "lab.airflow"), ("version 'x", "no closing quotation")]
)
def test_the_magic_refuses_clearly(lab, line, says):
    with pytest.raises(LabError, match=says):
        airflow(line)
