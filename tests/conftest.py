import pytest
from hypothesis import settings

from helpers import start_lab
from helpers.isolation import environment_kept
from tests.support import Kernel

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
