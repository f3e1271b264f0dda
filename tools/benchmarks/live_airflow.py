"""The live Airflow, against the same four commands with the same settings, each started by itself."""

import io
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial

import psutil

from helpers import start_lab
from helpers.common.course_files import NOTEBOOKS
from helpers.services.live_airflow import components, config
from helpers.services.live_airflow.rest import RestClient
from helpers.services.metadata_database import copy_migrated_database
from helpers.services.process import ProcessFamily, free_port
from tools.benchmarks import Figure, seconds

ONE_TASK = "from airflow.sdk import DAG, task\nwith DAG('one_task'):\n    task(lambda: 1, task_id='one')()\n"
SETTLING_SECONDS = 5


def megabytes() -> float:
    """The memory of our descendants. On Linux a shared page counts once; elsewhere, once for each sharer."""
    time.sleep(SETTLING_SECONDS)
    family = psutil.Process().children(recursive=True)
    if sys.platform == "linux":
        return sum(process.memory_full_info().pss for process in family) / 1e6
    return sum(process.memory_info().rss for process in family) / 1e6


def plain_start() -> tuple[float, float]:
    """The seconds until healthy, and the memory then."""
    family, port = ProcessFamily(), free_port()
    try:
        start = time.perf_counter()
        copy_migrated_database(family.folder)
        variables, api = config.variables(family.folder, port), RestClient(config.base_url(port))
        processes = [
            family.start(name, [sys.executable, "-m", "airflow", name, *options], env=variables)
            for name, options in components.COMMANDS.items()
        ]
        for process in processes:
            process.wait_until(partial(api.is_healthy, process.name), timeout=300, interval=0.2)
        elapsed = time.perf_counter() - start
        api.warm_up()
        return elapsed, megabytes()
    finally:
        family.stop()


def measure() -> Iterator[Figure]:
    lab = start_lab()
    plain_seconds, plain_megabytes = plain_start()
    start = time.perf_counter()
    with redirect_stdout(io.StringIO()):
        live = lab.airflow()
    yield Figure("Start until healthy", time.perf_counter() - start, plain_seconds, target="about 15 s")
    yield Figure("Memory when idle", megabytes(), plain_megabytes, "MB", "under 1,200 MB")

    dag_file = lab.home / "one_task.py"
    dag_file.write_text(ONE_TASK)
    yield Figure("Deploy a DAG file", seconds(lambda: live.deploy(dag_file)))
    yield Figure("Trigger a one-task DAG and wait", seconds(lambda: live.trigger("one_task").wait()))
    live.stop()

    nbval = [sys.executable, "-m", "pytest", "--nbval", str(NOTEBOOKS / "16_live_airflow.ipynb")]
    lesson = seconds(lambda: subprocess.run(nbval, check=True, capture_output=True), repeats=1)
    yield Figure("Lesson 16 under nbval", lesson, target="about 60 s")
