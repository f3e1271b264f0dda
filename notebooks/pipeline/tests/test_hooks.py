from unittest.mock import patch

import pytest
from requests import HTTPError
from weather_provider.hooks import WeatherHook, hours_in


@pytest.fixture
def hook():
    with WeatherHook("weather") as hook, patch("time.sleep"):  # Retries do not wait.
        yield hook


def read(hook, start="2013-02-08", end="2013-02-09"):
    return list(hook.get_readings(start, end))


@pytest.mark.parametrize(("page_size", "requests"), [(9, 16), (50, 3), ("72", 2), (None, 2)])
def test_pages_add_up_to_the_range(api, connect, hook, page_size, requests):
    connect(extra={"page_size": page_size})
    assert read(hook) == api.readings[:144]
    assert len(api.queries) == requests


def test_a_day_without_readings_is_empty_and_not_published(hook):
    assert read(hook, "2013-03-01", "2013-03-01") == []
    assert not hook.is_published("2013-03-01")
    assert hook.is_published("2013-02-08")


@pytest.mark.parametrize(("total", "is_complete"), [(0, False), (3, False), (71, False), (72, True)])
def test_a_day_is_complete_with_every_hour_at_every_airport(api, hook, total, is_complete):
    api.next_answers = [(200, {"total": total})]
    assert hook.is_complete("2013-02-08") == is_complete


def test_a_day_on_which_the_clocks_change_is_shorter_or_longer():
    assert [hours_in(day) for day in ("2013-03-09", "2013-03-10", "2013-11-03")] == [24, 23, 25]


def test_pages_that_end_early_are_an_error(api, hook):
    api.next_answers = [(200, {"results": api.readings[:2], "total": 9}), (200, {"results": [], "total": 9})]
    with pytest.raises(RuntimeError, match="promised 9 readings and sent 2"):
        read(hook)


def test_the_connection_is_looked_up_once_and_only_when_needed():
    with patch.object(WeatherHook, "get_connection", wraps=WeatherHook.get_connection) as lookup:
        with WeatherHook("weather") as hook:
            assert lookup.call_count == 0
            read(hook)
            read(hook)
        assert lookup.call_count == 1


def test_the_session_is_kept_until_close(hook):
    session = hook.get_conn()
    assert hook.get_conn() is session
    with patch.object(session, "close") as close:
        hook.close()
    close.assert_called_once()
    assert hook.get_conn() is not session


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_passing_failure_is_retried(api, hook, status):
    api.next_answers = [(status, {})] * 3
    assert read(hook) == api.readings[:144]


def test_a_lasting_failure_is_raised(api, hook):
    api.next_answers = [(503, {})] * 4
    with pytest.raises(HTTPError, match="503"):
        read(hook)


@pytest.mark.parametrize(("retry_after", "pauses"), [(2, [2, 2, 2]), (3600, [])])
def test_only_a_brief_wait_is_sat_through(api, hook, retry_after, pauses):
    api.next_answers, api.retry_after = [(429, {})] * 4, retry_after
    with patch("time.sleep") as sleep, pytest.raises(HTTPError, match="429"):
        read(hook)
    assert [call.args[0] for call in sleep.call_args_list] == pauses
    assert len(api.queries) == len(pauses) + 1


def test_a_wrong_password_is_not_retried(api, connect, hook):
    connect(password="wrong")
    with pytest.raises(HTTPError, match="401"):
        read(hook)
    assert len(api.queries) == 1


def test_https_is_the_default(connect, hook):
    connect(schema=None, port=None)
    assert hook.base_url == "https://127.0.0.1"


def test_test_connection_passes(hook):
    passed, message = hook.test_connection()
    assert passed, message


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"password": "wrong"}, "401"),
        ({"host": None}, "bare name"),
        ({"host": "http://127.0.0.1"}, "bare name"),
        ({"extra": {"timeout": "soon"}}, "timeout in 'weather' is 'soon'"),
        ({"extra": {"page_size": 0}}, "page_size in 'weather' is 0"),
        ({"extra": {"page_size": 101}}, "the most is 100"),
    ],
)
def test_test_connection_names_the_fault(connect, hook, fields, cause):
    connect(**fields)
    passed, message = hook.test_connection()
    assert not passed
    assert cause in message
