"""Each check tries the answer on a PostgreSQL of its own, holding rows that the lesson did not show."""

from helpers.exercises.lesson_08.extras import reporting_extra
from helpers.exercises.lesson_08.queries import complete_day_sql, worst_day
from helpers.exercises.lesson_08.writes import record_load, replace_day

__all__ = ["complete_day_sql", "record_load", "replace_day", "reporting_extra", "worst_day"]
