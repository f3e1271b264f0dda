"""Drives `hooklab start` in Chromium, as a learner would. Run as a script, it retakes the README's picture.

Usage: python tools/course_in_browser.py
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Locator, Page, expect

from helpers.common.course_files import ROOT
from tools.browser import chromium_page

PATIENCE_MS = 120_000
NOTEBOOK = ".jp-NotebookPanel:not(.lm-mod-hidden)"


@contextmanager
def started(folder: Path, **variables: str) -> Iterator[dict[str, Any]]:
    """A running `hooklab start`, as the facts that Jupyter records about itself: `url`, `token` and others."""
    with tempfile.TemporaryDirectory() as runtime:
        # Draw every cell, where JupyterLab would draw only those in view.
        settings = Path(runtime, "@jupyterlab/notebook-extension/tracker.jupyterlab-settings")
        settings.parent.mkdir(parents=True)
        settings.write_text('{"windowingMode": "none"}')
        environment = (
            os.environ | variables | {"JUPYTER_RUNTIME_DIR": runtime, "JUPYTERLAB_SETTINGS_DIR": runtime}
        )
        command = [
            sys.executable,
            "-m",
            "helpers",
            "start",
            str(folder),
            "--",
            "--no-browser",
            "--expose-app-in-browser",
        ]
        with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL) as server:
            try:
                while not list(Path(runtime).glob("jpserver-*-open.html")):  # Written after the facts.
                    if server.poll() is not None:
                        raise RuntimeError("JupyterLab did not start.")
                    time.sleep(0.1)
                yield json.loads(Path(runtime, f"jpserver-{server.pid}.json").read_text())
            finally:
                server.terminate()


def visit(page: Page, server: dict[str, Any], path: str = "") -> None:
    """Open a page of the server, and wait for its notebook's kernel."""
    page.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)
    page.goto(f"{server['url']}{path}?token={server['token']}")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
    )


def command(page: Page, name: str, **arguments: str) -> None:
    """Run one of JupyterLab's menu commands, and wait for it."""
    page.evaluate(
        "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }", [name, arguments]
    )


def cell(page: Page, holding: str) -> Locator:
    """The last code cell whose code holds this text."""
    return (
        page.locator(f"{NOTEBOOK} .jp-CodeCell")
        .filter(has=page.locator(".cm-content", has_text=holding))
        .last
    )


def run(page: Page, holding: str, new_code: str | None = None) -> Locator:
    """Click a cell, type over it if there is new code, and run it. Returns its output area."""
    cell(page, holding).locator(".cm-content").click()
    if new_code:
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.insert_text(new_code)
    page.keyboard.press("Control+Enter")
    return cell(page, holding).locator(".jp-OutputArea")


def main() -> None:
    wrong = 'def build_uri(login, password):\n    return f"postgres://{login}:{quote(password)}@db.example.com:5432/nyc"'
    with (
        tempfile.TemporaryDirectory() as folder,
        started(Path(folder)) as server,
        chromium_page(viewport={"width": 1280, "height": 860}) as page,
    ):
        visit(page, server, "lab/tree/02_uris_and_json.ipynb")
        command(page, "notebook:run-all-cells")
        output = run(page, "encode_password", wrong + '\n\n\ncheck("encode_password", build_uri)')
        expect(output).to_contain_text("Not yet")
        page.locator(f"{NOTEBOOK} h3").first.evaluate("heading => heading.scrollIntoView()")
        page.screenshot(path=ROOT / "docs" / "lesson.png")


if __name__ == "__main__":
    main()
