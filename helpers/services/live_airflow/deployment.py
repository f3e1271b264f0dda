"""Put a DAG file in the DAG folder, and learn what the dag-processor made of it."""

import os
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from helpers.common.errors import LabError
from helpers.common.redaction import redact
from helpers.internals import log_wording
from helpers.services.live_airflow.components import log_file
from helpers.services.live_airflow.rest import RestClient

LOG_TAIL_BYTES = 50_000


class Deployment:
    """One copy of one DAG file into the DAG folder."""

    def __init__(self, api: RestClient, home: Path, dag_file: Path, companions: Sequence[Path]) -> None:
        self.api, self.home, self.name = api, home, dag_file.name
        require_deployable(dag_file, companions)
        self.earlier_empty_parses = self.empty_parses()
        self.copied_at = datetime.now(UTC)
        # Python takes a file of the same size, changed within the same second, to be unchanged.
        shutil.rmtree(home / "dags" / "__pycache__", ignore_errors=True)
        for path in (*companions, dag_file):
            self.copy_in(path)

    def copy_in(self, path: Path) -> None:
        target = self.home / "dags" / path.name
        if path.is_dir():
            shutil.copytree(path, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        else:  # In one step, so that the dag-processor never reads half a file.
            shutil.copyfile(path, self.home / "incoming").replace(target)

    def dag_ids(self) -> list[str]:
        """The file's DAGs; none until it has been parsed. Raise if parsing went wrong."""
        for error in self.api.each("/importErrors", "import_errors"):
            if error["filename"] == self.name and self.is_new(error["timestamp"]):
                trace = error["stack_trace"].replace(f"{self.home}/dags/", "").strip()
                raise LabError(f"Airflow could not import {self.name}.\n{redact(trace)}")
        if self.empty_parses() - self.earlier_empty_parses:
            raise LabError(
                f"Airflow imported {self.name} and found no DAG in it. "
                "A function under `@dag` makes its DAG only when the file calls it."
            )
        return sorted(
            dag["dag_id"]
            for dag in self.api.each("/dags", "dags")
            if dag["relative_fileloc"] == self.name and self.is_new(dag["last_parsed_time"])
        )

    def is_new(self, timestamp: str | None) -> bool:
        return timestamp is not None and datetime.fromisoformat(timestamp) > self.copied_at

    def empty_parses(self) -> set[bytes]:
        """When the file gave no DAG and no error. Only the table in the dag-processor's log records that."""
        with log_file(self.home, "dag-processor").open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
            return log_wording.empty_parses(log.read(), os.fsencode(self.name))


def require_deployable(dag_file: Path, companions: Sequence[Path]) -> None:
    """Refuse at once what the dag-processor would pass over in silence."""
    for path in (dag_file, *companions):
        if not path.exists():
            raise LabError(f"There is no file {path}. If a cell writes it, run that cell first.")
    if dag_file.is_dir() or dag_file.suffix != ".py":
        raise LabError(f"A DAG file is a file whose name ends in .py, and {dag_file.name} is not.")
    text = dag_file.read_bytes().lower()
    if b"airflow" not in text or not (b"dag" in text or b"asset" in text):
        raise LabError(
            f"Airflow would skip {dag_file.name}: it reads only files with the words airflow and dag."
        )
