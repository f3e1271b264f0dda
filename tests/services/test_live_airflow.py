"""The live Airflow. The tests share one, and those that end it come last."""

import json
import os
import subprocess
import sys
import textwrap
from contextlib import suppress
from datetime import date

import psutil
import pytest
import requests

from helpers.common.errors import LabError
from helpers.common.redaction import CREDENTIAL
from helpers.services.live_airflow import LiveAirflow
from helpers.services.metadata_database import copy_migrated_database
from tests.support import wait_until

WORK = """
    import time
    from datetime import datetime
    from pathlib import Path

    from airflow.sdk import Connection, dag, task

    @dag(start_date=datetime(2013, 2, 1), is_paused_upon_creation=True)
    def work():
        @task
        def echo(ds=None, dag_run=None):
            return ds, dag_run.conf

        @task
        def double(number):
            return 2 * number

        @task
        def look_up():
            print("the password is", Connection.get("stored").password)
            return [Connection.get(conn_id).host for conn_id in ("stored", "inherited")]

        echo(), double.expand(number=[1, 2]), look_up()

    @dag
    def failing():
        @task
        def explode():
            raise ValueError("<b>no such flight</b>")

        @task
        def after():
            pass

        explode() >> after()

    @dag
    def gated():
        @task
        def wait_at_gate(dag_run=None):
            print("waiting")
            while not Path(dag_run.conf["gate"]).exists():
                time.sleep(0.1)

        wait_at_gate()

    work(), failing(), gated()
"""

ONE_TASK = """
    from airflow.sdk import dag, task

    @dag
    def {name}():
        @task
        def answer():
            return {value}

        answer()

    {name}()
"""


def write(path, source):
    path.write_text(textwrap.dedent(source))
    return path


def processes_of(home):
    """Every process that works in the folder. All of a family's do."""
    return [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(home)]


def still_running(processes):
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW_CONN_INHERITED", "http://from-the-kernel.invalid")
        patch.setenv("AIRFLOW__CORE__LOAD_EXAMPLES", "True")
        patch.setenv("AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS", "True")
        live = LiveAirflow(copy_migrated_database)
    try:
        live.add_connection(
            "stored", {"conn_type": "http", "host": "stored.invalid", "password": "tulip-2024"}
        )
        assert live.deploy(write(tmp_path_factory.mktemp("dags") / "work.py", WORK)) == [
            "failing",
            "gated",
            "work",
        ]
        yield live
    finally:
        live.stop()


def test_all_four_components_are_healthy(live):
    health = live.api.get("/monitor/health").json()
    parts = ("metadatabase", "scheduler", "dag_processor", "triggerer")
    assert [health[part]["status"] for part in parts] == ["healthy"] * 4


def test_it_has_one_listener_and_that_on_loopback(live):
    sockets = [socket for process in processes_of(live.home) for socket in process.net_connections()]
    assert [tuple(socket.laddr) for socket in sockets if socket.status == "LISTEN"] == [
        ("127.0.0.1", live.port)
    ]


def test_it_needs_its_random_password_whatever_the_kernel_sets(live):
    assert CREDENTIAL.fullmatch(live.password)
    assert requests.get(f"{live.url}/api/v2/connections").status_code == 401
    guess = {"username": live.login, "password": "admin"}
    assert requests.post(f"{live.url}/auth/token", json=guess).status_code == 401


def test_it_shows_a_link_and_the_login(live):
    assert f'href="{live.url}"' in live._repr_html_()
    assert live.password in live._repr_html_()
    assert (
        repr(live) == f"Airflow is running at {live.url}\nLog in as admin with the password {live.password}"
    )


def test_a_run_gives_states_return_values_and_masked_logs(live):
    run = live.trigger("work", "2013-02-08", conf={"airport": "JFK"}).wait()
    assert run.state == "success"
    assert run.states == dict.fromkeys(["double[0]", "double[1]", "echo", "look_up"], "success")
    assert run.xcom == {
        "double[0]": 2,
        "double[1]": 4,
        "echo": ("2013-02-08", {"airport": "JFK"}),
        "look_up": ["stored.invalid", "from-the-kernel.invalid"],
    }
    assert "the password is ***" in run.logs["look_up"]
    assert run.logs["double[1]"] == ["Done. Returned value was: 4"]
    with pytest.raises(LabError, match="expected to fail"):
        run.wait(expect_failure=True)


def test_a_real_log_has_the_gaps_in_masking_that_the_lessons_teach(live, tmp_path):
    extra = {"api_key": "first-value", "pwd": "second-value"}
    live.add_connection("odd", {"conn_type": "ftp", "password": "1234", "extra": extra})
    source = ONE_TASK.format(name="gaps", value="print(odd.password, *odd.extra_dejson.values())")
    source = source.replace("return ", 'odd = Connection.get("odd"); ').replace(
        "import ", "import Connection, "
    )
    live.deploy(write(tmp_path / "gaps.py", source))
    assert "1234 *** second-value" in live.trigger("gaps").wait().logs["answer"]


def test_a_failed_run_raises_with_the_tasks_own_error(live):
    run = live.trigger("failing")
    with pytest.raises(LabError, match=r"explode: .*ValueError: <b>no such flight</b>"):
        run.wait()
    assert run.wait(expect_failure=True).states == {"after": "upstream_failed", "explode": "failed"}
    assert run.logs["after"] == []
    assert repr(run) == "failing: failed\n  after: upstream_failed\n  explode: failed"
    with pytest.raises(LabError, match="ended and did not reach after=running"):
        run.wait_for(after="running")
    with pytest.raises(LabError, match=r"no task aftr\. Its tasks are after, explode"):
        run.wait_for(aftr="running")


def test_a_date_before_the_start_date_is_not_a_success(live):
    with pytest.raises(LabError, match="had no tasks"):
        live.trigger("work", "2012-01-01").wait()


def test_a_run_can_be_watched_and_then_replaced(live, tmp_path):
    conf = {"gate": str(tmp_path / "open")}
    first = live.trigger("gated", "2013-02-09", conf).wait_for(wait_at_gate="running")
    assert set(first.logs["wait_at_gate"]) <= {"waiting"}
    with pytest.raises(LabError, match=r"(?s)did not end within 0\.1 seconds.*wait_at_gate: running"):
        first.wait(timeout=0.1)
    with pytest.raises(LabError, match="is still running"):
        live.trigger("gated", "2013-02-09", conf)
    (tmp_path / "open").touch()
    first.wait()
    second = live.trigger("gated", date(2013, 2, 9), conf).wait()
    assert [run["dag_run_id"] for run in live.api.each("/dags/gated/dagRuns", "dag_runs")] == [second.run_id]


def test_a_file_that_fails_to_import_shows_its_error_and_can_be_mended(live, tmp_path):
    path = tmp_path / "my dág.py"
    with pytest.raises(
        LabError, match=r"(?s)could not import my dág\.py.*No module named 'no_such_provider'"
    ):
        live.deploy(write(path, "import no_such_provider  # for an Airflow DAG"))
    with pytest.raises(LabError, match="SyntaxError"):
        live.deploy(write(path, "from airflow.sdk import dag,"))
    assert live.deploy(write(path, ONE_TASK.format(name="mended", value=1))) == ["mended"]


def test_a_file_with_no_dag_says_so(live, tmp_path):
    uncalled = ONE_TASK.format(name="uncalled", value=1).removesuffix("uncalled()\n")
    with pytest.raises(LabError, match="found no DAG"):
        live.deploy(write(tmp_path / "uncalled.py", uncalled))
    assert live.deploy(write(tmp_path / "uncalled.py", ONE_TASK.format(name="called", value=1))) == ["called"]


def test_a_run_uses_the_files_as_last_deployed(live, tmp_path):
    source = ONE_TASK.format(name="edited", value="__import__('companion').VALUE")
    for value in ("<i>", "<u>"):
        live.deploy(
            write(tmp_path / "edited.py", source), write(tmp_path / "companion.py", f"VALUE = {value!r}")
        )
        run = live.trigger("edited").wait()
        assert run.xcom == {"answer": value}
        assert value not in run._repr_html_()


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("absent.py", None, "There is no file"),
        ("dag.txt", "airflow dag", r"ends in \.py"),
        ("plain.py", "print(1)", "would skip plain.py"),
    ],
)
def test_a_file_that_airflow_would_pass_over_is_refused(live, tmp_path, name, source, message):
    path = write(tmp_path / name, source) if source else tmp_path / name
    with pytest.raises(LabError, match=message):
        live.deploy(path)


def test_an_unknown_dag_or_a_bad_date_is_refused(live):
    with pytest.raises(LabError, match=r"no DAG 'wrok'.*work"):
        live.trigger("wrok")
    with pytest.raises(LabError, match="not a date"):
        live.trigger("work", "8 February")


def test_adding_a_connection_again_replaces_it(live):
    live.add_connection("again", {"conn_type": "http", "host": "old.invalid", "port": 1})
    live.add_connection("again", {"conn_type": "http", "host": "new.invalid", "extra": {"verify": False}})
    stored = live.api.get("/connections/again").json()
    assert (stored["host"], stored["port"], json.loads(stored["extra"])) == (
        "new.invalid",
        None,
        {"verify": False},
    )


def test_a_refusal_gives_the_reason_and_not_the_password(live):
    with pytest.raises(LabError, match="422: conn_type: Field required") as refusal:
        live.add_connection("untyped", {"password": "tulip-2024"})
    assert "tulip" not in str(refusal.value)


def test_a_list_is_read_to_its_last_page(live):
    every = [dag["dag_id"] for dag in live.api.get("/dags").json()["dags"]]
    assert len(every) > 2
    assert [dag["dag_id"] for dag in live.api.each("/dags", "dags", limit=2)] == every


def test_a_component_that_dies_is_named(live, tmp_path):
    run = live.trigger("gated", conf={"gate": str(tmp_path / "never")}).wait_for(wait_at_gate="running")
    log = str(live.home / "triggerer.log")
    writers = [p for p in processes_of(live.home) if log in [file.path for file in p.open_files()]]
    next(process for process in writers if process.parent() not in writers).kill()
    with pytest.raises(LabError, match="The triggerer has stopped"):
        run.wait()


def test_reset_empties_it_and_keeps_its_address(live, capsys):
    before, address = processes_of(live.home), repr(live)
    live.reset()
    assert (
        capsys.readouterr().out
        == "Starting Airflow: api-server, scheduler, dag-processor, triggerer, ready.\n"
    )
    assert not still_running(before)
    assert repr(live) == address
    assert [live.api.get(path).json()["total_entries"] for path in ("/dags", "/connections")] == [0, 0]


def test_stop_leaves_nothing_and_later_calls_say_so(live):
    processes = processes_of(live.home)
    live.stop()
    live.stop()
    assert len(processes) > 4
    assert not still_running(processes)
    assert not live.home.exists()
    for call in (lambda: live.trigger("work"), lambda: live.add_connection("late", {"conn_type": "http"})):
        with pytest.raises(LabError, match="is not running"):
            call()


def test_it_ends_with_its_owner_running_tasks_included(tmp_path):
    script = f"""
        import time
        from helpers import start_lab

        live = start_lab().airflow()
        live.deploy({str(write(tmp_path / "work.py", WORK))!r})
        live.trigger("gated", conf={{"gate": "never"}}).wait_for(wait_at_gate="running")
        print(live.home, flush=True)
        time.sleep(600)
    """
    with subprocess.Popen(
        [sys.executable, write(tmp_path / "owner.py", script)], stdout=subprocess.PIPE
    ) as owner:
        home = next(os.fsdecode(line).strip() for line in owner.stdout if line.startswith(b"/"))
        processes = psutil.Process(owner.pid).children(recursive=True)
        owner.kill()
    assert len(processes) > 10
    wait_until(lambda: not still_running(processes) and not os.path.exists(home))


def test_a_start_that_fails_shows_airflows_own_words():
    homes = []

    def prepare(home):
        homes.append(home)
        copy_migrated_database(home)

    with pytest.raises(LabError, match="no_such_module"):
        LiveAirflow(prepare, environment={"AIRFLOW__CORE__AUTH_MANAGER": "no_such_module.Manager"})
    assert not homes[0].exists()


def test_a_provider_that_cannot_be_installed_is_refused(tmp_path):
    with pytest.raises(LabError, match="is neither"):
        LiveAirflow(copy_migrated_database, provider=tmp_path)
    (tmp_path / "pyproject.toml").write_text("[project")
    with pytest.raises(LabError, match=r"(?s)installing the provider.*TOML"):
        LiveAirflow(copy_migrated_database, provider=tmp_path)
