"""What becomes of the services when a real kernel is interrupted, restarted, shut down or killed."""

import json
import os
import signal
import time
from ast import literal_eval
from contextlib import ExitStack, suppress

import psutil
import pytest

from tools.kernel import Kernel, text_of

pytestmark = pytest.mark.postgres

START_SERVICES = """
from helpers.services.postgres import Postgres
from helpers.services.process import ProcessFamily
from helpers.services.s3 import S3
from helpers.services.weather_api import WeatherApi

warehouse, lake, api = Postgres(), S3(), WeatherApi()

# Like a live Airflow: several commands in one folder, whose children ignore a request to stop.
family = ProcessFamily()
for _ in range(4):
    stubborn = family.start("sh", ["sh", "-c", "trap '' TERM; sleep 600 & echo up; wait"])
    stubborn.wait_until(stubborn.log_tail)
"""

START_LESSON = """
from helpers import start_lab
lab = start_lab()

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.http.hooks.http import HttpHook
from airflow.providers.postgres.hooks.postgres import PostgresHook

def contents():
    tables = PostgresHook("warehouse").get_records("SELECT tablename FROM pg_tables WHERE tableowner = 'etl'")
    buckets = S3Hook("lake").get_conn().list_buckets()["Buckets"]
    return [len(tables), len(buckets), len(api.requests)]
"""
SERVICE_CELL = 'warehouse, lake, api = lab.postgres("warehouse"), lab.s3("lake"), lab.weather_api("weather")'
USE_SERVICES = """
PostgresHook("warehouse").run("CREATE TABLE notes (note text)")
lake.deliver("2013-02-08")
HttpHook("GET", "weather").run("health")
"""


@pytest.fixture
def new_kernel(tmp_path):
    """Starts kernels in a private folder with an awkward name, in another time zone and locale."""
    folder = tmp_path / "l'été à Paris"
    folder.mkdir(mode=0o700)
    environment = {**os.environ, "TMPDIR": str(folder), "TZ": "Asia/Jakarta", "LANG": "tr_TR.UTF-8"}
    with ExitStack() as kernels:
        yield lambda: kernels.enter_context(Kernel(env=environment, cwd=folder))


def value(kernel, expression):
    return literal_eval(kernel.run(expression))


def interrupt_a_running_cell(kernel):
    request = kernel.send("import time; print('sleeping', flush=True); time.sleep(600)")
    while kernel.client.get_iopub_msg(timeout=60)["msg_type"] != "stream":
        pass
    kernel.manager.interrupt_kernel()
    assert "KeyboardInterrupt" in text_of(kernel.outputs(request))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def leftovers_after_two_seconds(processes, folders):
    deadline = time.monotonic() + 2
    while True:
        left = [*filter(is_alive, processes), *filter(os.path.exists, folders)]
        if not left or time.monotonic() > deadline:
            return left
        time.sleep(0.05)


def belongings(kernel):
    """The processes and the folders that the kernel's services have."""
    processes = psutil.Process(kernel.pid).children(recursive=True)
    folders = value(kernel, "[str(f.folder) for f in (warehouse._family, lake._family, family)]")
    assert {"postgres", "sleep"} <= {process.name() for process in filter(is_alive, processes)}
    assert all(map(os.path.exists, folders))
    return processes, folders


ENDINGS = {
    "restart": lambda kernel: kernel.manager.restart_kernel(),
    "shutdown": lambda kernel: kernel.manager.shutdown_kernel(),
    "kill": lambda kernel: os.kill(kernel.pid, signal.SIGKILL),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_services_and_their_files_go_with_the_kernel(new_kernel, ending):
    kernel = new_kernel()
    kernel.run(START_SERVICES)
    processes, folders = belongings(kernel)
    ENDINGS[ending](kernel)
    assert leftovers_after_two_seconds(processes, folders) == []


def test_services_go_even_when_a_forked_child_outlives_the_kernel(new_kernel):
    kernel = new_kernel()
    kernel.run(START_SERVICES)
    processes, folders = belongings(kernel)
    kernel.run("import os, time\nif not (child := os.fork()): time.sleep(60); os._exit(0)")
    child = psutil.Process(value(kernel, "child"))
    try:
        ENDINGS["kill"](kernel)
        assert leftovers_after_two_seconds(processes, folders) == []
    finally:
        child.kill()


def test_two_lessons_are_apart_survive_an_interrupt_and_reset_when_the_cell_runs_again(new_kernel):
    first, second = new_kernel(), new_kernel()
    for kernel in (first, second):
        kernel.run(START_LESSON + SERVICE_CELL)
    first.run(USE_SERVICES)
    assert value(second, "contents()") == [0, 0, 0]

    interrupt_a_running_cell(first)
    assert value(first, "contents()") == [1, 1, 1]
    assert json.loads(value(first, "HttpHook('GET', 'weather').run('health').text")) == {"status": "ok"}

    ports = value(first, "[warehouse.port, lake.port, api.port]")
    first.run(SERVICE_CELL)
    assert value(first, "contents()") == [0, 0, 0]
    assert value(first, "[warehouse.port, lake.port, api.port]") == ports

    first.run("lab = start_lab()")
    assert value(first, "[warehouse._family.folder.exists(), lake._family.folder.exists()]") == [False, False]
    assert value(second, "contents()") == [0, 0, 0]
