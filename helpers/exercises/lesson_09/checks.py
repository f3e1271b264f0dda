"""Each check tries the answer on frames, files and tables that the lesson did not show."""

from helpers.exercises.lesson_09.export import export_csv
from helpers.exercises.lesson_09.gaps import clean_rows
from helpers.exercises.lesson_09.loads import load_planes, reload_day

__all__ = ["clean_rows", "export_csv", "load_planes", "reload_day"]
