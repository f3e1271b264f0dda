"""A sound sensor and faulty ones, for trying a learner's test."""

from typing import Any

import requests
from airflow.sdk import BaseHook, BaseSensorOperator, Context
from requests.adapters import HTTPAdapter, Retry

RETRY = Retry(total=3, status_forcelist=[429, 500, 502, 503, 504], raise_on_status=False)


class Sound(BaseSensorOperator):
    template_fields = ("day",)

    def __init__(self, *, day: str, weather_conn_id: str = "weather_default", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.day, self.weather_conn_id = day, weather_conn_id

    def ask(self, day: str) -> bool:
        """What the lesson's hook does in `is_published`. That hook is the learner's to edit."""
        connection = BaseHook.get_connection(self.weather_conn_id)
        with requests.Session() as session:
            session.mount("http://", HTTPAdapter(max_retries=RETRY))
            response = session.get(
                f"http://{connection.host}:{connection.port}/weather",
                params={"start": day, "end": day, "limit": "1"},
                auth=(str(connection.login), str(connection.password)),
                timeout=30,
            )
        response.raise_for_status()
        return bool(response.json()["total"])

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


class KeepsFirstAnswer(Sound):
    """It asks every time, so a test cannot catch it by the number of requests alone."""

    first_answer: bool | None = None

    def poke(self, context: Context) -> bool:
        answer = self.ask(self.day)
        if self.first_answer is None:
            self.first_answer = answer
        return self.first_answer


FAULTY = {
    AlwaysDone: "always says `True`. Try a day that is held back.",
    NeverDone: "forgets to return its answer. Try a day that is published.",
    WrongDay: "asks about another day than its own. Hold back only the day that you give it.",
    KeepsFirstAnswer: "keeps its first answer for ever. Poke one sensor before and after its day appears.",
}
