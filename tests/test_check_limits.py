"""Whatever an answer does, the learner gets a verdict, and keeps their kernel and their lesson."""

import pytest

from tests.support import wait_until
from tools.kernel import Kernel, text_of

START = """
from helpers import check, hint, solution, start_lab
from helpers.checker import judging
lab = start_lab()
judging.TIME_LIMIT = 2
"""
SHORT_LIMIT = START + "check('never_left', lambda conn_id: 0)"  # The first check's imports are done.


@pytest.fixture(scope="module")
def kernel():
    with Kernel() as running:
        yield running


@pytest.fixture(autouse=True)
def fresh_lab(kernel):
    kernel.run(SHORT_LIMIT)


def verdict_on(kernel, body):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return kernel.run(f"def answer(conn_id):\n{lines}\ncheck('never_left', answer)")


ENDLESS_QUERY = "WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n"
HOOK = "from airflow.providers.sqlite.hooks.sqlite import SqliteHook\n"


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("while True: print('again')", "while True: print('again')"),
        ("from time import sleep\nsleep(600)", "sleep(600)"),
        ("import time\nwhile True:\n  try:\n    time.sleep(9)\n  except:\n    pass", "time.sleep(9)"),
        (
            f"{HOOK}sql = {ENDLESS_QUERY!r}\nSqliteHook(conn_id).get_first(sql)",
            "SqliteHook(conn_id).get_first(sql)",
        ),
        ("import subprocess\nsubprocess.run(['sleep', '600'])", "subprocess.run(['sleep', '600'])"),
    ],
    ids=["printing", "sleeping", "catching everything", "a query", "a command"],
)
def test_an_endless_answer_is_stopped_and_told_where(kernel, body, line):
    said = verdict_on(kernel, body)
    assert said.startswith("Not yet. On a database")
    assert f"was stopped at `{line}`" in said
    assert len(said.splitlines()) <= 23


def test_an_endless_task_is_stopped_and_told_where(kernel):
    said = kernel.run("""
import time
from airflow.sdk import dag, task
judging.TIME_LIMIT = 15
@dag
def report():
    @task
    def worst_airport(ds):
        time.sleep(600)
    worst_airport()
check("worst_airport", report())""")
    assert "was stopped at `time.sleep(600)`" in said


def test_nothing_is_left_running_or_changed(kernel):
    verdict_on(
        kernel,
        """import os, subprocess, threading, time
global thread, child
def spin():
    while True: time.sleep(0.01)
thread, child = threading.Thread(target=spin), subprocess.Popen(['sleep', '600'])
thread.start()
os.chdir('/')""",
    )
    assert kernel.run(
        "thread.join(30); import os; thread.is_alive(), child.wait(30), os.getcwd() == '/'"
    ) == ("(False, -9, False)")


@pytest.mark.parametrize("body", ["exit()", "quit()", "import sys\nsys.exit(1)"])
def test_exit_does_not_end_the_kernel(kernel, body):
    assert "your answer raised SystemExit" in verdict_on(kernel, body)
    assert kernel.run("get_ipython().exit_now") == "False"


def test_one_interrupt_stops_a_check_that_catches_it(kernel, tmp_path):
    request = kernel.send(f"""
import pathlib, time
judging.TIME_LIMIT = 600
def answer(conn_id):
    while True:
        try:
            pathlib.Path({str(tmp_path)!r}, "started").touch()
            time.sleep(600)
        except BaseException:
            pass
check("never_left", answer)""")
    wait_until((tmp_path / "started").exists)
    kernel.manager.interrupt_kernel()
    assert kernel.outputs(request)[-1]["ename"] == "KeyboardInterrupt"


def test_what_an_answer_prints_is_shown_as_text(kernel):
    (output,) = kernel.outputs(
        kernel.send("check('never_left', lambda conn_id: print('<b>', conn_id) or display([1, 2]) or 0)")
    )
    assert text_of([output]).endswith("Your code printed:\n<b> check_flights\n[1, 2]")
    assert "&lt;b&gt; check_flights" in output["data"]["text/html"]


@pytest.mark.parametrize("cell", ["hint(name)\ncheck(name, 1)", "check(name, 1)\nhint(name)"])
def test_a_hint_and_a_verdict_in_one_cell_are_both_shown_once(kernel, cell):
    shown = kernel.run(f"name = 'count_planes'\nkept = check(name, 1)\n{cell}")
    assert (shown.count("Hint 1 of 2"), shown.count("Not yet."), shown.count("Hint 2")) == (1, 1, 0)


LESSONS_OWN = {
    "a SQLite hook": (
        f"{HOOK}lab.sqlite('mine'); hook = SqliteHook('mine')",
        "hook.run('DELETE FROM airlines')",
    ),
    "an engine": (
        f"{HOOK}lab.sqlite('mine'); hook = SqliteHook('mine'); engine = hook.get_sqlalchemy_engine()\n"
        "engine.connect().close()",
        "with engine.begin() as link: link.exec_driver_sql('DELETE FROM airlines')",
    ),
    "a Postgres link": pytest.param(
        "from airflow.providers.postgres.hooks.postgres import PostgresHook\n"
        "lab.postgres('mine'); hook = PostgresHook('mine'); link = hook.get_conn()\n"
        "hook.run('CREATE TABLE airlines AS SELECT generate_series(1, 16)')",
        "link.execute('DELETE FROM airlines'); link.commit()",
        marks=pytest.mark.postgres,
    ),
}


@pytest.mark.parametrize(("set_up", "slip"), LESSONS_OWN.values(), ids=LESSONS_OWN)
def test_an_answer_that_uses_the_lessons_database_is_told_so_and_spoils_nothing(kernel, set_up, slip):
    kernel.run(set_up)
    assert "the lesson's own server or database" in verdict_on(
        kernel, f"try:\n  {slip}\nexcept: pass\nreturn 1"
    )
    assert kernel.run("hook.get_first('SELECT count(*) FROM airlines')") == "(16,)"


def test_an_answer_that_uses_the_lessons_s3_is_told_so_and_spoils_nothing(kernel):
    kernel.run("""
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
lab.s3("mine").deliver("2013-02-08")
hook = S3Hook("mine")
keys = hook.list_keys("nyc-flights")""")
    assert "the lesson's own server" in verdict_on(kernel, "hook.delete_objects('nyc-flights', keys)")
    assert kernel.run("hook.list_keys('nyc-flights') == keys") == "True"


def test_a_fault_in_the_check_is_reported_as_ours(kernel):
    said = kernel.run("""
from unittest.mock import patch
with patch("helpers.services.sqlite.DATA", lab.home):
    verdict = check("never_left", lambda conn_id: 1)
verdict""")
    assert said.startswith("Not judged. The check itself failed, with FileNotFoundError")
