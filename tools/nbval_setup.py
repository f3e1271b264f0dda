"""A pytest plugin, so that `pytest --nbval notebooks` needs no further flags."""

import os
from importlib import import_module
from pathlib import Path

import pytest

from helpers.sandbox import scratch
from helpers.workspace.location import FOLDER_VARIABLE

SANITIZE = Path(__file__).with_name("sanitize.cfg")
CELL_TIMEOUT = 300


def prepare_for_kernels() -> None:
    """Keep kernels started from here off the learner's progress, and off a first-use warning."""
    os.environ[FOLDER_VARIABLE] = str(scratch.new_folder())
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # This environment's kernel, not a python3 of the user's.
    import_module("matplotlib.font_manager")  # Builds the font cache.


def pytest_configure(config: pytest.Config) -> None:
    config.option.nbval_sanitize_with = str(SANITIZE)
    config.option.nbval_cell_timeout = CELL_TIMEOUT
    prepare_for_kernels()
