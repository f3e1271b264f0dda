"""The copies that a working folder holds."""

from pathlib import Path

from helpers.common import course_files
from helpers.common.course_files import lessons
from helpers.common.errors import LabError
from helpers.workspace.copy import Copy, State
from helpers.workspace.folder_copy import FolderCopy
from helpers.workspace.lesson_copy import LessonCopy
from helpers.workspace.location import STATE

FOLDERS = ("images", "pipeline")


def copies_in(folder: Path) -> list[Copy]:
    """A copy of each lesson and of each folder that the lessons refer to. They need not exist yet."""
    originals = course_files.NOTEBOOKS
    if folder.is_relative_to(originals):
        raise LabError(f"{folder} holds the course's own lessons. Name another folder for your copies.")
    return [
        *(LessonCopy(lesson, folder) for lesson in lessons()),
        *(FolderCopy(originals / name, folder) for name in FOLDERS),
    ]


def renew_what_is_not_edited(folder: Path) -> dict[State, list[Copy]]:
    """Add what is missing, and renew the old copies that hold no work. Returns how each copy stood before."""
    found: dict[State, list[Copy]] = {state: [] for state in State}
    for copy in copies_in(folder):
        found[copy.state()].append(copy)
    (folder / STATE).mkdir(parents=True, exist_ok=True)
    for copy in found[State.MISSING] + found[State.OLD]:
        copy.renew()
    for copy in found[State.CURRENT]:
        copy.restore_missing_files()
    return found


def copy_named(wanted: str, folder: Path) -> Copy:
    """The copy that `4`, `04`, `04_sqlite_hook.ipynb` or `pipeline` stands for."""
    name = Path(wanted).name.removesuffix(".ipynb")
    for copy in copies_in(folder):
        number = copy.name.partition("_")[0]
        if name in (copy.path.stem, number, number.removeprefix("0")):
            return copy
    last = lessons()[-1].name[:2]
    raise LabError(f"There is no lesson {wanted!r}. Give its number, from 00 to {last}, or `pipeline`.")
