"""Finds the working folder, for a command and for a notebook alike."""

import os
from pathlib import Path

from helpers.common import course_files
from helpers.common.course_files import IN_CHECKOUT, ROOT, lessons

STATE = ".hooklab"
FOLDER_VARIABLE = "HOOKLAB_FOLDER"
DEFAULT_NAME = "my-course"

_first_directory = Path.cwd()  # A lesson may change directory later.


def for_a_command(named: Path | None = None) -> Path:
    """The folder named, or the one that we are in, or else my-course."""
    here = Path.cwd()
    return (named or _find(here) or (ROOT if IN_CHECKOUT else here) / DEFAULT_NAME).resolve()


def for_a_notebook() -> Path:
    """The one that we are in, or else the notebook's own folder."""
    return _find(_first_directory) or _first_directory


def is_working_folder(folder: Path) -> bool:
    """Whether the course has put lessons here. Progress alone is also saved beside other notebooks."""
    has_lessons = (folder / STATE).is_dir() and any((folder / lesson.name).exists() for lesson in lessons())
    return has_lessons and folder.resolve() != course_files.NOTEBOOKS


def _find(start: Path) -> Path | None:
    """The folder that `hooklab start` opened for us, or else the nearest working folder from `start` upwards."""
    if opened := os.environ.get(FOLDER_VARIABLE):
        return Path(opened)
    return next(filter(is_working_folder, (start, *start.parents)), None)
