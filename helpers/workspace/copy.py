"""What a learner's copy of a lesson and their copy of a folder have in common."""

import hashlib
import json
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from enum import Enum, auto
from functools import cache
from itertools import count
from pathlib import Path

# A fingerprint of each cell by its id, or of each file by its path. A copy carries the version that it
# began as, which is how we tell what the learner has edited from what the course has since corrected.
Version = dict[str, str]


class State(Enum):
    MISSING = auto()
    CURRENT = auto()  # It began as today's version, whatever the learner has done to it since.
    OLD = auto()
    OLD_AND_EDITED = auto()
    UNREADABLE = auto()


class Copy(ABC):
    """The learner's copy, at `path`, of one of the course's lessons or folders."""

    def __init__(self, original: Path, working_folder: Path) -> None:
        self.original = original
        self.name = original.name
        self.path = working_folder / original.name

    @abstractmethod
    def state(self) -> State:
        """How the copy stands to today's version."""

    @abstractmethod
    def renew(self) -> None:
        """Write today's version, with as much of the learner's work in it as can be carried over."""

    def restore_missing_files(self) -> None:  # noqa: B027  # Only a folder has any.
        """Put back the parts of a current copy that have been deleted."""

    def spare_path(self) -> Path:
        """The first free name like `NAME.old-1`."""
        paths = (self.path.with_stem(f"{self.path.stem}.old-{number}") for number in count(1))
        return next(path for path in paths if not os.path.lexists(path))

    def duplicate(self) -> Path:
        """Copy this to a spare path, and return that."""
        spare = self.spare_path()
        if self.path.is_dir():
            return shutil.copytree(self.path, spare, symlinks=True)
        return Path(shutil.copy2(self.path, spare))

    def unrecorded_version(self) -> Version:
        """The version of a copy that carries none. Those of format 1 did not, and they all began alike."""
        return _format_1().get(self.name, {})


@cache
def _format_1() -> dict[str, Version]:
    return json.loads(Path(__file__).with_name("format_1.json").read_bytes())


def fingerprint(content: bytes) -> str:
    """A short hash, which a change of line endings alone leaves as it was."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def write_whole(path: Path, content: bytes) -> None:
    """Write all of a file or none of it: half a lesson would be taken for the learner's work."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as aside:
        Path(aside, path.name).write_bytes(content)
        Path(aside, path.name).replace(path)
