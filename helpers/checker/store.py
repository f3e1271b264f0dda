"""Saved progress: one empty file for each exercise done, in `.hooklab/done/` of the working folder.

A file either exists or does not, so neither two writers nor a kill can damage what is saved.
"""

import os
from pathlib import Path

STATE = ".hooklab"
FOLDER_VARIABLE = "HOOKLAB_FOLDER"

_first_directory = Path.cwd()  # A lesson may change directory later.


def working_folder() -> Path:
    """The folder that `hooklab start` opened, or else the one that the notebook is in."""
    if named := os.environ.get(FOLDER_VARIABLE):
        return Path(named)
    nearby = (_first_directory, *_first_directory.parents)
    return next((folder for folder in nearby if (folder / STATE).is_dir()), _first_directory)


def record(name: str) -> None:
    marks = working_folder() / STATE / "done"
    marks.mkdir(parents=True, exist_ok=True)
    (marks / name).touch()


def done(folder: Path) -> set[str]:
    return {mark.name for mark in (folder / STATE / "done").glob("*")}
