import asyncio
from collections.abc import AsyncIterator

from airflow.triggers.base import BaseTrigger, TriggerEvent
from weather_provider.hooks import WeatherHook


class AllDaysTrigger(BaseTrigger):
    def __init__(
        self, days: list[str], weather_conn_id: str = "weather_default", poke_interval: float = 60
    ) -> None:
        super().__init__()
        self.days = days
        self.weather_conn_id = weather_conn_id
        self.poke_interval = poke_interval

    def serialize(self) -> tuple[str, dict]:
        arguments = {
            "days": self.days,
            "weather_conn_id": self.weather_conn_id,
            "poke_interval": self.poke_interval,
        }
        return "my_triggers.AllDaysTrigger", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        with WeatherHook(self.weather_conn_id) as hook:
            hook.connection = await hook.aget_connection(self.weather_conn_id)
            for day in self.days:
                while not await asyncio.to_thread(hook.is_published, day):
                    await asyncio.sleep(self.poke_interval)
        yield TriggerEvent({"days": self.days})
