"""One DAG run on the live Airflow, read through the REST API."""

import time
from collections.abc import Callable
from typing import Any, Self
from urllib.parse import quote

from markupsafe import Markup

from helpers.common import display
from helpers.common.errors import LabError
from helpers.common.redaction import redact, redact_value
from helpers.services.live_airflow.rest import RestClient, body_of
from helpers.services.process import Process

FINISHED = ("success", "failed")
POLL_SECONDS = 0.2
TONES: dict[str, display.Tone] = {"success": "good", "failed": "bad", "upstream_failed": "warn"}

Record = dict[str, Any]


def dag_path(dag_id: str) -> str:
    return f"/dags/{quote(dag_id, safe='')}"


def run_path(dag_id: str, run_id: str) -> str:
    return f"{dag_path(dag_id)}/dagRuns/{quote(run_id, safe='')}"


class LiveRun(display.Shown):
    """A run that goes on by itself. Each attribute asks Airflow again, and so tells how things stand now."""

    def __init__(self, api: RestClient, airflow: Process, dag_id: str, run_id: str) -> None:
        self.dag_id, self.run_id = dag_id, run_id
        self._api, self._airflow, self._path = api, airflow, run_path(dag_id, run_id)

    @property
    def state(self) -> str:
        return str(self._api.call("GET", self._path)["state"])

    @property
    def tasks(self) -> dict[str, Record]:
        """Airflow's record of each task, by name: `task_id`, or `task_id[2]` for one of a mapped task."""
        records = self._api.each(f"{self._path}/taskInstances", "task_instances", order_by="id")
        in_order = sorted(records, key=lambda task: (task["task_id"], task["map_index"]))
        return {name_of(task): task for task in in_order}

    @property
    def states(self) -> dict[str, str | None]:
        return {name: task["state"] for name, task in self.tasks.items()}

    @property
    def xcom(self) -> dict[str, Any]:
        """What each task returned, or None."""
        return {name: self._return_value(task) for name, task in self.tasks.items()}

    @property
    def logs(self) -> dict[str, list[str]]:
        """The lines of each task's latest try, masked only as Airflow masks them."""
        return {name: list(map(line_of, self._log(task))) for name, task in self.tasks.items()}

    def wait(self, timeout: float = 120, *, expect_failure: bool = False) -> Self:
        """Return once the run has ended. A failed run raises, with its tasks' own errors, unless expected."""
        self._wait_until(lambda: self.state in FINISHED, timeout, "end")
        if not self.tasks:
            raise LabError(
                f"The run of {self.dag_id} had no tasks. Is its date before the DAG's `start_date`?"
            )
        if self.state == "failed" and not expect_failure:
            raise LabError(f"The run of {self.dag_id} failed.\n{self._errors()}")
        if self.state == "success" and expect_failure:
            raise LabError(f"The run of {self.dag_id} was expected to fail, but it succeeded.")
        return self

    def wait_for(self, timeout: float = 120, **states: str) -> Self:
        """Return once the named tasks are all in the given states, as in `wait_for(load="running")`."""
        goal = "reach " + ", ".join(f"{name}={state}" for name, state in states.items())

        def reached() -> bool:
            ended, now = self.state in FINISHED, self.states
            if unknown := states.keys() - now.keys():
                raise LabError(f"{self.dag_id} has no task {min(unknown)}. Its tasks are {', '.join(now)}.")
            if states.items() <= now.items():
                return True
            if ended:
                raise LabError(f"The run ended and did not {goal}.\n{self.text()}\n{self._errors()}".strip())
            return False

        self._wait_until(reached, timeout, goal)
        return self

    def _wait_until(self, done: Callable[[], bool], timeout: float, goal: str) -> None:
        deadline = time.monotonic() + timeout
        while not done():
            self._airflow.require_running()
            if time.monotonic() > deadline:
                raise LabError(
                    f"The run did not {goal} within {timeout:g} seconds. It goes on.\n{self.text()}"
                )
            time.sleep(POLL_SECONDS)

    def _return_value(self, task: Record) -> Any:
        from airflow.sdk.serde import deserialize

        path = f"{self._path}/taskInstances/{quote(task['task_id'])}/xcomEntries/return_value"
        response = self._api.get(path, params={"map_index": task["map_index"], "stringify": False})
        return None if response.status_code == 404 else deserialize(body_of(response)["value"])

    def _log(self, task: Record) -> list[Record]:
        if task["try_number"] == 0:
            return []
        path = f"{self._path}/taskInstances/{quote(task['task_id'])}/logs/{task['try_number']}"
        entries = self._api.call("GET", path, params={"map_index": task["map_index"]})["content"]
        return [entry for entry in entries if is_from_task(entry)]

    def _errors(self) -> str:
        lines = [
            f"{name}: {line_of(entry)}"
            for name, task in self.tasks.items()
            if task["state"] == "failed"
            for entry in self._log(task)
            if entry.get("level") == "error" and entry.get("logger") != "task.stderr"
        ]
        return redact("\n".join(lines))

    def _rows(self) -> list[tuple[str, str, str]]:
        returned = {name: redact_value(value) for name, value in self.xcom.items() if value is not None}
        return [(name, state or "none", returned.get(name, "")) for name, state in self.states.items()]

    def text(self) -> str:
        rows = [
            f"  {name}: {state}" + (f", returned {value}" if value else "")
            for name, state, value in self._rows()
        ]
        return "\n".join([f"{self.dag_id}: {self.state}", *rows])

    def html(self) -> Markup:
        state = self.state
        rows = [(name, in_colour(task_state), value) for name, task_state, value in self._rows()]
        heading = display.tag("div", display.tag("code", self.dag_id), " ", in_colour(state))
        return display.panel(
            TONES.get(state, "info"), heading, display.table(("Task", "State", "Returned"), rows)
        )


def name_of(task: Record) -> str:
    return str(task["task_id"]) if task["map_index"] < 0 else f"{task['task_id']}[{task['map_index']}]"


def in_colour(state: str) -> Markup:
    return display.coloured(state, TONES.get(state, "info"))


def is_from_task(entry: Record) -> bool:
    """Whether a log entry is more than the worker's account of starting and ending the task."""
    logger = entry.get("logger", "task")
    is_routine = logger == "task" or logger.startswith("airflow.dag_processing")
    return not is_routine or entry.get("level") in ("warning", "error", "critical")


def line_of(entry: Record) -> str:
    errors = [f"{error['exc_type']}: {error['exc_value']}" for error in entry.get("error_detail") or []]
    return ": ".join([entry["event"], *errors[:1]])
