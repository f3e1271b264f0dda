"""The part of the sensor that runs in the triggerer."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent

from weather_provider.hooks import WeatherHook


class WeatherTrigger(BaseTrigger):
    """Ask the API every `poke_interval` seconds, and fire once it has published `day`."""

    def __init__(self, day: str, weather_conn_id: str, poke_interval: float) -> None:
        super().__init__()
        self.day = day
        self.weather_conn_id = weather_conn_id
        self.poke_interval = poke_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        """What the triggerer needs to build this trigger again: the connection's id, never its password."""
        return (
            "weather_provider.triggers.WeatherTrigger",
            {"day": self.day, "weather_conn_id": self.weather_conn_id, "poke_interval": self.poke_interval},
        )

    async def run(self) -> AsyncIterator[TriggerEvent]:
        with WeatherHook(self.weather_conn_id) as hook:
            # The hook blocks, and all triggers share one event loop, so each request goes to a thread.
            while not await asyncio.to_thread(hook.is_published, self.day):
                await asyncio.sleep(self.poke_interval)
        yield TriggerEvent({"day": self.day})
