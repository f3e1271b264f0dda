"""A real PostgreSQL and a real SQLite file, shared by the tests of one module."""

import pytest
from airflow.sdk import BaseHook

from helpers import start_lab


@pytest.fixture(scope="module")
def shared_lab():
    yield start_lab()
    start_lab()


@pytest.fixture(scope="module")
def postgres(shared_lab):
    shared_lab.postgres("postgres")
    return BaseHook.get_hook("postgres")


@pytest.fixture(scope="module")
def sqlite(shared_lab):
    shared_lab.sqlite("sqlite")
    return BaseHook.get_hook("sqlite")


@pytest.fixture(scope="module", params=[pytest.param("postgres", marks=pytest.mark.postgres), "sqlite"])
def hook(request):
    return request.getfixturevalue(request.param)
