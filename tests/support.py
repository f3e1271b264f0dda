"""Tools that several test modules share."""

import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path

from jupyter_client.manager import start_new_kernel

from helpers.common.course_files import lessons


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"not true within {seconds} s"
        time.sleep(0.02)
    return result


def python(code, **variables):
    """What `code` prints in a new interpreter that has these variables set."""
    command = [sys.executable, "-c", code]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def lesson(number):
    return next(path for path in lessons() if path.name.startswith(number))


def released_folder(parent):
    """A working folder of format 1, just as commit 5c1b418 made it."""
    with tarfile.open(Path(__file__).parent / "released" / "format-1.tar.xz") as archive:
        archive.extractall(parent, filter="data")
    return parent / "my-course"


def text_of(outputs):
    """A cell's outputs as plain text."""
    return "".join(
        output.get("text")
        or output.get("data", {}).get("text/plain")
        or (f"{output['ename']}: {output['evalue']}" if "ename" in output else "")
        for output in outputs
    ).strip()


class Kernel:
    """A real kernel. `manager` interrupts, restarts and shuts it down as JupyterLab does."""

    def __init__(self, **options):
        self.manager, self.client = start_new_kernel(startup_timeout=120, **options)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.client.stop_channels()
        if self.manager.has_kernel:
            self.manager.shutdown_kernel(now=True)

    @property
    def pid(self):
        return self.manager.provisioner.pid

    def send(self, code):
        """Start a cell, and do not wait for it."""
        return self.client.execute(code, stop_on_error=False)

    def outputs(self, request):
        """Wait for a cell that was sent, and return its outputs."""
        found = []
        while True:
            message = self.client.get_iopub_msg(timeout=300)
            if message["parent_header"].get("msg_id") != request:
                continue
            if message["content"].get("execution_state") == "idle":
                return found
            if message["msg_type"] in ("stream", "execute_result", "display_data", "error"):
                found.append(message["content"])

    def attempt(self, code):
        """A cell's output as text, with its error if it raises one."""
        return text_of(self.outputs(self.send(code)))

    def run(self, code):
        """The output of a cell that must not raise."""
        outputs = self.outputs(self.send(code))
        assert not any("ename" in output for output in outputs), text_of(outputs)
        return text_of(outputs)

    def restart(self):
        self.manager.restart_kernel()
        self.client.wait_for_ready(timeout=120)
