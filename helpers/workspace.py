"""The learner's working folder: their own copies of the lessons, which are never overwritten."""

import hashlib
import json
import tempfile
from itertools import count
from pathlib import Path

from helpers.checker.store import STATE
from helpers.course_files import IN_CHECKOUT, NOTEBOOKS, ROOT, lessons
from helpers.errors import LabError

DEFAULT_NAME = "my-course"
FOLDERS = ("images", "pipeline")


def locate(folder: Path | None) -> Path:
    """The folder named, or this one if it is a working folder, or else my-course."""
    here = Path.cwd()
    if folder is None:
        is_working_folder = (here / STATE / "versions").is_dir()
        folder = here if is_working_folder else (ROOT if IN_CHECKOUT else here) / DEFAULT_NAME
    return folder.resolve()


def existing(folder: Path | None) -> Path:
    folder = locate(folder)
    if not folder.is_dir() and folder.name != DEFAULT_NAME:
        raise LabError(f"There is no folder {folder}. `hooklab start FOLDER` makes one.")
    return folder


def items() -> list[str]:
    """The names of what is copied: each lesson, and the folders that the lessons refer to."""
    return [*(path.name for path in lessons()), *FOLDERS]


def fill(folder: Path) -> tuple[list[str], list[str]]:
    """Copy whatever is missing. Returns the items added, and the items that have a newer version."""
    _refuse_the_originals(folder)
    added, outdated = [], []
    for item in items():
        is_new = not (folder / item).exists()
        if is_new:
            added.append(item)
        if not _copy(item, folder, is_new):
            outdated.append(item)
    return added, outdated


def reset(folder: Path, wanted: str) -> tuple[Path, Path | None]:
    """Put a fresh copy of one item in place. Returns it, and the old copy under its new name."""
    _refuse_the_originals(folder)
    item = _find(wanted)
    target, kept = folder / item, None
    if target.exists():
        names = (target.with_stem(f"{target.stem}.old-{number}") for number in count(1))
        kept = target.rename(next(name for name in names if not name.exists()))
    _copy(item, folder, is_new=True)
    return target, kept


def _refuse_the_originals(folder: Path) -> None:
    if folder.is_relative_to(NOTEBOOKS):
        raise LabError(f"{folder} holds the course's own lessons. Name another folder for your copies.")


def _find(wanted: str) -> str:
    name = Path(wanted).name.removesuffix(".ipynb").zfill(2)
    for item in items():
        if name in (item.removesuffix(".ipynb"), item.partition("_")[0]):
            return item
    raise LabError(f"There is no lesson {wanted}. Give its number, from 00 to {lessons()[-1].name[:2]}.")


def _copy(item: str, folder: Path, is_new: bool) -> bool:
    """Write the item's missing files. Returns whether the learner's copy began as today's version."""
    files = _files(item)
    version = hashlib.sha256(b"".join(files.values())).hexdigest()
    record = folder / STATE / "versions" / item
    if is_new:
        _write(record, version.encode())
    for name, content in files.items():
        if not (folder / name).exists():
            _write(folder / name, content)
    return record.exists() and record.read_text() == version


def _files(item: str) -> dict[Path, bytes]:
    source = NOTEBOOKS / item
    if source.is_file():
        return {Path(item): _cleared(source)}
    names = sorted(path.relative_to(NOTEBOOKS) for path in source.rglob("*") if path.is_file())
    wanted = [name for name in names if not any(part.startswith((".", "__pycache__")) for part in name.parts)]
    return {name: (NOTEBOOKS / name).read_bytes() for name in wanted}


def _cleared(lesson: Path) -> bytes:
    notebook = json.loads(lesson.read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode() + b"\n"


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all: half a lesson would be taken for the learner's, and never be replaced."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as aside:
        Path(aside, path.name).write_bytes(content)
        Path(aside, path.name).replace(path)
