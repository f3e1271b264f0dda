"""The web form, as lesson 16 describes it, in a real browser."""

import pytest

from helpers.common.course_files import NOTEBOOKS
from tools.browser import find_chromium
from tools.connection_screenshots import CONN_ID, take_screenshots


@pytest.mark.skipif(not find_chromium(), reason="Chromium is not installed")
def test_a_connection_added_through_the_form_works(lab, tmp_path):
    take_screenshots(lab, tmp_path)
    assert lab.running_airflow().api.call("POST", "/connections/test", json={"connection_id": CONN_ID})[
        "status"
    ]
    stored = (NOTEBOOKS / "images").glob("connection_*.png")
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in stored}
