import asyncio
import json
import logging
import os
import signal
import sys
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import psutil
import pytest
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.providers.standard.sensors.date_time import DateTimeSensorAsync
from airflow.sdk import DAG, BaseOperator, Connection, dag, task
from airflow.triggers.base import BaseTrigger

from helpers import run_dag, start_lab
from helpers.common.errors import LabError
from helpers.lab.magic import airflow
from helpers.runner import RunFailed
from helpers.sandbox.airflow_import import quick_imports
from tests.support import wait_until

pytestmark = pytest.mark.usefixtures("lab")


def calling(function, **options):
    with DAG("trial") as built:
        PythonOperator(task_id="only", python_callable=function, **options)
    return built


def test_an_edited_dag_runs_as_edited(capsys):
    for names in (["a"], ["a", "b"], ["c"]):
        with DAG("edited") as built:
            for name in names:
                PythonOperator(task_id=name, python_callable=lambda ti: ti.task_id * 2)
        assert run_dag(built, "2013-02-08").xcom == {name: name * 2 for name in names}
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("day", ["2013-02-08", date(2013, 2, 8), datetime(2013, 2, 8, 12, tzinfo=UTC)])
def test_the_logical_date_reaches_the_task(day):
    assert run_dag(calling(lambda ds: ds), logical_date=day).xcom["only"] == "2013-02-08"


def test_logs_prints_and_xcoms_are_kept_in_order():
    def work(ti):
        print("printed")
        logging.getLogger("mine").info("logged %s", 1)
        ti.xcom_push("extra", (1, 2))
        return {"rows": 3}

    assert run_dag(calling(work)).text().splitlines() == [
        "DAG trial: success",
        "  only: success",
        "    printed",
        "    INFO - logged 1",
        "    pushed extra = (1, 2)",
        "    returned {'rows': 3}",
    ]


def test_secrets_are_masked_everywhere_but_in_the_values():
    os.environ["AIRFLOW_CONN_SHOP"] = json.dumps({"conn_type": "http", "password": "tu/lip42"})

    def leak(ti):
        connection = Connection.get("shop")
        print(connection, connection.get_uri())
        ti.xcom_push("api_key", "poppy-12")
        ti.xcom_push("uri", connection.get_uri())
        raise ValueError(connection.password)

    run = run_dag(calling(leak), expect_failure=True)
    shown = run.text() + run._repr_html_() + run.why_failed() + str(run.logs)
    assert "lip42" not in shown
    assert "pushed api_key = '***'" in shown
    assert run.pushed["only"]["api_key"] == "poppy-12"


def test_what_a_task_prints_stays_text():
    assert "&lt;b&gt;" in (html := run_dag(calling(lambda: print("<b>") or "<b>"))._repr_html_())
    assert "<b>" not in html


def test_retries_branches_and_mapping():
    @dag
    def mixed():
        @task(retries=1, retry_delay=timedelta(0))
        def flaky(ti=None):
            if ti.try_number == 1:
                raise ValueError("first try")
            return list(range(12))

        @task
        def double(number):
            return number * 2

        @task.branch
        def choose():
            return "left"

        double.expand(number=flaky())
        choose() >> [EmptyOperator(task_id="right"), EmptyOperator(task_id="left")]

    run = run_dag(mixed())
    assert list(run.states.items()) == [
        ("choose", "success"),
        ("flaky", "success"),
        ("double", "success"),
        ("left", "success"),
        ("right", "skipped"),
    ]
    assert run.xcom["double"] == list(range(0, 24, 2))
    assert (run.logs["flaky"][0], run.errors) == ("ERROR - ValueError: first try", {})


def test_deferral_works_under_a_running_event_loop():
    with DAG("deferring") as built:
        DateTimeSensorAsync(task_id="wait", target_time=datetime(2013, 2, 8, tzinfo=UTC))

    async def as_in_a_kernel():
        before = asyncio.get_running_loop(), asyncio.current_task()
        return run_dag(built, time_limit=30).state, before == (
            asyncio.get_running_loop(),
            asyncio.current_task(),
        )

    assert asyncio.run(as_in_a_kernel()) == ("success", True)


class BrokenTrigger(BaseTrigger):
    def serialize(self):
        return f"{__name__}.BrokenTrigger", {}

    async def run(self):
        raise OSError("the trigger broke")
        yield


class Defers(BaseOperator):
    def execute(self, context):
        self.defer(trigger=BrokenTrigger(), method_name="execute")


def test_a_triggers_error_is_the_tasks_error():
    with DAG("deferring") as built:
        Defers(task_id="wait")
    with pytest.raises(RunFailed, match="wait failed with OSError: the trigger broke"):
        run_dag(built)


def test_template_files_are_found_and_their_edits_are_seen(kernel, tmp_path):
    (tmp_path / "in_a_module.py").write_text(
        "from airflow.providers.standard.operators.bash import BashOperator\n"
        "from airflow.sdk import dag\n"
        "@dag\n"
        "def scripted(): BashOperator(task_id='t', bash_command='say.sh')"
    )
    kernel.run(f"""
import sys
from helpers import run_dag, start_lab
lab = start_lab()
sys.path.append({str(tmp_path)!r})
from in_a_module import *
(lab.home / "dags" / "cell.sh").write_text("echo beside the cell")
of_the_module = scripted()
of_the_cell = dag(lambda: BashOperator(task_id="t", bash_command="cell.sh"), dag_id="cell")()
""")
    assert kernel.run("run_dag(of_the_cell).xcom") == "{'t': 'beside the cell'}"
    for word in ("first", "edited"):
        (tmp_path / "say.sh").write_text(f"echo {word}")
        assert kernel.run("run_dag(of_the_module).xcom") == f"{{'t': '{word}'}}"


def test_a_failed_run_raises_with_the_tasks_own_error():
    with pytest.raises(RunFailed, match="only failed with ZeroDivisionError"):
        run_dag(calling(lambda: 1 / 0))
    assert run_dag(calling(lambda: 1 / 0), expect_failure=True).state == "failed"


def test_a_run_with_no_tasks_raises():
    with DAG("late", start_date=datetime(2020, 1, 1)) as built:
        EmptyOperator(task_id="nothing")
    with pytest.raises(RunFailed, match="start_date is 2020-01-01"):
        run_dag(built, "2013-02-08")
    with pytest.raises(RunFailed, match="has no tasks"):
        run_dag(DAG("empty"))


def test_wrong_arguments_are_named():
    with pytest.raises(LabError, match="when you call it"):
        run_dag(dag(lambda: None))
    with pytest.raises(LabError, match="not a date"):
        run_dag(calling(print), "08/02/2013")


def deferring_for_ever():
    with DAG("for_ever") as built:
        DateTimeSensorAsync(task_id="wait", target_time=datetime(2999, 1, 1, tzinfo=UTC))
    return built


@pytest.mark.parametrize(
    "build",
    [lambda: calling(lambda: time.sleep(600)), lambda: calling(lambda: 1 / 0, retries=1), deferring_for_ever],
    ids=["sleep", "default retry delay", "deferral"],
)
def test_the_time_limit_stops_a_run_and_the_next_one_works(build):
    run_dag(calling(lambda: 0))
    with pytest.raises(RunFailed, match=r"time limit of 1\.5 s"):
        run_dag(build(), time_limit=1.5)
    assert run_dag(calling(lambda: 7)).xcom["only"] == 7


def test_a_stopped_run_ends_its_shell_command():
    with DAG("shell") as built:
        BashOperator(task_id="sleep", bash_command="sleep 654")
    with pytest.raises(RunFailed, match="time limit"):
        run_dag(built, time_limit=2)
    wait_until(
        lambda: (
            not [
                c for c in psutil.Process().children(True) if c.status() != "zombie" and "654" in c.cmdline()
            ]
        )
    )


def test_an_interrupt_stops_the_whole_run(kernel, tmp_path):
    request = kernel.send(f"""
import pathlib, time
from helpers import run_dag, start_lab
start_lab()
from airflow.sdk import dag, task

@dag
def slow():
    @task(retries=3)
    def first():
        pathlib.Path({str(tmp_path)!r}, "first").touch()
        time.sleep(600)
    @task(trigger_rule="all_done")
    def second():
        pathlib.Path({str(tmp_path)!r}, "second").touch()
    first() >> second()

run_dag(slow())
""")
    wait_until((tmp_path / "first").exists)
    kernel.manager.interrupt_kernel()
    assert kernel.outputs(request)[-1]["ename"] == "KeyboardInterrupt"
    assert not (tmp_path / "second").exists()
    assert kernel.run("run_dag(dag(lambda: task(lambda: 7, task_id='t')(), dag_id='d')()).xcom") == "{'t': 7}"


def test_an_interrupt_that_a_task_swallows_is_sent_again():
    def stubborn():
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        time.sleep(600)

    with pytest.raises(KeyboardInterrupt, match="The run was stopped"):
        run_dag(calling(stubborn))


@pytest.fixture
def interruptible():
    """As a running cell is. A shell starts a background job with SIGINT ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


def test_an_interrupt_lets_an_import_finish(lab, interruptible):
    (lab.home / "dags" / "slow.py").write_text(
        "import signal\nsignal.raise_signal(signal.SIGINT)\nWHOLE = True"
    )
    with pytest.raises(KeyboardInterrupt):
        run_dag(calling(lambda: __import__("slow") and time.sleep(600)))
    assert sys.modules.pop("slow").WHOLE
    with pytest.raises(KeyboardInterrupt), quick_imports():
        __import__("slow")
    assert sys.modules["slow"].WHOLE


def test_nothing_is_left_behind():
    def state():
        return dict(os.environ), [
            signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)
        ]

    before = state()
    run_dag(calling(lambda: 1, execution_timeout=timedelta(minutes=1)))
    assert state() == before


def test_a_task_sees_todays_database_after_the_lab_starts_again():
    for host in ("first.example.com", "second.example.com"):
        start_lab()
        airflow(f"connections add shop --conn-uri http://{host}")
        assert run_dag(calling(lambda: Connection.get("shop").host)).xcom["only"] == host


def test_a_connections_file_lasts_for_one_run(tmp_path):
    for host in ("first.example.com", "second.example.com"):
        file = tmp_path / f"{host}.json"
        file.write_text(json.dumps({"shop": f"http://{host}"}))
        run = run_dag(calling(lambda: Connection.get("shop").host), conn_file_path=str(file))
        assert run.xcom["only"] == host
    assert run_dag(calling(lambda: Connection.get("shop").host), expect_failure=True).state == "failed"
