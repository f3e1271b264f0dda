"""Errors as a learner should meet them: what happened and on which line of their own, with no traceback."""

import sysconfig
import traceback

from helpers.common.course_files import PACKAGE

NOT_THE_LEARNERS = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), str(PACKAGE), "<")


class LabError(RuntimeError):
    """Something the learner can act on. The message says what happened and what to do."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through the helpers."""
        return [describe(self)]


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip().removesuffix(":")


def learners_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if frame.line and not frame.filename.startswith(NOT_THE_LEARNERS)]


def learners_line(error: BaseException) -> str | None:
    """The last line of the learner's own code on the way to the error."""
    frames = learners_frames(error)
    return frames[-1].line if frames else None
