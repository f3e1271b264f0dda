"""Private names needed to run Airflow's CLI and `dag.test()` inside a Jupyter kernel."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch


@contextmanager
def event_loop_hidden() -> Iterator[None]:
    """Hide the kernel's running loop. Triggers call `asyncio.run`, and tasks must be on the main thread."""
    loop = asyncio._get_running_loop()
    cell = asyncio.current_task(loop) if loop else None
    if cell:  # From Python 3.14 a thread has one current task, whichever loop it belongs to.
        asyncio._leave_task(cell.get_loop(), cell)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)
        if cell:
            asyncio._enter_task(cell.get_loop(), cell)


@contextmanager
def around_each_task(wrapper: Callable[..., Any]) -> Iterator[None]:
    """Have `dag.test()` call `wrapper(run_task, ti=, task=)`. It has no hook that spans a task's trigger."""
    from airflow.sdk.definitions import dag

    with patch.object(dag, "_run_task", partial(wrapper, dag._run_task)):
        yield


@contextmanager
def async_lookups_answered() -> Iterator[None]:
    """Let `aget_connection` reach the metadata database. The channel that `dag.test()` uses has only `send`."""
    from airflow.sdk.execution_time.supervisor import InProcessSupervisorComms

    async def asend(channel: Any, msg: Any) -> Any:
        return channel.send(msg)

    with patch.object(InProcessSupervisorComms, "asend", asend, create=True):
        yield


def build_task_api() -> None:
    """Build the in-process API that tasks report to, for the current protocol version only.

    By default it is also built for every older version, which only older workers speak. That takes
    half of a kernel's first run, and Airflow has no setting for it.
    """
    from airflow.api_fastapi.execution_api import versions
    from airflow.api_fastapi.execution_api.routes import dag_runs
    from airflow.sdk.api.datamodels._generated import API_VERSION
    from airflow.sdk.execution_time.supervisor import in_process_api_server
    from cadwyn import HeadVersion, Version, VersionBundle

    retired = dag_runs.get_previous_dagrun_compat  # Cadwyn refuses a route that no version has.
    routes = dag_runs.router.routes
    routes[:] = [route for route in routes if getattr(route, "endpoint", None) is not retired]
    current = VersionBundle(
        HeadVersion(), Version(API_VERSION), api_version_var=versions.bundle.api_version_var
    )
    with patch.object(versions, "bundle", current):
        _ = in_process_api_server().app


@contextmanager
def rich_outside_jupyter() -> Iterator[None]:
    """Make rich print text. When it detects Jupyter it emits HTML, and the CLI offers no way to say no."""
    from rich import console

    with patch.object(console, "_is_jupyter", lambda: False):
        yield


def show_error(shell: Any, error: BaseException, lines: list[str]) -> None:
    """Publish a cell's error output with our own text. IPython's public methods format the text themselves."""
    shell._showtraceback(type(error), error, lines)


def forget_backends() -> None:
    """Drop the cached secrets backends, which otherwise outlive the settings that chose them."""
    from airflow.sdk.configuration import clear_secrets_backends_cache

    clear_secrets_backends_cache()
