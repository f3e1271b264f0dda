"""The machine's own Chromium, headless, for the screenshots and the browser test."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Page, sync_playwright

NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
STAY_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


def find_chromium() -> str | None:
    """The path of the machine's Chromium, if it has one."""
    return next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def chromium_page(**context_options: Any) -> Iterator[Page]:
    """A page in a fresh profile. The options are those of Playwright's `new_context`."""
    executable = find_chromium()
    if executable is None:
        raise FileNotFoundError("Chromium is not on PATH. Install it with your system's package manager.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=STAY_OFFLINE)
        try:
            yield browser.new_context(**context_options).new_page()
        finally:
            browser.close()
