import re
import textwrap

import pytest
from hypothesis import settings

from helpers import start_lab
from helpers.sandbox.isolation import environment_kept
from helpers.services.live_airflow import LiveAirflow
from helpers.services.metadata_database import copy_migrated_database
from tools.kernel import Kernel

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Before any test module imports Airflow, which would otherwise use ~/airflow.
start_lab()


@pytest.fixture
def lab():
    """A fresh lab in the test's own process. Its services and variables end with the test."""
    with environment_kept():
        yield start_lab()
        start_lab()


@pytest.fixture
def kernel():
    """A real Jupyter kernel."""
    with Kernel() as running:
        yield running


@pytest.fixture(scope="session")
def live():
    """A real scheduler that tests share. Give your DAGs, connections and pools ids of their own."""
    running = LiveAirflow(copy_migrated_database)
    yield running
    running.stop()


@pytest.fixture
def deploy(live, tmp_path, request):
    """Puts a DAG file's text on the live Airflow, under the test's name, and returns its DAG ids."""

    def deploy_text(source, *companions):
        path = tmp_path / (re.sub(r"\W", "_", request.node.name) + ".py")
        path.write_text(textwrap.dedent(source))
        return live.deploy(path, *companions)

    return deploy_text
