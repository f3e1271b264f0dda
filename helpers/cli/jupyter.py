"""Runs JupyterLab on a working folder: on loopback, with its token, and fetching nothing."""

import json
import os
from importlib import import_module
from pathlib import Path
from threading import Thread

from helpers.common.course_files import lessons
from helpers.sandbox.isolation import isolate
from helpers.services.metadata_database import migrated_database
from helpers.workspace.location import FOLDER_VARIABLE, STATE

SETTINGS = {
    "labconfig/page_config.json": {
        "disabledExtensions": {"@jupyterlab/apputils-extension:announcements": True}
    },
    "labconfig/default_setting_overrides.json": {
        "@jupyterlab/notebook-extension:tracker": {"codeCellConfig": {"lineWrap": True}}
    },
    "ipython/profile_default/ipython_kernel_config.json": {
        "IPKernelApp": {"extensions": ["helpers.cli.reminder"]}
    },
}


def serve(folder: Path, arguments: list[str]) -> None:
    isolate()  # Kernels inherit this, so they are safe even if the lesson's first cell is skipped.
    # Settings of its own, so that a personal configuration cannot open the server or pick another Python.
    settings = folder / STATE / "jupyter"
    for name, content in SETTINGS.items():
        (settings / name).parent.mkdir(parents=True, exist_ok=True)
        (settings / name).write_text(json.dumps(content))
    os.environ.update(
        {FOLDER_VARIABLE: str(folder)},
        JUPYTER_CONFIG_DIR=str(settings),
        IPYTHONDIR=str(settings / "ipython"),
        JUPYTER_PREFER_ENV_PATH="1",
    )
    if not os.environ.get("JUPYTER_TOKEN", "unset"):
        del os.environ["JUPYTER_TOKEN"]  # An empty one turns the login off.
    Thread(target=_prepare_first_lesson, daemon=True).start()

    from jupyterlab.labapp import LabApp

    LabApp.launch_instance(
        [
            "--ServerApp.ip=127.0.0.1",
            f"--ServerApp.root_dir={folder}",
            "--ServerApp.allow_root=True",
            "--MappingKernelManager.transport_encryption=auto",
            "--Application.log_level=ERROR",  # The address to open is logged as CRITICAL.
            f"--LabApp.default_url=/lab/tree/{lessons()[0].name}",
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
            *arguments,
        ]
    )


def _prepare_first_lesson() -> None:
    """Build the caches while the browser opens, rather than while the learner waits on a cell."""
    migrated_database()
    import_module("matplotlib.font_manager")
