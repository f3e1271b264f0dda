"""The wording of Airflow's logs, where nothing else records what we need to know."""

import re

# How a task's log begins the lines that repeat its return value or its error, or narrate `dag.test()`.
SAID_ELSEWHERE = ("Done. Returned value was", "Task failed with exception", "[DAG TEST]")
# `dag.test()` only logs what goes wrong around a task.
ERROR_AROUND_A_TASK = "[DAG TEST] Error"


def empty_parses(dag_processor_log: bytes, file_name: bytes) -> set[bytes]:
    """When a file gave no DAG and no error, from rows like `dags-folder  a.py  0  0  0.02s  2013-02-08T10:00:00`."""
    row = rb"^dags-folder +%s +0 +0 +([\d.]+s +[\dT:-]{19})" % re.escape(file_name)
    return set(re.findall(row, dag_processor_log, re.MULTILINE))
