"""Errors as a learner should meet them: what happened and on which line of their own, with no traceback."""

import os
import sysconfig
import traceback
from types import FrameType

from helpers.common.course_files import PACKAGE

NOT_THE_LEARNERS = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), str(PACKAGE), "<")


class LabError(RuntimeError):
    """Something the learner can act on. The message says what happened and what to do."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through the helpers."""
        return [describe(self)]


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip().removesuffix(":")


def is_learners_file(name: str) -> bool:
    """Whether code from this file is a cell's or a module's of the learner, and not a library's or ours."""
    return not name.startswith(NOT_THE_LEARNERS)


def learners_frames(error: BaseException) -> list[traceback.FrameSummary]:
    return _learners(traceback.extract_tb(error.__traceback__))


def learners_line(error: BaseException) -> str | None:
    """The last line of the learner's own code on the way to the error."""
    return _last_line(learners_frames(error))


def learners_line_in(frame: FrameType | None) -> str | None:
    """The line of the learner's own code that a running thread has reached, leaving out those that called us."""
    stack = traceback.extract_stack(frame) if frame else []
    first_of_ours = next((n for n, step in enumerate(stack) if step.filename.startswith(str(PACKAGE))), 0)
    return _last_line(_learners(stack[first_of_ours:]))


def _learners(frames: list[traceback.FrameSummary]) -> list[traceback.FrameSummary]:
    return [frame for frame in frames if frame.line and is_learners_file(frame.filename)]


def _last_line(frames: list[traceback.FrameSummary]) -> str | None:
    """A line of a cell is preferred to one of a module that the cell calls. A cell has no file on disk."""
    in_cells = [frame for frame in frames if not os.path.exists(frame.filename)]
    return (in_cells or frames)[-1].line if frames else None
