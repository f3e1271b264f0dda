"""Dates as a learner gives them, and the days that the course's data covers."""

from datetime import UTC, date, datetime

from helpers.common.errors import LabError

DAYS = tuple(date(2013, 2, number).isoformat() for number in range(1, 15))


def course_day(day: str | date) -> str:
    """`day` as YYYY-MM-DD. One that has no data is refused."""
    text = f"{day:%Y-%m-%d}" if isinstance(day, date) else day
    if text not in DAYS:
        raise LabError(f"The course has no data for {text!r}. Its days run from {DAYS[0]} to {DAYS[-1]}.")
    return text


def as_moment(logical_date: str | date) -> datetime:
    """A day or a time, in UTC unless it names its zone."""
    try:
        moment = datetime.fromisoformat(str(logical_date))
    except ValueError:
        raise LabError(f"{logical_date!r} is not a date. Write it like 2013-02-08.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
