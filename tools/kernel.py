"""Drives a real Jupyter kernel, for the tests and the other tools."""

from typing import Any, Self

from jupyter_client.manager import start_new_kernel

Outputs = list[dict[str, Any]]


def text_of(outputs: Outputs) -> str:
    """A cell's outputs as plain text."""
    return "".join(
        output.get("text")
        or output.get("data", {}).get("text/plain")
        or (f"{output['ename']}: {output['evalue']}" if "ename" in output else "")
        for output in outputs
    ).strip()


class Kernel:
    """A real kernel. `manager` interrupts, restarts and shuts it down as JupyterLab does."""

    def __init__(self, **options: Any) -> None:
        self.manager, self.client = start_new_kernel(startup_timeout=120, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.client.stop_channels()
        if self.manager.has_kernel:
            self.manager.shutdown_kernel(now=True)

    @property
    def pid(self) -> int:
        return self.manager.provisioner.pid  # type: ignore[union-attr]

    def send(self, code: str) -> str:
        """Start a cell, and do not wait for it."""
        return self.client.execute(code, stop_on_error=False)

    def outputs(self, request: str) -> Outputs:
        """Wait for a cell that was sent, and return its outputs."""
        found: Outputs = []
        while True:
            message = self.client.get_iopub_msg(timeout=300)
            if message["parent_header"].get("msg_id") != request:
                continue
            if message["content"].get("execution_state") == "idle":
                return found
            if message["msg_type"] in ("stream", "execute_result", "display_data", "error"):
                found.append(message["content"])

    def attempt(self, code: str) -> str:
        """A cell's output as text, with its error if it raises one."""
        return text_of(self.outputs(self.send(code)))

    def run(self, code: str) -> str:
        """The output of a cell that must not raise."""
        outputs = self.outputs(self.send(code))
        assert not any("ename" in output for output in outputs), text_of(outputs)
        return text_of(outputs)

    def restart(self) -> None:
        self.manager.restart_kernel()
        self.client.wait_for_ready(timeout=120)
