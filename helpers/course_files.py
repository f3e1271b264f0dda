"""Where the lessons and the data are: beside the package in a checkout, inside it in a wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = not (PACKAGE / "course").is_dir()
ROOT = PACKAGE.parent if IN_CHECKOUT else PACKAGE / "course"
NOTEBOOKS = ROOT / "notebooks"
DATA = ROOT / "data"


def lessons() -> list[Path]:
    """The course's notebooks, in order."""
    return sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))
