"""The part of the sensor that runs in the triggerer."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent
from requests import RequestException

from weather_provider.hooks import WeatherHook, pause_after


class WeatherTrigger(BaseTrigger):
    """Ask the API every `poke_interval` seconds, and fire once it has all of `day`."""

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
        # Cancelling a trigger does not end its threads, so a thread makes one request and never pauses.
        with WeatherHook(self.weather_conn_id, retry=False) as hook:
            hook.connection = await hook.aget_connection(self.weather_conn_id)
            while (pause := await self._look(hook)) is not None:
                await asyncio.sleep(pause)
        yield TriggerEvent({"day": self.day})

    async def _look(self, hook: WeatherHook) -> float | None:
        """Ask once. Return the seconds until the next look, or `None` when the wait is over."""
        try:
            # The hook blocks, and all triggers share one event loop, so the request goes to a thread.
            return None if await asyncio.to_thread(hook.is_complete, self.day) else self.poke_interval
        except RequestException as error:
            if (pause := pause_after(error)) is None:
                raise
            self.log.warning("The weather API failed, and will be asked again: %s", error)
            return max(pause, self.poke_interval)
