"""Each private name has a test here, or is exercised by the tests of the helper that needs it."""

import io

import structlog
from airflow.sdk import DAG
from airflow.sdk.log import mask_secret
from rich.console import Console

from helpers.internals import kernel
from helpers.internals.logs import forget_secrets, known_secrets
from helpers.sandbox import logs


def test_known_secrets_are_read_back_from_the_masker(lab):
    mask_secret("a\\b.c*d (e)")
    assert "a\\b.c*d (e)" in known_secrets()
    forget_secrets()
    assert known_secrets() == []


def test_info_lines_get_through_structlog(lab):
    lines = []
    with logs.sent_to(lines.append):
        structlog.get_logger("a.trigger").info("polling")
    assert list(map(str, lines)) == ["INFO - polling"]


def test_dag_test_still_runs_tasks_through_the_name_that_we_wrap():
    assert "_run_task" in DAG.test.__code__.co_names


def test_rich_still_asks_the_name_that_we_replace(monkeypatch):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    assert Console(file=io.StringIO()).is_jupyter
    with kernel.rich_outside_jupyter():
        assert not Console(file=io.StringIO()).is_jupyter


def test_the_task_api_is_built_for_one_version():
    from airflow.sdk.execution_time.supervisor import in_process_api_server

    kernel.build_task_api()
    assert len(in_process_api_server().app.versions.versions) == 1
