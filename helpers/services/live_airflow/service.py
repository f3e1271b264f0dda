"""Start and stop the live Airflow, and give it DAGs, connections and runs."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from helpers.common import display
from helpers.common.dates import as_moment
from helpers.common.errors import LabError
from helpers.common.redaction import new_credential
from helpers.services.live_airflow import components, config
from helpers.services.live_airflow.deployment import Deployment
from helpers.services.live_airflow.rest import STOPPED, RestClient
from helpers.services.live_airflow.run import FINISHED, POLL_SECONDS, LiveRun, dag_path, run_path
from helpers.services.process import HOST, ProcessFamily, free_port

START_SECONDS = 180
PARSE_SECONDS = 90
PIP_INSTALL = [sys.executable, "-m", "pip", "--isolated", "install", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]


class LiveAirflow(display.Shown):
    """Airflow's four components, in a home of their own, behind one loopback port.

    `prepare_home` puts a migrated airflow.db in the folder that it is given. `provider` is a project folder
    or a wheel to install for this Airflow alone. `environment` adds variables, such as Airflow options.
    """

    def __init__(
        self,
        prepare_home: Callable[[Path], object],
        provider: str | Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._prepare_home = prepare_home
        self._provider = None if provider is None else installable(Path(provider))
        self._environment = dict(environment or {})
        self.port = free_port()
        self.url = config.base_url(self.port)
        self.login, self.password = config.LOGIN, new_credential()
        self.api = RestClient(self.url)
        self._start()

    def connection(self) -> dict[str, Any]:
        return {
            "conn_type": "http",
            "host": HOST,
            "port": self.port,
            "login": self.login,
            "password": self.password,
        }

    def reset(self) -> None:
        """Start again with no DAGs, runs or stored connections, at the same address."""
        self.stop()
        self._start()

    def stop(self) -> None:
        self.api.close()
        self._family.stop()

    def add_connection(self, conn_id: str, fields: Mapping[str, Any]) -> None:
        """Store a connection in the metadata database, in place of any with the same id."""
        self.require_running()
        body = {"connection_id": conn_id, **fields}
        if isinstance(body.get("extra"), Mapping):
            body["extra"] = json.dumps(body["extra"])
        path = f"/connections/{quote(conn_id, safe='')}"
        if self.api.get(path).ok:
            self.api.call("DELETE", path)
        self.api.call("POST", "/connections", json=body)

    def deploy(self, dag_file: str | Path, *companions: str | Path) -> list[str]:
        """Copy a DAG file, and the files or folders it needs, to the DAG folder. Return its DAGs' ids."""
        self.require_running()
        deployment = Deployment(self.api, self.home, Path(dag_file), [Path(path) for path in companions])
        self._airflow.wait_until(deployment.dag_ids, PARSE_SECONDS, POLL_SECONDS)
        return deployment.dag_ids()

    def trigger(
        self, dag_id: str, logical_date: str | date | None = None, conf: Mapping[str, Any] | None = None
    ) -> LiveRun:
        """Start a run, without waiting for it. It replaces a finished run of the same logical date."""
        self.require_running()
        dags = {dag["dag_id"]: dag for dag in self.api.each("/dags", "dags")}
        if dag_id not in dags:
            known = ", ".join(sorted(dags)) or "none yet"
            raise LabError(f"Airflow has no DAG {dag_id!r}. Deploy its file first. Its DAGs: {known}.")
        moment = None if logical_date is None else as_moment(logical_date).isoformat()
        if moment:
            self._delete_run(dag_id, moment)
        if dags[dag_id]["is_paused"]:
            self.api.call("PATCH", dag_path(dag_id), json={"is_paused": False})
        body = {"logical_date": moment, "conf": dict(conf or {})}
        run = self.api.call("POST", f"{dag_path(dag_id)}/dagRuns", json=body)
        return LiveRun(self.api, self._airflow, dag_id, run["dag_run_id"])

    def wait_until_idle(self, timeout: float = 120) -> None:
        """Return once every run has ended, well or badly."""
        self.require_running()

        def is_idle() -> bool:
            unfinished = self.api.call("GET", "/dags/~/dagRuns", params={"state": ["queued", "running"]})
            return not unfinished["dag_runs"]

        self._airflow.wait_until(is_idle, timeout, POLL_SECONDS)

    def text(self) -> str:
        return f"Airflow is running at {self.url}\nLog in as {self.login} with the password {self.password}"

    def html(self) -> Markup:
        link = display.tag("a", self.url, href=self.url, target="_blank", rel="noopener")
        how_to_log_in = display.prose(f"Log in as `{self.login}` with the password `{self.password}`")
        return display.panel(
            "good", display.tag("div", "Airflow is running at ", link), display.tag("div", how_to_log_in)
        )

    def _start(self) -> None:
        self._family = ProcessFamily()
        self.home = self._family.folder
        with self._family.stopped_on_error():
            self._furnish_home()
            print("Starting Airflow:", end="", flush=True)
            command = [sys.executable, "-P", components.__file__]
            variables = config.variables(self.home, self.port) | self._environment
            self._airflow = self._family.start("Airflow", command, env=variables)
            for component in components.COMMANDS:
                self._airflow.wait_until(partial(self.api.is_healthy, component), START_SECONDS, POLL_SECONDS)
                print(f" {component},", end="", flush=True)
            self.api.log_in(self.login, self.password)
            self.api.warm_up()
            print(" ready.")

    def _furnish_home(self) -> None:
        self._prepare_home(self.home)
        (self.home / "dags").mkdir(exist_ok=True)
        config.passwords_file(self.home).write_text(json.dumps({self.login: self.password}))
        if self._provider:  # Before the start, because each process looks for providers only once.
            print("Installing the provider.", flush=True)
            target = f"--target={config.packages_folder(self.home)}"
            command = [*PIP_INSTALL, *OFFLINE, target, str(self._provider)]
            variables = {**os.environ, "PIP_CONFIG_FILE": os.devnull}
            self._family.start("pip, installing the provider,", command, env=variables).wait(START_SECONDS)

    def require_running(self) -> None:
        if not self.home.exists():
            raise LabError(STOPPED)
        self._airflow.require_running()

    def _delete_run(self, dag_id: str, moment: str) -> None:
        """Make room for a new run, because Airflow allows one for each logical date."""
        path = f"{dag_path(dag_id)}/dagRuns"
        for run in self.api.each(path, "dag_runs", logical_date_gte=moment, logical_date_lte=moment):
            if run["state"] not in FINISHED:
                raise LabError(
                    f"The run of {dag_id} for {moment} is still {run['state']}. "
                    "Wait for it, or mark it as failed in the web UI."
                )
            self.api.call("DELETE", run_path(dag_id, run["dag_run_id"]))


def installable(provider: Path) -> Path:
    if not ((provider / "pyproject.toml").is_file() or (provider.suffix == ".whl" and provider.is_file())):
        raise LabError(f"A provider is a wheel, or a folder with a pyproject.toml. {provider} is neither.")
    return provider.resolve()
