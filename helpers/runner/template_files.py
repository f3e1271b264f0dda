"""Lets a DAG find the files that its templates name, such as `sql="q.sql"`, as it would in a DAG folder."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any

from helpers.common.errors import is_learners_file
from helpers.sandbox import airflow_import


@contextmanager
def template_files_found(dag: Any) -> Iterator[None]:
    """Search the DAG's own folders, and afterwards undo what parsing did to the DAG.

    Parsing takes the file that offers the DAG for its own. It also puts each template file's text in the
    place of its name, which would hide a later edit of that file.
    """
    from airflow.sdk import BaseOperator

    plain = [task for task in dag.tasks if isinstance(task, BaseOperator) and task.template_ext]
    fields = [(task, name) for task in plain for name in task.template_fields]
    before = [(owner, name, getattr(owner, name, None)) for owner, name in [*fields, (dag, "fileloc")]]
    before = [(owner, name, copy(value)) for owner, name, value in before if isinstance(value, str | list)]
    search_path = dag.template_searchpath
    dag.template_searchpath = [*map(str, _folders_of(dag)), *(search_path or [])]
    try:
        yield
    finally:
        dag.template_searchpath = search_path
        for owner, name, value in before:
            setattr(owner, name, value)


def _folders_of(dag: Any) -> list[Path]:
    """The folders of the files that built and defined it. A cell has the lab's DAG folder and the notebook's."""
    files = [Path(dag.fileloc), *_files_that_define(dag.dag_id)]
    folders = [file.parent for file in files if file.is_file()]
    return folders if files[0].is_file() else [*folders, airflow_import.home() / "dags", Path.cwd()]


def _files_that_define(dag_id: str) -> Iterator[Path]:
    """The learner's modules that hold this DAG's `@dag` function. The DAG records only who called that."""
    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", {})
        if (file := names.get("__file__")) and is_learners_file(file):
            wrappers = (value for value in names.values() if inspect.isfunction(value) and value.__closure__)
            for wrapper in wrappers:
                if inspect.getclosurevars(wrapper).nonlocals.get("dag_id") == dag_id:
                    yield Path(inspect.getfile(inspect.unwrap(wrapper)))
