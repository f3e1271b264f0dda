"""The parent of a service's processes. When the kernel ends, however it ends, this ends them too.

Usage: python watchdog.py KERNEL_PID FOLDER

It runs in a session of its own, where Jupyter's interrupt does not reach. Each line of its input is a
request as JSON: a command to start, or whether to adopt the kernel's new children. It imports nothing from
`helpers`.
"""

import ctypes
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

PR_SET_CHILD_SUBREAPER = 36
TICK_SECONDS = 0.2
GRACE_SECONDS = 0.5


class Watchdog:
    def __init__(self, kernel: int, folder: Path) -> None:
        self.kernel = kernel
        self.folder = folder
        self.running: dict[int, tuple[subprocess.Popen[bytes], dict[str, Any]]] = {}
        self.told_to_stop = False
        self.adopt_all_but: list[int] | None = None
        self.adopted: set[psutil.Process] = set()

    def serve(self) -> None:
        """Start what the kernel asks for, until it ends or says stop."""
        signals = self.listen_for_signals()
        unread = b""
        # A forked child of the kernel holds the pipe open, so the end of input is not sign enough.
        while os.getppid() == self.kernel and not self.told_to_stop:
            readable, _, _ = select.select([sys.stdin, signals], [], [], TICK_SECONDS)
            if signals in readable:
                os.read(signals, 1024)
            if sys.stdin in readable:
                if not (received := os.read(sys.stdin.fileno(), 65536)):
                    return
                *lines, unread = (unread + received).split(b"\n")
                for line in lines:
                    request = json.loads(line)
                    if "adopt_all_but" in request:
                        self.adopt_all_but = request["adopt_all_but"]
                    else:
                        self.start(request)
            self.reap()
            self.adopt()

    def listen_for_signals(self) -> int:
        """A descriptor that becomes readable when a child ends or a signal says stop."""
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "told_to_stop", True))
        return reader

    def start(self, request: dict[str, Any]) -> None:
        Path(request["log"]).touch(mode=0o600)  # Root opens the folder to others for PostgreSQL's sake.
        with open(request["log"], "ab") as log:
            try:
                child = subprocess.Popen(
                    **request["popen"],
                    cwd=self.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                log.write(os.fsencode(f"{error}\n"))
                log.flush()
                record_exit(request, 127)
            else:
                self.running[child.pid] = (child, request)

    def adopt(self) -> None:
        """Note the kernel's new descendants while it lives. Afterwards nothing says that they were its own."""
        if self.adopt_all_but is None:
            return
        with suppress(psutil.Error):
            for child in psutil.Process(self.kernel).children():
                # Another watchdog must be left to do its own clearing up.
                if child.pid not in self.adopt_all_but and __file__ not in child.cmdline():
                    self.adopted |= {child, *child.children(recursive=True)}

    def reap(self) -> None:
        """Collect every child that has ended, adopted ones too."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = ended
                if pid in self.running:
                    child, request = self.running.pop(pid)
                    child.returncode = os.waitstatus_to_exitcode(status)
                    record_exit(request, child.returncode)

    def end_everything(self) -> None:
        """Ask the servers to stop, kill whatever is left of their families, and remove the folder."""
        family = descendants()  # Taken first: outside Linux, an orphan is no longer our descendant.
        for pid, (_, request) in self.running.items():
            os.kill(pid, request["stop_signal"])
        deadline = time.monotonic() + GRACE_SECONDS
        while self.running and time.monotonic() < deadline:
            time.sleep(0.005)
            self.reap()
        family |= descendants() | self.adopted
        for process in self.adopted:
            with suppress(psutil.Error):
                family.update(process.children(recursive=True))
        while family and time.monotonic() < deadline + 5:
            for process in family:
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(0.005)
            self.reap()
            family = descendants()
        shutil.rmtree(self.folder, ignore_errors=True)


def descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


def record_exit(request: dict[str, Any], code: int) -> None:
    with suppress(OSError):  # The folder may be gone already.
        Path(request["exit_file"]).write_text(str(code))


def adopt_orphans() -> None:
    """Have Linux hand us the descendants whose own parent has ended, so that none gets away."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


if __name__ == "__main__":
    adopt_orphans()
    watchdog = Watchdog(int(sys.argv[1]), Path(sys.argv[2]))
    try:
        watchdog.serve()
    finally:
        watchdog.end_everything()
