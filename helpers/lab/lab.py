"""`start_lab()`: a clean, throwaway Airflow for one lesson, and the services that the lesson starts."""

from __future__ import annotations

import importlib
import json
import os
import re
import shutil
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar, cast

from helpers.common.course_files import DATA
from helpers.common.errors import LabError
from helpers.common.notebook import running_shell
from helpers.internals.kernel import forget_backends
from helpers.internals.logs import forget_secrets
from helpers.lab import magic, tracebacks
from helpers.lab.edited_modules import EditedModules
from helpers.sandbox import airflow_import, logs
from helpers.sandbox.isolation import isolate
from helpers.services import Service
from helpers.services.metadata_database import copy_migrated_database

if TYPE_CHECKING:
    from helpers.services.live_airflow import LiveAirflow
    from helpers.services.postgres import Postgres
    from helpers.services.s3 import S3
    from helpers.services.sqlite import Sqlite
    from helpers.services.weather_api import WeatherApi

S = TypeVar("S", bound=Service)

_current: Lab | None = None  # Airflow has one home for each process, so a process has one lab.


class Lab:
    """Each method starts a service, or resets it if it is running. With an id, it registers a connection."""

    def __init__(self) -> None:
        self.home = airflow_import.home()
        self.data = DATA
        self.hints_shown: dict[str, int] = {}
        self.services: dict[tuple[str, str | None], Service] = {}  # By kind and connection id.
        self._edited_modules = EditedModules(self.home)

    def __repr__(self) -> str:
        return f"A lab with Airflow {sys.modules['airflow'].__version__} and a throwaway home"

    def sqlite(self, conn_id: str | None = None) -> Sqlite:
        """A SQLite file with the tables flights, airlines, planes and weather."""
        from helpers.services.sqlite import Sqlite

        name = re.sub(r"[^\w.-]", "_", conn_id or "course")
        return self._serve("sqlite", conn_id, lambda: Sqlite(self.home / f"{name}.sqlite"))

    def postgres(self, conn_id: str | None = None) -> Postgres:
        """A PostgreSQL server with an empty database, owned by an ordinary role."""
        from helpers.services.postgres import Postgres

        return self._serve("postgres", conn_id, Postgres)

    def s3(self, conn_id: str | None = None) -> S3:
        """An S3 server that checks keys."""
        from helpers.services.s3 import S3

        return self._serve("s3", conn_id, S3)

    def weather_api(self, conn_id: str | None = None) -> WeatherApi:
        """The course's weather over HTTP, paged and behind a login."""
        from helpers.services.weather_api import WeatherApi

        return self._serve("weather_api", conn_id, WeatherApi)

    def airflow(self, **options: Any) -> LiveAirflow:
        """A real api-server, scheduler, dag-processor and triggerer, in a home of their own."""
        from helpers.services.live_airflow import LiveAirflow

        kind = f"airflow {sorted(options.items())}"
        for key in [key for key in self.services if key[0].startswith("airflow") and key[0] != kind]:
            self.services.pop(key).stop()
        return self._serve(kind, None, lambda: LiveAirflow(prepare_home=copy_migrated_database, **options))

    def logs(self) -> AbstractContextManager[None]:
        """In a `with` block, show what hooks log at INFO. Outside it a cell shows warnings and errors only."""
        return logs.sent_to(logs.print_hook_lines)

    def running_airflow(self) -> LiveAirflow:
        """The live Airflow as it stands, where `airflow()` would empty it."""
        from helpers.services.live_airflow import LiveAirflow
        from helpers.services.live_airflow.rest import STOPPED

        for service in self.services.values():
            if isinstance(service, LiveAirflow):
                service.require_running()
                return service
        raise LabError(STOPPED)

    def start_afresh(self) -> None:
        """Stop every service, and forget all that the lesson has done."""
        while self.services:
            self.services.popitem()[1].stop()
        isolate()
        airflow_import.import_airflow()
        logs.take_over()
        self.hints_shown.clear()
        forget_secrets()
        forget_backends()
        self._empty_the_home()
        if shell := running_shell():
            shell.register_magic_function(magic.airflow, "line")
            tracebacks.shorten(shell)
            self._edited_modules.follow(shell)

    def _serve(self, kind: str, conn_id: str | None, start: Callable[[], S]) -> S:
        key = (kind, conn_id)
        if key in self.services:
            self.services[key].reset()
        else:
            self.services[key] = start()
        if conn_id:
            register(conn_id, self.services[key].connection())
        return cast(S, self.services[key])

    def _empty_the_home(self) -> None:
        """Leave only a migrated database and an empty DAG folder, and let go of all that pointed elsewhere."""
        from airflow import settings

        if settings.Session:
            settings.Session.remove()
        self._edited_modules.forget()
        for entry in self.home.iterdir():
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            elif not entry.name.startswith("airflow.db"):
                entry.unlink()
        copy_migrated_database(self.home)
        (self.home / "dags").mkdir()
        sys.path[:] = [folder for folder in sys.path if not str(folder).startswith(str(self.home))]
        sys.path.append(str(self.home / "dags"))  # As it is for a task.
        importlib.invalidate_caches()


def register(conn_id: str, fields: dict[str, Any]) -> str:
    """Define a connection in this process's environment, and return its id."""
    os.environ[f"AIRFLOW_CONN_{conn_id.upper()}"] = json.dumps(fields)
    return conn_id


def start_lab() -> Lab:
    """Start a lesson afresh: no connections, no services, and an empty, migrated Airflow home."""
    global _current
    if airflow_import.imported_elsewhere():
        raise LabError(
            "Airflow was imported before start_lab(), so it is too late to give it a throwaway home. "
            "Restart the kernel (Kernel > Restart Kernel), then run the lesson's first cell first."
        )
    lab = _current or Lab()
    lab.start_afresh()
    _current = lab
    return lab


def current_lab() -> Lab:
    if _current is None:
        raise LabError("The lab is not started. Run the lesson's first cell, the one with start_lab().")
    return _current
