"""Add a connection through the web form in Chromium, read it back, and retake lesson 16's screenshots.

Usage: python tools/connection_screenshots.py
"""

import json
from pathlib import Path

from PIL import Image
from playwright.sync_api import FloatRect, Locator, Page

from helpers import start_lab
from helpers.common.course_files import NOTEBOOKS
from helpers.lab import Lab
from helpers.services.live_airflow import LiveAirflow
from helpers.services.weather_api import WeatherApi
from tools.browser import chromium_page

CONN_ID = "weather_by_hand"
PAGE_SIZE = 24
PATIENCE_MS = 90_000
WIDTH, FORM_HEIGHT, LIST_HEIGHT = 960, 1250, 368


def save(page: Page, path: Path, part: FloatRect | None = None) -> None:
    """A picture of part of the page, in few enough colours to be a small file."""
    page.screenshot(path=path, clip=part, animations="disabled")
    Image.open(path).quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def log_in(page: Page, live: LiveAirflow) -> None:
    page.goto(live.url)
    page.locator("input[name=username]").fill(live.login)
    page.locator("input[name=password]").fill(live.password)
    page.keyboard.press("Enter")


def open_form(page: Page) -> Locator:
    page.get_by_role("button", name="Admin").click()
    page.get_by_role("menuitem", name="Connections").click()
    page.get_by_role("button", name="Add Connection").click()
    return page.get_by_role("dialog")


def fill_form(form: Locator, weather: WeatherApi) -> None:
    form.get_by_role("textbox", name="Connection ID").fill(CONN_ID)
    form.get_by_role("combobox").fill("Weather")
    form.page.get_by_role("option", name="Weather API").click()
    fields = {
        "Host": weather.host,
        "Login": weather.login,
        "Password": weather.password,
        "Port": weather.port,
        "Protocol": "http",
        "Page size": PAGE_SIZE,
    }
    for label, value in fields.items():
        form.get_by_label(label, exact=True).fill(str(value))
    form.get_by_role("heading", name="Add Connection").click()  # Takes the cursor out of the picture.


def press_test(page: Page) -> None:
    """Press the list's Test button, and wait until the page says that it passed."""
    notice = page.get_by_text("successfully created")
    notice.wait_for()
    notice.wait_for(state="hidden")  # It would cover the button in the picture.
    page.get_by_role("row").filter(has_text=CONN_ID).get_by_role("button", name="Test Connection").click()
    page.get_by_text("accepted the login").wait_for()


def read_back(live: LiveAirflow, weather: WeatherApi) -> None:
    """Raise unless Airflow stored what was typed. It never gives the password back; the test proved that."""
    stored = live.api.call("GET", f"/connections/{CONN_ID}")
    stored["page_size"] = json.loads(stored["extra"])["page_size"]
    typed = weather.connection() | {"conn_type": "weather", "password": "***", "page_size": PAGE_SIZE}
    if wrong := {field: stored[field] for field in typed if stored[field] != typed[field]}:
        raise ValueError(f"The form did not store what was typed: {wrong}")


def take_screenshots(lab: Lab, folder: Path) -> None:
    weather, live = lab.weather_api(), lab.airflow(provider=NOTEBOOKS / "pipeline" / "provider")
    with chromium_page(
        viewport={"width": WIDTH, "height": FORM_HEIGHT}, color_scheme="light", locale="en-US"
    ) as page:
        page.set_default_timeout(PATIENCE_MS)
        log_in(page, live)
        form = open_form(page)
        fill_form(form, weather)
        save(page, folder / "connection_form.png", form.bounding_box())
        form.get_by_role("button", name="Save").click()
        page.set_viewport_size({"width": WIDTH, "height": LIST_HEIGHT})
        press_test(page)
        save(page, folder / "connection_test.png")
    read_back(live, weather)


if __name__ == "__main__":
    take_screenshots(start_lab(), NOTEBOOKS / "images")
    print(f"Added {CONN_ID} through the form, tested it and read it back.")
