"""A sensor and its trigger, whose wait ends in whichever way a DAG asks for."""

import asyncio
from datetime import timedelta
from pathlib import Path

from airflow.sdk import BaseHook, BaseSensorOperator
from airflow.triggers.base import BaseTrigger, TaskSuccessEvent, TriggerEvent


class EndingTrigger(BaseTrigger):
    def __init__(self, outcome):
        super().__init__()
        self.outcome = outcome

    def serialize(self):
        return "parity_parts.EndingTrigger", {"outcome": self.outcome}

    async def run(self):
        match self.outcome:
            case "arrives":
                yield TriggerEvent(self.task_instance.task_id)
            case "looks up":
                yield TriggerEvent((await BaseHook.aget_connection("parity")).host)
            case "ends the task":
                yield TaskSuccessEvent()
            case "breaks":
                raise PermissionError("401")
            case "never":
                await asyncio.sleep(600)


class Waiting(BaseSensorOperator):
    """The first look says "not yet". Each try leaves a note, in the folder that the run's conf names."""

    def __init__(self, *, outcome, deferrable=False, **options):
        super().__init__(**options)
        self.outcome, self.deferrable = outcome, deferrable

    def poke(self, context):
        note = Path(context["dag_run"].conf["notes"], f"{self.task_id} try {context['ti'].try_number}")
        is_first_look = not note.exists()
        note.touch()
        if self.outcome == "breaks" and not is_first_look:
            raise PermissionError("401")
        return self.outcome == "arrives" and not is_first_look

    def execute(self, context):
        if not self.deferrable:
            return super().execute(context)
        self.poke(context)
        limit = timedelta(seconds=self.timeout)
        self.defer(trigger=EndingTrigger(self.outcome), method_name="resume", kwargs={"n": 1}, timeout=limit)

    def resume(self, context, event, n):
        return [event, n]
