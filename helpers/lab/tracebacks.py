"""Shows an error as the learner's own lines and the message, without the libraries' frames between them."""

import sys
from types import TracebackType
from typing import Any

from helpers.common.errors import LabError, describe, learners_frames
from helpers.internals.kernel import show_error


def shorten(shell: Any) -> None:
    shell.set_custom_exc((Exception,), _show)


def _show(
    shell: Any, kind: type, error: BaseException, trace: TracebackType, tb_offset: object = None
) -> None:
    sys.last_type, sys.last_value, sys.last_traceback = kind, error, trace  # For %tb and %debug.
    frames = [] if isinstance(error, LabError) else learners_frames(error)[-5:]
    lines = [f"line {frame.lineno}: {frame.line}" for frame in frames]
    show_error(shell, error, [*lines, f"\x1b[1m{describe(error)}\x1b[0m"])
