"""`run_dag()`: one run of a DAG that was defined in a cell, through Airflow's own `dag.test()`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import cache
from importlib import import_module
from types import EllipsisType
from typing import TYPE_CHECKING, Any

from helpers.common.dates import as_moment
from helpers.common.errors import LabError
from helpers.common.notebook import show
from helpers.internals.kernel import (
    around_each_task,
    async_lookups_answered,
    build_task_api,
    event_loop_hidden,
    forget_backends,
)
from helpers.lab import current_lab
from helpers.runner.recorder import Recorder
from helpers.runner.result import Run, read_run
from helpers.runner.stopping import Stopper
from helpers.runner.template_files import template_files_found
from helpers.sandbox import airflow_import, logs
from helpers.sandbox.isolation import environment_kept
from helpers.services.process import children_ending_with_the_kernel

if TYPE_CHECKING:
    from airflow.sdk import DAG

# dag.test() runs only a DAG that it finds by parsing a folder, so this file hands it the one in memory.
DAG_FILE = "from helpers.runner.running import offered\n\ndag = offered[-1]  # Discovery looks for the word airflow.\n"
offered: list[DAG] = []


class RunFailed(LabError):
    """A run failed, ran no task or passed its time limit."""


def run_dag(
    dag: DAG,
    logical_date: str | date | EllipsisType | None = ...,
    *,
    expect_failure: bool = False,
    time_limit: float = 120,
    **test_options: Any,
) -> Run:
    """Run `dag` once: for `logical_date`, for now by default, or with `None` for no date at all.

    Other keywords go to `dag.test()`.
    """
    current_lab()
    _require_runnable(dag)
    if logical_date is not ...:
        test_options["logical_date"] = None if logical_date is None else as_moment(logical_date)
    stopper = Stopper(time_limit)
    recorder = Recorder(stopper)
    try:
        with _offering(dag), stopper.armed(), around_each_task(recorder.run_task):
            run = read_run(dag, dag.test(**test_options), recorder)
    except KeyboardInterrupt:
        if stopper.out_of_time:
            raise RunFailed(_too_long(time_limit, recorder)) from None
        raise KeyboardInterrupt("The run was stopped.") from None
    if not run.states:
        raise RunFailed(_no_tasks(dag))
    if run.state != "success" and not expect_failure:
        show(run)
        raise RunFailed(run.why_failed())
    return run


def _require_runnable(dag: Any) -> None:
    from airflow.sdk import DAG

    if not isinstance(dag, DAG):
        advice = " A function under @dag makes the DAG when you call it." if callable(dag) else ""
        raise LabError(f"run_dag needs a DAG, and was given a {type(dag).__name__}.{advice}")
    if not dag.tasks:
        raise RunFailed(
            f"The DAG {dag.dag_id} has no tasks. A function under @task joins it when you call it."
        )
    dag.check_cycle()


@contextmanager
def _offering(dag: DAG) -> Iterator[None]:
    """Let `dag.test()` find `dag` and work in a kernel, and afterwards undo what it leaves behind."""
    from airflow import settings

    folder = airflow_import.home() / "from_cells"
    if not folder.exists():
        folder.mkdir()
        (folder / "from_cell.py").write_text(DAG_FILE)
    local = "airflow.dag_processing.bundles.local.LocalDagBundle"
    bundles = [{"name": "dags-folder", "classpath": local, "kwargs": {"path": str(folder)}}]
    path = sys.path[:]
    offered.append(dag)
    try:
        with (
            environment_kept(
                AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST=json.dumps(bundles),
                AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL="0",  # Or an edit is ignored for 30 s.
            ),
            event_loop_hidden(),
            async_lookups_answered(),
            template_files_found(dag),
            children_ending_with_the_kernel(),
            logs.sent_to(_show_errors),
        ):
            forget_backends()
            _warm_up()
            yield
    finally:
        offered.pop()
        sys.path[:] = path
        forget_backends()
        if settings.Session:
            settings.Session.remove()


@cache
def _warm_up() -> None:
    """Do the first run's imports ahead of it, quickly and outside its time limit."""
    with airflow_import.quick_imports():
        build_task_api()
        import_module("airflow.dag_processing.dagbag")


def _show_errors(line: logs.Line) -> None:
    """Between tasks Airflow narrates its scheduling. Show only a DAG it cannot load, and the DAG's callbacks."""
    if not (line.from_machinery or line.logger == "py.warnings") or line.logger.startswith(
        "airflow.dag_processing"
    ):
        logs.print_warnings(line)


def _no_tasks(dag: DAG) -> str:
    dates = {"start_date": dag.start_date, "end_date": dag.end_date}
    limits = " and ".join(f"{name} is {value:%Y-%m-%d}" for name, value in dates.items() if value)
    return "The run had no tasks, because its logical date is outside the dates of every task" + (
        f": the DAG's {limits}." if limits else "."
    )


def _too_long(time_limit: float, recorder: Recorder) -> str:
    where = f", and the last task to start was {recorder.latest}" if recorder.latest else ""
    return (
        f"The run was stopped at its time limit of {time_limit:g} s{where}. Look for a sensor whose condition "
        "never comes, or a long poke_interval or retry_delay (5 minutes by default). Or pass a larger time_limit."
    )
