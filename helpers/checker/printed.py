"""Keeps the end of what an answer prints, logs or displays, to show under its verdict."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any
from unittest.mock import patch

from helpers.common.notebook import running_shell
from helpers.common.redaction import hide_credentials
from helpers.sandbox import logs

MOST_LINES, MOST_CHARACTERS = 20, 2000
OWN_LOGGERS = ("__main__", "root", "airflow.task")


class Printed(io.TextIOBase):
    """The last lines are kept, since they belong to the trial that the verdict is about."""

    def __init__(self) -> None:
        self._end = ""

    def write(self, text: str) -> int:
        self._end = (self._end + text)[-2 * MOST_CHARACTERS :]
        return len(text)

    def text(self) -> str:
        whole = hide_credentials(self._end).rstrip()
        end = "\n".join(whole[-MOST_CHARACTERS:].splitlines()[-MOST_LINES:])
        return end if len(end) >= len(whole) else f"...\n{end}"


@contextmanager
def kept_in(printed: Printed) -> Iterator[None]:
    """Send there what the block writes. Lines that Airflow and the libraries log are dropped."""

    def receive(line: logs.Line) -> None:
        if line.logger in OWN_LOGGERS:
            printed.write(f"{line}\n")

    def publish(data: dict[str, Any], *_: Any, **__: Any) -> None:
        printed.write(f"{data.get('text/plain', '')}\n")

    with ExitStack() as stack, redirect_stdout(printed), redirect_stderr(printed), logs.sent_to(receive):
        # Python reports there on what it frees, which may be an earlier answer's half-finished generator.
        stack.enter_context(patch("sys.unraisablehook", lambda _: None))
        if shell := running_shell():
            stack.enter_context(patch.object(shell.display_pub, "publish", publish))
        yield
