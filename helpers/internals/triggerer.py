"""Does for a deferred task what the triggerer and the scheduler would, with Airflow's own bookkeeping.

`dag.test()` can run a trigger by itself, but gives it no timeout, and fails the task outright when the
trigger raises: with no retry, no callback and no `soft_fail`.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any


def is_deferred(result: Any) -> bool:
    """Whether this attempt at a task ended by handing over a trigger."""
    return result is not None and result.state == "deferred"


def run_trigger(result: Any) -> Exception | None:
    """Wait for the task's trigger, and record the outcome for the task. Returns what the trigger raised."""
    from airflow.models.taskinstance import TaskInstance
    from airflow.models.trigger import TRIGGER_FAIL_REPR, Trigger, TriggerFailureReason
    from airflow.utils.session import create_session

    with create_session(scoped=False) as session:
        waiting = session.get_one(TaskInstance, result.ti.id)
        trigger_id, deadline = waiting.trigger_id, waiting.trigger_timeout
    event = error = None
    try:
        event = _first_event(result, deadline)
    except Exception as raised:
        error = raised
    with create_session(scoped=False) as session:
        if deadline and datetime.now(UTC) >= deadline:  # As the scheduler's check_trigger_timeouts does.
            waiting = session.get_one(TaskInstance, result.ti.id)
            waiting.state, waiting.trigger_id, waiting.next_method = "scheduled", None, TRIGGER_FAIL_REPR
            waiting.next_kwargs = {"error": TriggerFailureReason.TRIGGER_TIMEOUT}
            return None
        if event is not None:
            Trigger.submit_event(trigger_id, event, session=session)
        else:
            reason = f"{type(error).__name__}: {error}" if error else "The trigger ended without an event."
            Trigger.submit_failure(trigger_id, [reason], session=session)
    return error


def _first_event(result: Any, deadline: datetime | None) -> Any:
    from airflow.sdk.execution_time.supervisor import InProcessTestSupervisor
    from airflow.sdk.serde import deserialize

    arguments: Any = deserialize(result.msg.trigger_kwargs)
    trigger = resolve_name(result.msg.classpath)(**arguments)
    trigger.task_instance = result.ti

    async def run_until_the_deadline() -> AsyncIterator[Any]:
        seconds = (deadline - datetime.now(UTC)).total_seconds() + 0.01 if deadline else None
        try:
            async with asyncio.timeout(seconds):
                event = await anext(trigger.run(), None)
        finally:
            with suppress(Exception):  # The triggerer ignores these too.
                await trigger.cleanup()
        yield event

    limited = SimpleNamespace(run=run_until_the_deadline)
    return InProcessTestSupervisor.run_trigger_in_process(trigger=limited, ti=result.ti)
