import asyncio
import threading
from pkgutil import resolve_name
from unittest.mock import patch

import pytest
from requests import HTTPError
from weather_provider.hooks import WeatherHook
from weather_provider.triggers import WeatherTrigger


def payloads():
    """Rebuild a trigger from its serialized form, as the triggerer does, and run it to its end."""
    class_path, arguments = WeatherTrigger("2013-02-08", "weather", poke_interval=0).serialize()

    async def collect():
        return [event.payload async for event in resolve_name(class_path)(**arguments).run()]

    return asyncio.run(asyncio.wait_for(collect(), timeout=60))


def test_it_polls_and_then_fires_once(api):
    api.publish_after(requests=2)
    assert payloads() == [{"day": "2013-02-08"}]
    assert len(api.queries) == 3


def test_it_sits_out_an_outage_where_it_can_be_cancelled(api):
    api.next_answers, api.retry_after = [(429, {}), (503, {})], 3600
    with patch("asyncio.sleep") as sleep, patch("time.sleep", side_effect=AssertionError):
        assert payloads() == [{"day": "2013-02-08"}]
    assert [call.args[0] for call in sleep.call_args_list] == [3600, 3600]


def test_a_wrong_password_ends_the_wait(connect):
    connect(password="wrong")
    with pytest.raises(HTTPError, match="401"):
        payloads()


def test_requests_stay_off_the_event_loop():
    threads = []

    def is_complete(hook, day):
        threads.append(threading.current_thread())
        return True

    with patch.object(WeatherHook, "is_complete", is_complete):
        payloads()
    assert len(threads) == 1
    assert threads[0] is not threading.current_thread()
