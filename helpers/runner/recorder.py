"""Keeps what each task logs, prints and raises while `dag.test()` runs it."""

import io
import logging
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any

from helpers.common.errors import describe, learners_line
from helpers.common.redaction import redact
from helpers.internals.log_wording import ERROR_AROUND_A_TASK, SAID_ELSEWHERE
from helpers.internals.triggerer import is_deferred, run_trigger
from helpers.runner.stopping import Stopper
from helpers.sandbox import logs

TaskKey = tuple[str, int]  # The task's id and its map index, which is -1 when it is not mapped.


class TaskLog(io.TextIOBase):
    """One task's log lines and printed text, in the order written."""

    def __init__(self) -> None:
        self._text = io.StringIO()
        self.printed = io.StringIO()
        self.outside_error: BaseException | None = None  # The trigger's, or that of dag.test() itself.

    def write(self, text: str) -> int:
        self.printed.write(text)
        return self._text.write(text)

    def add_line(self, line: str) -> None:
        """Add a line that the task did not print."""
        self._text.write(f"{line}\n")

    def receive(self, line: logs.Line) -> None:
        if line.message.startswith(ERROR_AROUND_A_TASK):
            self.outside_error = sys.exception()
        wanted = line.level >= logging.WARNING or not line.from_machinery
        if wanted and not line.message.startswith(SAID_ELSEWHERE):
            self.add_line(str(line))

    def lines(self) -> list[str]:
        """Masked last, so that a secret is hidden even if it was printed before Airflow met it."""
        return redact(self._text.getvalue()).splitlines()


class Recorder:
    def __init__(self, stopper: Stopper) -> None:
        self.stopper = stopper
        self.logs: dict[TaskKey, TaskLog] = defaultdict(TaskLog)
        self.errors: dict[TaskKey, BaseException] = {}
        self.latest = ""

    def run_task(self, run: Callable[..., Any], *, ti: Any, task: Any, **_: Any) -> Any:
        """Stands in for the step in `dag.test()` that makes one attempt at a task."""
        key, result = task_key(ti, task), None
        log = self.logs[key]
        trigger_error, log.outside_error = log.outside_error, None
        if not self.stopper.stopping:
            self.latest = ti.task_id
            with logs.sent_to(log.receive), redirect_stdout(log), redirect_stderr(log):
                result = run(ti=ti, task=task, run_triggerer=False)
                if is_deferred(result):
                    log.outside_error = run_trigger(result)  # The task's next attempt raises in its stead.
        if self.stopper.stopping:
            with suppress(Exception):
                result.ti.task.on_kill()  # type: ignore[union-attr]  # Ends a BashOperator's command.
            raise KeyboardInterrupt
        if error := (result.error and (trigger_error or result.error)) if result else log.outside_error:
            self.errors[key] = error
            log.add_line(f"ERROR - {describe(error)}")
            if line := learners_line(error):
                log.add_line(f"  at: {line}")
        return result


def task_key(ti: Any, task: Any) -> TaskKey:
    return ti.task_id, ti.region_index if task.get_needs_expansion() else -1
