"""The one owner of child processes.

    family = ProcessFamily()
    with family.stopped_on_error():
        server = family.start("The server", ["serve", "--data", family.folder])
        server.wait_until(is_healthy)
    ...
    family.stop()

A family survives the kernel's interrupt. Its processes, their descendants and its folder all go when it
is stopped, and when the kernel ends in any way.
"""

import atexit
import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from helpers.common.errors import LabError
from helpers.common.redaction import hide_credentials
from helpers.sandbox import scratch

HOST = "127.0.0.1"
START_AGAIN = "Run the lesson again from its first cell"
WATCHDOG = Path(__file__).with_name("watchdog.py")

Command = Sequence[str | Path]


def free_port() -> int:
    """A loopback port that nothing listens on just now."""
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def as_user(user: pwd.struct_passwd | None) -> dict[str, Any]:
    """The arguments that make `subprocess` run a command as `user`, or as ourselves for None."""
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if user else {}


@dataclass(frozen=True)
class Process:
    """One command of a family. Its output and its errors go to `log`."""

    name: str
    log: Path
    watchdog: subprocess.Popen[bytes]

    @property
    def exit_file(self) -> Path:
        return self.log.with_suffix(".exit")

    def exit_code(self) -> int | None:
        """How it ended, or None while it runs."""
        with suppress(FileNotFoundError, ValueError):  # Not written yet, or being written.
            return int(self.exit_file.read_text())
        return self.watchdog.poll()

    def log_tail(self, lines: int = 15) -> str:
        """The last lines that it wrote, without generated credentials."""
        text = self.log.read_text("utf-8", errors="replace") if self.log.exists() else ""
        return hide_credentials("\n".join(text.splitlines()[-lines:]))

    def failure(self, what_happened: str) -> LabError:
        """An error that shows the process's own last words."""
        tail = self.log_tail()
        last_words = f"Its last log lines:\n{tail}" if tail else "It logged nothing."
        return LabError(f"{self.name} {what_happened}. {last_words}")

    def require_running(self, advice: str = "") -> None:
        if (code := self.exit_code()) is not None:
            raise self.failure(f"stopped with exit code {code}" + (advice and f". {advice}"))

    def wait_until(self, ready: Callable[[], object], timeout: float = 60, interval: float = 0.01) -> None:
        """Return once `ready()` is true. Raise if the process ends or the time runs out first."""
        deadline = time.monotonic() + timeout
        while not ready():
            if self.exit_code() is not None and ready():  # It got there between our two looks.
                return
            self.require_running()
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready after {timeout:g} seconds")
            time.sleep(interval)

    def wait(self, timeout: float = 60) -> None:
        """Return once it has ended well. Raise if it ends badly or the time runs out first."""
        self.wait_until(lambda: self.exit_file.exists() and self.exit_code() == 0, timeout)


class ProcessFamily:
    """Processes that share a private folder, which is also their working directory, and end together."""

    def __init__(self, parent_folder: Path | None = None) -> None:
        self.folder = scratch.new_folder(parent_folder)
        self.processes: list[Process] = []
        self._owner = os.getpid()
        self._watchdog = subprocess.Popen(
            [sys.executable, "-P", WATCHDOG, str(self._owner), self.folder],
            bufsize=0,
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        atexit.register(self.stop)

    def start(
        self,
        name: str,
        command: Command,
        *,
        env: Mapping[str, str] | None = None,
        user: pwd.struct_passwd | None = None,
        stop_signal: signal.Signals = signal.SIGTERM,
    ) -> Process:
        """Start `command` without waiting. `env` is its whole environment; the default is a copy of ours.

        At the end it is sent `stop_signal`, and has half a second before it is killed.
        """
        if self._watchdog.poll() is not None:
            raise LabError(f"{name} cannot start, because its service was stopped. {START_AGAIN}.")
        process = Process(name, self.folder / f"process-{len(self.processes)}.log", self._watchdog)
        request = {
            "popen": {"args": command, "env": dict(os.environ if env is None else env), **as_user(user)},
            "log": process.log,
            "exit_file": process.exit_file,
            "stop_signal": stop_signal,
        }
        self._tell_watchdog(request)
        self.processes.append(process)
        return process

    @contextmanager
    def adopting(self) -> Iterator[None]:
        """Take in the processes that other code starts in this block, so that they end with the family."""
        self._tell_watchdog({"adopt_all_but": [child.pid for child in psutil.Process().children()]})
        try:
            yield
        finally:
            self._tell_watchdog({"adopt_all_but": None})

    def _tell_watchdog(self, request: dict[str, Any]) -> None:
        assert self._watchdog.stdin
        self._watchdog.stdin.write(json.dumps(request, default=os.fspath).encode() + b"\n")

    @contextmanager
    def stopped_on_error(self) -> Iterator[None]:
        """Guard a start-up, so that one that fails or is interrupted leaves nothing behind."""
        try:
            yield
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """End every process and its descendants, and remove the folder. Calling this twice is harmless."""
        if os.getpid() != self._owner:  # A forked child inherits this exit handler.
            return
        assert self._watchdog.stdin
        self._watchdog.stdin.close()
        self._watchdog.terminate()
        self._watchdog.wait()
        shutil.rmtree(self.folder, ignore_errors=True)  # A watchdog that had barely begun leaves it.
        atexit.unregister(self.stop)


def children_ending_with_the_kernel() -> AbstractContextManager[None]:
    """What is started in this block, such as a `BashOperator`'s command, does not outlive a killed kernel."""
    return _kernels_family(os.getpid()).adopting()


@cache
def _kernels_family(pid: int) -> ProcessFamily:
    """One for each process, since a forked one cannot share its parent's."""
    return ProcessFamily()
