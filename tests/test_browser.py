import os
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from playwright.sync_api import expect

from helpers.workspace import saved_progress
from tools.browser import chromium_page, find_chromium
from tools.course_in_browser import NOTEBOOK, command, run, started, visit


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mon cours é")


@pytest.fixture(scope="module")
def server(folder, tmp_path_factory):
    personal = tmp_path_factory.mktemp("personal")
    (personal / "jupyter_server_config.py").write_text("c.IdentityProvider.token = ''")
    with started(
        folder, JUPYTER_CONFIG_DIR=str(personal), JUPYTER_TOKEN="", AWS_ACCESS_KEY_ID="theirs"
    ) as facts:
        yield facts


def test_jupyter_is_on_loopback_and_keeps_its_token(server):
    listening = [link for link in psutil.Process(server["pid"]).net_connections() if link.status == "LISTEN"]
    assert {link.laddr.ip for link in listening} == {"127.0.0.1"}
    assert requests.get(server["url"] + "api/contents").status_code == 403


@pytest.mark.skipif(not (find_chromium() or os.environ.get("CI")), reason="Chromium is not installed")
def test_a_learner_runs_a_lesson_answers_an_exercise_and_sees_progress(server, folder):
    with chromium_page() as page:
        asked = []
        page.on("request", lambda request: asked.append(urlsplit(request.url)))
        visit(page, server)
        expect(page.locator(f"{NOTEBOOK} h1")).to_contain_text("Start here")
        skipping_the_first_cell = "import os; print(os.environ['AWS_ACCESS_KEY_ID'], 'hook.get_records')"
        expect(run(page, "hook.get_records", skipping_the_first_cell)).to_contain_text("dummy-key")
        expect(run(page, 'hint("count_planes")')).to_contain_text(
            "Restart Kernel and Run up to Selected Cell"
        )

        command(page, "notebook:run-all-cells")
        expect(page.locator(f"{NOTEBOOK} .jp-OutputArea", has_text="exercises done")).to_contain_text("0 of")
        answer = 'check("count_planes", hook.get_first("SELECT COUNT(*) FROM planes")[0])'
        expect(run(page, 'check("count_planes"', answer)).to_contain_text("Correct.")
        expect(run(page, "progress(0)")).to_contain_text("1 of")
        expect(page.locator(f"{NOTEBOOK} .jp-RenderedMermaid img")).to_be_visible()

    assert saved_progress.done(folder) == {"count_planes"}
    assert {url.hostname for url in asked if url.scheme.startswith("http")} == {"127.0.0.1"}
    assert not [url for url in asked if url.path.endswith(("/news", "/update"))]
