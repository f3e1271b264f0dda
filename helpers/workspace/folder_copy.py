"""The learner's copy of a folder that the lessons refer to, such as `pipeline`."""

import json
from functools import cached_property
from pathlib import Path

from helpers.workspace.copy import Copy, State, Version, fingerprint, write_whole

VERSION_FILE = ".hooklab-version.json"


class FolderCopy(Copy):
    """Files that the learner has added are theirs, and are never read or touched."""

    def state(self) -> State:
        if not self.path.exists():
            return State.MISSING
        try:
            began_as = self._began_as()
        except ValueError:
            return State.UNREADABLE
        if began_as == self.version:
            return State.CURRENT
        found = {name: self._fingerprint_of(name) for name in began_as | self.version}
        is_edited = any(
            found[name] not in (None, began_as.get(name), self.version.get(name)) for name in found
        )
        return State.OLD_AND_EDITED if is_edited else State.OLD

    def renew(self) -> None:
        """An edited file stays as it is, unless the course has changed that file too."""
        began_as = self._began_as()
        for name, content in self._files.items():
            if began_as.get(name) != self.version[name] or not (self.path / name).exists():
                write_whole(self.path / name, content)
        for name in began_as.keys() - self.version.keys():
            if self._fingerprint_of(name) == began_as[name]:
                (self.path / name).unlink()
        write_whole(self.path / VERSION_FILE, json.dumps(self.version, indent=1).encode())

    def restore_missing_files(self) -> None:
        for name, content in self._files.items():
            if not (self.path / name).exists():
                write_whole(self.path / name, content)

    @cached_property
    def version(self) -> Version:
        return {name: fingerprint(content) for name, content in self._files.items()}

    @cached_property
    def _files(self) -> dict[str, bytes]:
        names = sorted(path.relative_to(self.original) for path in self.original.rglob("*") if path.is_file())
        return {str(name): (self.original / name).read_bytes() for name in names if not _is_clutter(name)}

    def _began_as(self) -> Version:
        record = self.path / VERSION_FILE
        return json.loads(record.read_bytes()) if record.exists() else self.unrecorded_version()

    def _fingerprint_of(self, name: str) -> str | None:
        path = self.path / name
        return fingerprint(path.read_bytes()) if path.is_file() else None


def _is_clutter(name: Path) -> bool:
    return any(part.startswith((".", "__pycache__")) for part in name.parts)
