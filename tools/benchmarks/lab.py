"""`start_lab`, `%airflow` and `run_dag` in a real kernel, against Airflow's own command line."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from statistics import median

from jupyter_client.manager import run_kernel

from helpers import start_lab
from helpers.sandbox import scratch
from tools.benchmarks import Figure, seconds

START = "from helpers import run_dag, start_lab\nlab = start_lab()\nlab.sqlite('flights')\n"
QUERY = """
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
assert SqliteHook("flights").get_first("SELECT COUNT(*) FROM flights") == (12222,)
"""
PLAIN_START = """
import os, subprocess
os.environ.update(AIRFLOW_HOME={home!r}, AIRFLOW_CONN_FLIGHTS={uri!r})
subprocess.run(["airflow", "db", "migrate"], check=True, capture_output=True)
subprocess.run(["airflow", "connections", "add", "flights", "--conn-uri", {uri!r}], check=True, capture_output=True)
"""
DAG = """
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.sdk import dag, task

@dag
def two_tasks():
    @task
    def count():
        return SqliteHook("flights").get_first("SELECT COUNT(*) + {edit} FROM flights")[0]

    @task
    def report(number):
        print(number)

    report(count())

built = two_tasks()
"""


@contextmanager
def kernel() -> Iterator[partial[None]]:
    """A new kernel, as a function that runs a cell."""

    def run(client: object, code: str) -> None:
        reply = client.execute_interactive(code, output_hook=lambda message: None)  # type: ignore[attr-defined]
        assert reply["content"]["status"] == "ok", reply["content"]

    with run_kernel(stderr=subprocess.DEVNULL) as client:
        yield partial(run, client)


def first_cell(code: str) -> float:
    with kernel() as cell:
        return seconds(partial(cell, code), 1)


def measure() -> Iterator[Figure]:
    lab = start_lab()
    uri = f"sqlite://{lab.sqlite().path}"
    plain_starts = (PLAIN_START.format(home=str(scratch.new_folder()), uri=uri) for _ in range(3))
    ours = median(first_cell(START + QUERY) for _ in range(3))
    plain = median(first_cell(code + QUERY) for code in plain_starts)
    yield Figure("Fresh kernel to a first query", ours, plain, target="6×")

    edits = count()
    with kernel() as cell:
        cell(START + "%airflow connections add shop --conn-uri postgres://etl@db.example.com")
        for command in ("connections get shop", "connections list"):
            ours, plain = (
                seconds(partial(cell, f"%airflow {command}"), 15),
                seconds(partial(cell, f"!airflow {command}")),
            )
            yield Figure(f"`%airflow {command}`, against `!airflow`", ours, plain, target="100×")

        def run_edited() -> None:
            cell(DAG.format(edit=next(edits)) + "run_dag(built, '2013-02-08')")

        first, again = seconds(run_edited, 1), seconds(run_edited, 9)

    def test_edited() -> None:
        (lab.home / "dags" / "two_tasks.py").write_text(DAG.format(edit=next(edits)))
        command = [sys.executable, "-m", "airflow", "dags", "test", "two_tasks", "2013-02-08"]
        subprocess.run(
            command, env=os.environ | {"AIRFLOW_CONN_FLIGHTS": uri}, check=True, capture_output=True
        )

    plain = seconds(test_edited)
    yield Figure("First `run_dag` in a kernel, against `airflow dags test`", first, plain)
    yield Figure("An edited two-task DAG again, against `airflow dags test`", again, plain, target="40×")
