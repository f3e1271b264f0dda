"""Small DAGs that test_parity.py runs both through `run_dag` and on the live Airflow."""

import logging
import time
from datetime import timedelta
from pathlib import Path

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException
from parity_parts import Waiting

AT_ONCE = timedelta(0)
DAGS = {}


def listed(dag_id, **options):
    return DAGS.setdefault(dag_id, DAG(dag_id, **options))


with listed("parity_retry", default_args={"retries": 1, "retry_delay": AT_ONCE}):

    @task
    def flaky(ti):
        if ti.try_number == 1:
            raise ValueError("first try")
        return ti.try_number

    @task
    def hopeless():
        raise ValueError("every try")

    @task
    def final(ti):
        if ti.try_number == 1:
            raise AirflowFailException("not to be retried")

    @task(execution_timeout=timedelta(seconds=1), retries=0)
    def too_slow():
        time.sleep(60)

    flaky(), final(), too_slow()
    hopeless() >> [EmptyOperator(task_id="blocked"), EmptyOperator(task_id="tidy", trigger_rule="all_done")]

with listed("parity_branch"):

    @task.branch
    def choose():
        return "left"

    @task
    def skip():
        raise AirflowSkipException

    ways = [EmptyOperator(task_id="left"), EmptyOperator(task_id="right")]
    choose() >> ways >> EmptyOperator(task_id="join", trigger_rule="none_failed_min_one_success")
    skip() >> EmptyOperator(task_id="after_skip")

with listed("parity_mapping"):

    @task
    def numbers():
        return [3, 1, 2]

    @task
    def double(number):
        return 2 * number

    @task
    def total(doubles):
        return sum(doubles)

    total(double.expand(number=numbers()))

# A scheduler fails a task that is due again before its last worker has ended, hence the longer interval.
MODES = {
    "poke": {},
    "reschedule": {"mode": "reschedule", "poke_interval": 6},
    "deferrable": {"deferrable": True},
}
for mode, options in MODES.items():
    with listed(f"parity_{mode}", default_args={"poke_interval": 1, "timeout": 2, "retry_delay": AT_ONCE}):
        Waiting(task_id="arrives", outcome="arrives", timeout=300, **options)
        Waiting(task_id="times_out", outcome="never", retries=1, **options)
        Waiting(task_id="times_out_softly", outcome="never", soft_fail=True, **options)
        Waiting(task_id="breaks", outcome="breaks", timeout=300, retries=1, **options)
        Waiting(task_id="breaks_softly", outcome="breaks", timeout=300, soft_fail=True, **options)

with listed("parity_trigger"):
    Waiting(task_id="ends_the_task", outcome="ends the task", deferrable=True)
    Waiting(task_id="gives_no_event", outcome="no event", deferrable=True)
    Waiting(task_id="looks_up", outcome="looks up", deferrable=True)

with listed("parity_no_date"):

    @task
    def required(ds):
        return ds

    @task
    def optional(ds=None):
        return f"ds is {ds}"

    required(), optional(), BashOperator(task_id="template", bash_command="echo {{ ds }}")

with listed("parity_templates"):
    SQLExecuteQueryOperator(
        task_id="sql", conn_id="parity", sql="parity.sql", handler=lambda c: c.fetchone()[0]
    )
    BashOperator(task_id="script", bash_command="parity.sh")
    BashOperator(task_id="missing", bash_command="no_such_script.sh")
    BashOperator(task_id="context", bash_command="echo {{ macros.ds_add(ds, 1) }} {{ data_interval_start }}")


def note(what):
    def callback(context):
        (Path(context["dag_run"].conf["notes"]) / what).touch()

    return callback


def noting(name):
    return {f"on_{event}_callback": note(f"{name} {event}") for event in ("success", "failure", "retry")}


with listed(
    "parity_callbacks", on_failure_callback=note("dag failure"), on_success_callback=note("dag success")
):
    retried = {"retries": 1, "retry_delay": AT_ONCE}
    BashOperator(task_id="good", bash_command="true", **noting("good"))
    BashOperator(task_id="bad", bash_command="false", **retried, **noting("bad"))
    Waiting(task_id="trigger", outcome="breaks", deferrable=True, **retried, **noting("trigger"))

with listed("parity_logging"):

    @task
    def talk(task):
        print("said: print")
        for name in ("airflow.task", "airflow.task.mine", "airflow.providers.mine", __name__, "mine", "root"):
            for level in (logging.DEBUG, logging.INFO, logging.WARNING):
                logging.getLogger(name).log(level, "said: %s at %s", name.replace(__name__, "module"), level)
        task.log.info("said: the operator's own")

    talk()
