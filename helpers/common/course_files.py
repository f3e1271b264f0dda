"""Where the lessons and the data are: beside the package in a checkout, inside it in a wheel."""

import re
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
IN_CHECKOUT = not (PACKAGE / "course").is_dir()
ROOT = PACKAGE.parent if IN_CHECKOUT else PACKAGE / "course"
NOTEBOOKS = ROOT / "notebooks"
DATA = ROOT / "data"
# The line that makes a cell an exercise, such as: check("count_planes", planes)
CHECK_CALL = re.compile(r'^check\("(\w+)"', re.MULTILINE)


def lessons() -> list[Path]:
    """The course's notebooks, in order."""
    return sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))
