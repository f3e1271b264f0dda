"""Run Airflow's four components, each through its own command, and end when one of them ends.

Usage: python components.py

Airflow is imported once and then forked, which saves most of the time and memory of four separate starts.
"""

import multiprocessing
import os
import sys
from importlib import import_module
from pathlib import Path

from helpers.sandbox.airflow_import import quick_imports

# `airflow standalone` would also open two log servers, on every interface.
COMMANDS = {
    "api-server": [],
    "scheduler": ["--skip-serve-logs"],
    "dag-processor": [],
    "triggerer": ["--skip-serve-logs"],
}
SHARED_MODULES = (
    "airflow.__main__",
    "airflow.jobs.scheduler_job_runner",
    "airflow.jobs.triggerer_job_runner",
    "airflow.dag_processing.manager",
)
# Each task is a fork of the scheduler, so none of them has to import these again.
TASK_MODULES = (
    "airflow.providers.amazon.aws.sensors.s3",
    "airflow.providers.http.hooks.http",
    "airflow.providers.postgres.hooks.postgres",
)


def log_file(home: Path, component: str) -> Path:
    return home / f"{component}.log"


def import_quickly(*modules: str) -> None:
    with quick_imports():
        for module in modules:
            import_module(module)


def run_component(home: Path, component: str) -> None:
    with log_file(home, component).open("ab") as log:
        os.dup2(log.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    import_quickly(*SHARED_MODULES, *(TASK_MODULES if component == "scheduler" else ()))
    sys.argv = ["airflow", component, *COMMANDS[component]]
    import_module("airflow.__main__").main()


def main(home: Path) -> None:
    if sys.platform == "linux":  # On macOS, system libraries make a fork unsafe.
        multiprocessing.set_start_method("fork")
        import_quickly(*SHARED_MODULES)
    processes = [
        multiprocessing.Process(target=run_component, args=(home, name), name=name) for name in COMMANDS
    ]
    for process in processes:
        process.start()
    # Their own children inherit the pipes that `multiprocessing` would watch, so ask the system instead.
    pid, _ = os.wait()
    ended = next(process for process in processes if process.pid == pid)
    last_lines = log_file(home, ended.name).read_text(errors="replace").splitlines()[-12:]
    print(*last_lines, f"The {ended.name} has stopped.", sep="\n", flush=True)
    os._exit(1)  # An ordinary exit would wait for the other three.


if __name__ == "__main__":
    main(Path(os.environ["AIRFLOW_HOME"]))
