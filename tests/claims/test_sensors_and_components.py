"""What lessons 11, 13 and 14 say about sensors, hooks, operators and triggers, where no cell shows it."""

import asyncio
import sys
from datetime import timedelta
from importlib.metadata import requires
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import requests
from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.amazon.aws.triggers.s3 import S3KeyTrigger
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.providers.http.sensors.http import HttpSensor
from airflow.sdk import DAG, task
from requests.adapters import HTTPAdapter, Retry

from helpers import run_dag
from helpers.lab import register
from helpers.services.live_airflow import LiveAirflow
from helpers.services.metadata_database import copy_migrated_database
from helpers.services.s3 import S3

# A triggerer imports triggers from its own path, so these tests have an Airflow with this module on it.
PARTS = '''
import asyncio, time
from datetime import timedelta
from pathlib import Path

from airflow.sdk import BaseHook, BaseSensorOperator
from airflow.triggers.base import BaseTrigger, TriggerEvent

FOLDER = Path(__file__).parent


class Probe(BaseTrigger):
    """Runs one of its own methods, and fires with the result."""

    def __init__(self, method, argument=None, forgotten="the default"):
        super().__init__()
        self.method, self.argument, self.forgotten = method, argument, forgotten

    def serialize(self):
        path = f"{type(self).__module__}.{type(self).__name__}"
        return path, {"method": self.method, "argument": self.argument}

    async def run(self):
        yield TriggerEvent(await getattr(self, self.method)())
        yield TriggerEvent("the second event")

    async def rebuilt(self):
        return self.forgotten

    async def look_up_awaited(self):
        return (await BaseHook.aget_connection(self.argument)).host

    async def look_up_in_a_thread(self):
        return (await asyncio.to_thread(BaseHook.get_connection, self.argument)).host

    async def wait_for_file(self):
        while not (FOLDER / self.argument).exists():
            await asyncio.sleep(0.05)
        return "found"

    async def tick(self):
        while not (FOLDER / "blocked").exists():
            with (FOLDER / "ticks").open("a") as ticks:
                ticks.write(".")
            await asyncio.sleep(0.01)
        return "done"

    async def block(self):
        """How many ticks the other trigger makes in a pause that is awaited, and in one that is not."""
        ticks = FOLDER / "ticks"
        while not ticks.exists():
            await asyncio.sleep(0.05)
        sizes = [ticks.stat().st_size]
        await asyncio.sleep(0.3)
        sizes.append(ticks.stat().st_size)
        time.sleep(0.3)
        sizes.append(ticks.stat().st_size)
        (FOLDER / "blocked").touch()
        return [sizes[1] - sizes[0], sizes[2] - sizes[1]]


class Defers(BaseSensorOperator):
    def __init__(self, *, probe, pass_timeout=False, **kwargs):
        super().__init__(**kwargs)
        self.probe, self.pass_timeout = probe, pass_timeout

    def execute(self, context):
        self.note = "set in execute"
        timeout = timedelta(seconds=self.timeout) if self.pass_timeout else None
        self.defer(trigger=self.probe, method_name="execute_complete", timeout=timeout)

    def execute_complete(self, context, event):
        return {"event": event, "note": getattr(self, "note", None)}
'''

DAGS = """
import os

from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.sdk import DAG, BaseHook, BaseOperator, PokeReturnValue, task
from beside_the_dag import ProbeBesideTheDag
from claim_parts import FOLDER, Defers, Probe


def note(name, value):
    with (FOLDER / name).open("a") as file:
        print(value, file=file)
    return (FOLDER / name).read_text().split()


class Hook(BaseHook):
    def work(self):
        self.log.info("A line from the hook")

    def close(self):
        (FOLDER / "closed").touch()


class Forgetful(BaseOperator):
    template_fields = ("listed",)

    def __init__(self, *, listed, left_out, **kwargs):
        super().__init__(**kwargs)
        self.listed, self.left_out = listed, left_out
        self.at_init = listed
        note("made_by", os.getpid())

    def execute(self, context):
        Hook().work()
        return {"pid": os.getpid(), "fields": [self.listed, self.left_out, self.at_init]}


with DAG("components"):
    Forgetful(task_id="operator", listed="{{ ds }}", left_out="{{ ds }}")
    # The scheduler fails a rescheduled sensor that is due again before its worker has reported back.
    for mode, interval in {"poke": 0.1, "reschedule": 5}.items():

        @task.sensor(task_id=mode, mode=mode, poke_interval=interval, retries=1, retry_delay=0)
        def second_poke(name):
            pids = note(name, os.getpid())
            return PokeReturnValue(len(pids) > 1, pids)

        second_poke(mode)

    Defers(task_id="rebuilt", probe=Probe("rebuilt", forgotten="the argument"))
    Defers(task_id="tick", probe=Probe("tick"))
    Defers(task_id="block", probe=Probe("block"))
    for method in ("look_up_awaited", "look_up_in_a_thread"):
        Defers(task_id=method, probe=Probe(method, "stored"))

with DAG("beside_the_dag"):
    Defers(task_id="wait", probe=ProbeBesideTheDag("rebuilt"))

with DAG("patient", max_active_tasks=1, default_args={"timeout": 0.1}):
    Defers(task_id="not_passed_on", probe=Probe("wait_for_file", "released"), priority_weight=2)
    Defers(task_id="passed_on", probe=Probe("wait_for_file", "released"), pass_timeout=True)

SOFT = {"soft_fail": True, "deferrable": True, "poke_interval": 0.2}
MISSING = "s3://nyc-flights/never.csv"

with DAG("refused_at_once"):
    S3KeySensor(task_id="s3", aws_conn_id="wrong_lake", bucket_key=MISSING, **SOFT)


def right_on_the_worker_only(context):
    os.environ["AIRFLOW_CONN_WRONG_LAKE"] = BaseHook.get_connection("lake").as_json()
    os.environ["AIRFLOW_CONN_NO_FILE"] = '{"conn_type": "sqlite", "host": ":memory:"}'


with DAG("refused_later", default_args={"pre_execute": right_on_the_worker_only, "retries": 1}):
    S3KeySensor(task_id="s3", aws_conn_id="wrong_lake", bucket_key=MISSING, **SOFT)
    SqlSensor(task_id="sql", conn_id="no_file", sql="SELECT 0", **SOFT)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    (folder / "claim_parts.py").write_text(PARTS)
    return folder


@pytest.fixture(scope="module")
def own_airflow(folder, tmp_path_factory):
    files = tmp_path_factory.mktemp("dags")
    (files / "components.py").write_text(DAGS)
    (files / "beside_the_dag.py").write_text(
        "from claim_parts import Probe\nclass ProbeBesideTheDag(Probe): pass\n"
    )
    environment = {"PYTHONPATH": str(folder), "AIRFLOW__SCHEDULER__TRIGGER_TIMEOUT_CHECK_INTERVAL": "0.5"}
    running, lake = LiveAirflow(copy_migrated_database, environment=environment), S3()
    try:
        running.add_connection("stored", {"conn_type": "generic", "host": "stored.invalid"})
        running.add_connection("lake", lake.connection())
        running.add_connection("wrong_lake", lake.connection() | {"password": "last-month"})
        no_file = {"conn_type": "sqlite", "host": str(folder / "no" / "file.db")}
        running.add_connection("no_file", no_file)
        running.deploy(files / "components.py", files / "beside_the_dag.py")
        yield running
    finally:
        running.stop()
        lake.stop()


@pytest.fixture(scope="module")
def runs(own_airflow):
    """One run of each DAG, all started together."""
    names = ("components", "beside_the_dag", "patient", "refused_at_once", "refused_later")
    return SimpleNamespace(**{name: own_airflow.trigger(name, "2013-02-08") for name in names})


@pytest.fixture(scope="module")
def returned(runs):
    return runs.components.wait().xcom


def sensor_on(conn_id, sql, **options):
    return SqlSensor(task_id="wait", conn_id=conn_id, sql=sql, **options)


# Lesson 11


def test_times_may_be_timedeltas_and_a_week_of_runs_may_wait_at_once(lab):
    """Lesson 11: both times take a `timedelta`, and seven daily runs would be waiting."""
    times = {"poke_interval": timedelta(minutes=5), "timeout": timedelta(hours=6)}
    sensor = S3KeySensor(task_id="wait", bucket_key="s3://a/b", **times)
    assert (sensor.poke_interval, sensor.timeout) == (300, 21600)
    assert DAG("daily").max_active_runs >= 7


@pytest.mark.parametrize(("options", "tries"), [({"retries": 1}, 2), ({"silent_fail": True}, 1)])
def test_an_error_in_a_poke_is_retried_unless_silent_fail_swallows_it(lab, options, tries):
    """Lesson 11: a sensor's retries are for a poke that raises."""
    errors = [ConnectionError()]
    with DAG("dropped") as dag:

        @task.sensor(poke_interval=0, retry_delay=timedelta(0), **options)
        def wait(ti=None):
            if errors:
                raise errors.pop()
            ti.xcom_push("try", ti.try_number)
            return True

        wait()
    assert run_dag(dag).pushed["wait"] == {"try": tries}


@pytest.mark.postgres
def test_sql_sensor_takes_false_for_not_yet_and_the_text_0_for_done(lab):
    """Lesson 11: what passes in PostgreSQL, which has booleans."""
    lab.postgres("warehouse")
    answers = {
        value: sensor_on("warehouse", f"SELECT {value}").poke({}) for value in ("1 = 2", "1 = 1", "'0'")
    }
    assert answers == {"1 = 2": False, "1 = 1": True, "'0'": True}


def test_sql_sensor_reads_only_the_first_row_and_by_default_its_first_cell(lab):
    """Lesson 11: `SqlSensor` looks at the first cell of the first row."""
    register("memory", {"conn_type": "sqlite", "host": ":memory:"})
    assert not sensor_on("memory", "VALUES (0, 1), (1, 1)").poke({})
    assert sensor_on("memory", "VALUES (0, 1)", selector=lambda row: row[1]).poke({})


def test_a_sensor_function_cannot_defer(lab):
    """Lesson 11: a `@task.sensor` function has no trigger."""
    with DAG("function"), pytest.raises(TypeError, match="deferrable"):
        task.sensor(task_id="wait", deferrable=True)(lambda: True)()


def test_a_deferred_s3_sensor_needs_the_aiobotocore_extra(lab):
    """Lesson 11: the provider alone leaves out what the trigger imports."""
    (requirement,) = [line for line in requires("apache-airflow-providers-amazon") if "aiobotocore" in line]
    assert 'extra == "aiobotocore"' in requirement
    trigger = S3KeyTrigger("nyc-flights", "any.csv", aws_conn_id=None)
    with patch.dict(sys.modules, {"aiobotocore": None, "aiobotocore.session": None}):
        event = asyncio.run(anext(trigger.run()))
    assert event.payload["status"] == "error"
    assert "aiobotocore" in event.payload["message"]


def test_soft_fail_does_not_hide_a_refusal_at_the_first_poke(lab):
    """Lesson 11: on a worker, `soft_fail` leaves a 401 a failure."""
    register("weather", lab.weather_api().connection() | {"password": "last-month"})
    with DAG("refused", default_args={"http_conn_id": "weather", "soft_fail": True}) as dag:
        HttpSensor(task_id="poke", endpoint="health")
        HttpSensor(task_id="defer", endpoint="health", deferrable=True)
    assert run_dag(dag, expect_failure=True).states == {"poke": "failed", "defer": "failed"}


def test_soft_fail_turns_an_error_in_the_trigger_into_a_skip_with_no_retry(runs):
    """Lesson 11: with `deferrable=True`, `soft_fail` hides more than a timeout."""
    assert runs.refused_at_once.wait(expect_failure=True).states == {"s3": "failed"}
    run = runs.refused_later.wait()
    assert (run.state, run.states) == ("success", {"s3": "skipped", "sql": "skipped"})
    assert run.tasks["s3"]["try_number"] == 1


def test_each_rescheduled_poke_is_a_new_process(returned):
    """Lesson 11: on a real worker, every poke of a rescheduled sensor starts a new process."""
    assert (len(set(returned["poke"])), len(set(returned["reschedule"]))) == (1, 2)


# Lesson 13


def test_airflow_never_closes_a_hook_and_shows_what_it_logs(runs, returned, folder):
    """Lesson 13: `self.log` reaches a real task's log, and nothing calls `close`."""
    assert "A line from the hook" in runs.components.logs["operator"]
    assert not (folder / "closed").exists()


def session_with(retry, api):
    session = requests.Session()
    session.auth = (api.login, api.password)
    session.mount("http://", HTTPAdapter(max_retries=retry))
    return session, f"http://{api.host}:{api.port}/health"


def test_backoff_retries_once_at_once_and_then_doubles(lab):
    """Lesson 13: `total` counts the retries, and `backoff_factor` makes the pauses."""
    api = lab.weather_api()
    session, url = session_with(Retry(total=3, backoff_factor=0.5, status_forcelist=[503]), api)
    api.fail(times=9)
    with patch("urllib3.util.retry.time") as clock, pytest.raises(requests.exceptions.RetryError):
        session.get(url, timeout=30)
    assert (len(api.requests), [call.args[0] for call in clock.sleep.call_args_list]) == (4, [1, 2])


def test_a_retry_obeys_retry_after_and_leaves_a_post_alone(lab):
    """Lesson 13: a `Retry` repeats only what is safe, and a 429 that names a time even when not listed."""
    api = lab.weather_api()
    session, url = session_with(Retry(total=2, status_forcelist=[503]), api)
    api.rate_limit(retry_after=7)
    with patch("urllib3.util.retry.time") as clock:
        assert session.get(url, timeout=30).ok
    clock.sleep.assert_called_once_with(7)
    api.fail()
    assert session.post(url, timeout=30).status_code == 503


# Lesson 14


def test_init_runs_at_the_parse_and_again_on_the_worker(returned, folder):
    """Lesson 14: `__init__` runs each time that Airflow loads the DAG file."""
    parser, *workers = (folder / "made_by").read_text().split()
    assert str(returned["operator"]["pid"]) in set(workers) - {parser}


def test_only_listed_fields_are_rendered_and_no_warning_names_the_rest(own_airflow, runs, returned):
    """Lesson 14: templates are filled in late, and a field that is left out draws no warning."""
    assert returned["operator"]["fields"] == ["2013-02-08", "{{ ds }}", "{{ ds }}"]
    assert "left_out" not in "".join(runs.components.logs["operator"])
    assert own_airflow.api.call("GET", "/dagWarnings")["dag_warnings"] == []


def test_the_trigger_is_rebuilt_and_a_fresh_sensor_gets_its_first_event(returned):
    """Lesson 14: only what `serialize` returns survives, and nothing that `execute` stored on `self`."""
    assert returned["rebuilt"] == {"event": "the default", "note": None}


def test_a_blocking_trigger_stops_the_others(returned):
    """Lesson 14: in a real triggerer, a trigger gives up its turn only at an `await`."""
    while_awaiting, while_blocking = returned["block"]["event"]
    assert while_awaiting > while_blocking == 0


def test_the_triggerer_cannot_import_a_trigger_from_the_dag_folder(runs):
    """Lesson 14: the DAG folder will do for a run in the kernel, and not in production."""
    log = "".join(runs.beside_the_dag.wait(expect_failure=True).logs["wait"])
    assert "No module named 'beside_the_dag'" in log


def test_a_trigger_outlasts_the_sensors_timeout_unless_it_is_passed_on(runs, folder):
    """Lesson 14: pass `timeout` on, or the trigger will wait without one."""
    run = runs.patient.wait_for(passed_on="failed", not_passed_on="deferred")
    (folder / "released").touch()
    assert run.wait(expect_failure=True).xcom["not_passed_on"]["event"] == "found"


def test_a_real_triggerer_finds_a_stored_connection_both_ways(returned):
    """Lesson 14: `await BaseHook.aget_connection` works, and from Airflow 3.2.2 so does a thread."""
    assert returned["look_up_awaited"]["event"] == "stored.invalid"
    assert returned["look_up_in_a_thread"]["event"] == "stored.invalid"
