"""Measures what this process has written to files, and what it holds in memory, since a starting point."""

import gc
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

import pyarrow as pa


class Footprint:
    """Counts from the moment at which it is made. `folder` is where files are expected."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sizes = self._file_sizes()
        self._objects, self._frame_bytes = sys.getallocatedblocks(), pa.total_allocated_bytes()

    def bytes_written(self) -> int:
        return sum(max(size - self._sizes.get(file, 0), 0) for file, size in self._file_sizes().items())

    def holds_more_than(self, *, objects: int, frame_bytes: int) -> bool:
        """Rows are Python objects, while a frame keeps its text in Arrow's memory."""

        def is_over() -> bool:
            return (
                sys.getallocatedblocks() - self._objects > objects
                or pa.total_allocated_bytes() - self._frame_bytes > frame_bytes
            )

        if is_over():
            gc.collect()
        return is_over()

    def _file_sizes(self) -> dict[tuple[int, int], int]:
        """By device and inode: the files in the folder, in the working directory, or open anywhere."""
        files: list[Path | int] = [
            *self._folder.rglob("*"),
            *Path().iterdir(),
            *map(int, os.listdir("/dev/fd")),
        ]
        sizes = {}
        for file in files:
            with suppress(OSError):  # It has just been closed or removed.
                if stat.S_ISREG((facts := os.stat(file)).st_mode):
                    sizes[facts.st_dev, facts.st_ino] = facts.st_size
        return sizes
