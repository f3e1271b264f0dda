import time

import pandas as pd
import pytest
import requests

from helpers.common.course_files import DATA
from helpers.common.errors import LabError
from helpers.services.weather_api import WeatherApi

BLIZZARD = {"start": "2013-02-08", "end": "2013-02-08"}


@pytest.fixture(scope="module")
def server():
    server = WeatherApi()
    yield server
    server.stop()


@pytest.fixture
def api(server):
    server.reset()
    return server


def get(api, path="weather", auth=None, **query):
    with requests.Session() as session:
        session.trust_env = False
        login = (api.login, api.password) if auth is None else auth
        return session.get(f"http://{api.host}:{api.port}/{path}", params=query, auth=login)


def test_the_pages_add_up_to_the_data_file(api):
    fortnight = {"start": "2013-02-01", "end": "2013-02-14"}
    pages = [get(api, **fortnight, offset=offset, limit=100).json() for offset in range(0, 1200, 100)]
    assert [len(page["results"]) for page in pages] == [100] * 10 + [8, 0]
    assert {page["total"] for page in pages} == {1008}
    served = pd.DataFrame([row for page in pages for row in page["results"]])
    pd.testing.assert_frame_equal(served, pd.read_csv(DATA / "weather.csv"))


def test_a_page_has_fifty_rows_by_default_and_null_for_a_missing_value(api):
    page = get(api, **BLIZZARD).json()
    assert (len(page["results"]), page["offset"], page["limit"], page["total"]) == (50, 0, 50, 72)
    assert page["results"][0]["wind_gust"] is None


@pytest.mark.parametrize("auth", [(), ("etl", "wrong"), ("etl", "crème"), ("", "")])
@pytest.mark.parametrize("path", ["weather", "health"])
def test_a_wrong_login_is_refused(api, path, auth):
    assert get(api, path, auth, **BLIZZARD).status_code == 401


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("start", None),
        ("start", "8/2/2013"),
        ("end", "2013-02-07"),
        ("limit", 101),
        ("limit", 0),
        ("offset", -1),
        ("offset", "1.5"),
    ],
)
def test_a_bad_parameter_is_named(api, name, value):
    response = get(api, **{**BLIZZARD, name: value})
    assert response.status_code == 400
    assert response.json()["error"].startswith(f"{name} must")


def test_failures_come_in_order_and_only_to_those_who_log_in(api):
    api.fail(times=2)
    api.rate_limit(retry_after=7)
    api.fail(status=500)
    assert get(api, "health", auth=()).status_code == 401
    responses = [get(api, "health") for _ in range(5)]
    assert [response.status_code for response in responses] == [503, 503, 429, 500, 200]
    assert responses[2].headers["Retry-After"] == "7"


def test_a_failure_must_be_an_error(api):
    with pytest.raises(LabError, match="400 to 599"):
        api.fail(status=200)


def test_a_day_is_held_back_for_the_requests_that_ask_for_it(api):
    api.hold_back("2013-02-08", requests=2)
    ranges = [("07", "07"), ("08", "08"), ("07", "09"), ("08", "08")]
    totals = [get(api, start=f"2013-02-{a}", end=f"2013-02-{b}").json()["total"] for a, b in ranges]
    assert totals == [72, 0, 144, 72]


def test_a_day_is_held_back_for_a_time_or_for_ever(api):
    api.hold_back("2013-02-07", seconds=0.01)
    api.hold_back("2013-02-08", seconds=600)
    api.hold_back("2013-02-09")
    time.sleep(0.02)
    page = get(api, start="2013-02-07", end="2013-02-09").json()
    assert (page["total"], page["results"][0]["weather_date"]) == (72, "2013-02-07")


def test_requests_are_recorded_silently_and_shown_without_the_login(api, capfd, caplog):
    caplog.set_level("INFO")
    get(api, "nowhere", limit=1)
    (sent,) = api.requests
    assert sent.headers["Authorization"].startswith("Basic ")
    assert repr(sent) == "Request(method='GET', path='/nowhere', query={'limit': '1'}, status=404)"
    assert repr(api) == f"<Weather API at 127.0.0.1:{api.port}, login etl>"
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


def test_reset_forgets_everything(api):
    get(api, "health")
    api.fail()
    api.hold_back("2013-02-08")
    api.reset()
    assert api.requests == []
    assert get(api, **BLIZZARD).json()["total"] == 72


def test_a_second_api_shares_nothing_and_stops_by_itself(api):
    other = WeatherApi()
    api.fail()
    assert get(other, "health").ok
    assert get(other, "health", (api.login, api.password)).status_code == 401
    assert api.requests == []
    other.stop()
    other.stop()
    with pytest.raises(OSError, match="Bad file descriptor"):
        other._server.socket.getsockname()
