"""A sound sensor and faulty ones, for trying a learner's test."""

from functools import cached_property
from typing import Any

from airflow.sdk import BaseSensorOperator, Context
from weather_provider.hooks import WeatherHook


class Sound(BaseSensorOperator):
    template_fields = ("day",)

    def __init__(self, *, day: str, weather_conn_id: str = "weather_default", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.day, self.weather_conn_id = day, weather_conn_id

    def ask(self, day: str) -> bool:
        with WeatherHook(self.weather_conn_id) as hook:
            return hook.is_published(day)

    def poke(self, context: Context) -> Any:
        return self.ask(self.day)


class AlwaysDone(Sound):
    def poke(self, context: Context) -> bool:
        self.ask(self.day)
        return True


class NeverDone(Sound):
    def poke(self, context: Context) -> Any:
        self.ask(self.day)


class WrongDay(Sound):
    def poke(self, context: Context) -> bool:
        return self.ask("2013-02-02" if self.day == "2013-02-01" else "2013-02-01")


class AsksOnce(Sound):
    @cached_property
    def first_answer(self) -> bool:
        return self.ask(self.day)

    def poke(self, context: Context) -> bool:
        return self.first_answer


FAULTY = {
    AlwaysDone: "always says `True`. Try a day that is held back.",
    NeverDone: "forgets to return its answer. Try a day that is published.",
    WrongDay: "asks about another day than its own. Hold back only the day that you give it.",
    AsksOnce: "keeps its first answer for ever. Poke one sensor before and after its day appears.",
}
