"""Ends what an answer leaves running, and undoes what it changed in the kernel."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from unittest.mock import patch

import psutil

from helpers.common.errors import learners_line_in
from helpers.common.notebook import running_shell
from helpers.internals.kernel import forget_backends
from helpers.sandbox.isolation import environment_kept
from helpers.services.process import WATCHDOG


@contextmanager
def kernel_left_as_it_was() -> Iterator[None]:
    """Run a check with no secrets backend of the lesson's, and with an `exit()` that cannot end the kernel."""
    threads, children = set(threading.enumerate()), set(psutil.Process().children())
    with ExitStack() as stack:
        stack.callback(_end_processes, children)
        stack.callback(_end_threads, threads)
        stack.callback(forget_backends)
        stack.enter_context(chdir(os.getcwd()))
        stack.enter_context(environment_kept())
        for setting in ("BACKEND", "BACKEND_KWARGS"):
            os.environ.pop(f"AIRFLOW__SECRETS__{setting}", None)
        forget_backends()
        if shell := running_shell():
            stack.enter_context(patch.object(shell, "ask_exit", sys.exit))
        yield


def _end_threads(earlier: set[threading.Thread]) -> None:
    """End the new threads that are in the learner's code. One that is asleep ends when it wakes."""
    frames = sys._current_frames()
    for thread in set(threading.enumerate()) - earlier:
        if isinstance(thread, threading.Timer):
            thread.cancel()
        if thread.ident in frames and learners_line_in(frames[thread.ident]):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident), ctypes.py_object(SystemExit)
            )
            thread.join(0.2)


def _end_processes(earlier: set[psutil.Process]) -> None:
    """End the new children, other than the watchdogs of the check's own servers."""
    for child in set(psutil.Process().children()) - earlier:
        with suppress(psutil.Error):
            if str(WATCHDOG) not in child.cmdline():
                for process in [*child.children(recursive=True), child]:
                    process.kill()
