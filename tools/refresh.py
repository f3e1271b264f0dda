"""Run lessons and store their outputs. A cell whose sanitized output is unchanged is left alone.

Usage: python tools/refresh.py [NUMBER ...]
"""

import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from nbval.plugin import get_sanitize_patterns

from helpers.common.course_files import NOTEBOOKS, lessons
from tools.nbval_setup import CELL_TIMEOUT, SANITIZE, prepare_for_kernels

METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
RULES = get_sanitize_patterns(SANITIZE.read_text(encoding="utf-8"))


def read(path: Path) -> NotebookNode:
    return nbformat.read(path, as_version=4)


def executed(notebook: NotebookNode, **options: Any) -> NotebookNode:
    """A copy of the notebook, run from top to bottom in a new kernel."""
    options = {"timeout": CELL_TIMEOUT, "record_timing": False, "coalesce_streams": True} | options
    return NotebookClient(deepcopy(notebook), **options).execute(cwd=str(NOTEBOOKS))


def sanitized(value: Any, ignored: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: sanitized(item, ignored) for key, item in value.items() if key not in ignored}
    if isinstance(value, list):
        return [sanitized(item, ignored) for item in value]
    if isinstance(value, str):
        for pattern, replacement in RULES:
            value = re.sub(pattern, replacement, value)
    return value


def merge(stored: NotebookNode, fresh: NotebookNode) -> int:
    """Take into `stored` the outputs that really changed, and return how many cells that was."""
    changed = 0
    for old, new in zip(stored.cells, fresh.cells, strict=True):
        if old.cell_type != "code":
            continue
        # A plot of timings differs on every run. Clear such a cell's output to have it redrawn.
        ignored = {"execution_count"} | (
            {"image/png", "metadata"} if "timings" in old.metadata.get("tags", []) else set()
        )
        if sanitized(old.outputs, ignored) != sanitized(new.outputs, ignored):
            old.outputs = new.outputs
            changed += 1
        old.execution_count = new.execution_count
        for output in old.outputs:
            if "execution_count" in output:
                output.execution_count = new.execution_count
    stored.metadata = nbformat.from_dict(METADATA)
    return changed


def refresh(path: Path) -> bool:
    stored = read(path)
    try:
        changed = merge(stored, executed(stored))
    except CellExecutionError as error:
        print(f"{path.name}: FAILED\n{error}", flush=True)
        return False
    nbformat.write(stored, path)
    print(f"{path.name}: {changed} cells changed", flush=True)
    return True


def main(numbers: list[str]) -> None:
    chosen = [path for path in lessons() if not numbers or path.name[:2] in numbers]
    if len(chosen) < len(set(numbers)):
        sys.exit("Name each lesson by its two digits, such as 04.")
    prepare_for_kernels()
    with ProcessPoolExecutor(min(len(chosen), os.cpu_count() or 1)) as pool:
        sys.exit(not all(list(pool.map(refresh, chosen))))


if __name__ == "__main__":
    main(sys.argv[1:])
