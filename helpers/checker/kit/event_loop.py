"""Runs a trigger as a triggerer does, and watches the event loop itself for anything that blocks it."""

import asyncio
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from helpers.checker.exercise import NotYet, stop_the_answer
from helpers.common.errors import learners_line_in
from helpers.internals.kernel import event_loop_hidden
from helpers.runner.stopping import is_importing
from helpers.services.weather_api import WeatherApi

PING_SECONDS = 0.02
PINGS_BEFORE_BLOCKED = 40  # Counted rather than timed, since a busy machine holds the watcher up as well.
SHORTENED_PAUSE = 0.005


@dataclass
class TriggerRun:
    events: list[Any] = field(default_factory=list)  # What `observe` said of each event.
    pauses: list[float] = field(default_factory=list)  # The seconds of each pause that it awaited.


def run_trigger(trigger: Any, api: WeatherApi, observe: Callable[[Any], Any]) -> TriggerRun:
    """Run the trigger to its end. Awaited pauses pass at once, so give it a long `poke_interval` to expose others.

    The API answers a request only once the loop has had a turn, so a request that blocks the loop is noticed.
    """
    result, finished = TriggerRun(), threading.Event()

    class HurriedLoop(asyncio.SelectorEventLoop):
        def call_later(self, delay: float, *arguments: Any, **options: Any) -> Any:  # type: ignore[override]
            result.pauses.append(delay)
            return super().call_later(min(delay, SHORTENED_PAUSE), *arguments, **options)

    async def collect() -> None:
        loop, thread = asyncio.get_running_loop(), threading.get_ident()
        threading.Thread(target=_watch, args=(loop, thread, finished), daemon=True).start()
        try:
            async for event in trigger.run():
                result.events.append(observe(event))
        finally:
            finished.set()

    earlier = api.before_each_request
    with event_loop_hidden(), asyncio.Runner(loop_factory=HurriedLoop) as runner:

        def wait_for_the_loop() -> None:
            if earlier:
                earlier()
            turn = _ask_for_a_turn(runner.get_loop(), finished)
            while not (turn.wait(PING_SECONDS) or finished.is_set()):
                pass

        api.before_each_request = wait_for_the_loop
        try:
            runner.run(collect())
        finally:
            finished.set()
            api.before_each_request = earlier
    return result


def _ask_for_a_turn(loop: asyncio.AbstractEventLoop, finished: threading.Event) -> threading.Event:
    """An event that is set when the loop next runs its callbacks."""
    turn = threading.Event()
    try:
        loop.call_soon_threadsafe(turn.set)
    except RuntimeError:  # The loop has closed.
        return finished
    return turn


def _watch(loop: asyncio.AbstractEventLoop, thread: int, finished: threading.Event) -> None:
    turn, missed = _ask_for_a_turn(loop, finished), 0
    while not finished.wait(PING_SECONDS):
        frame = sys._current_frames()[thread]
        if turn.is_set():
            turn, missed = _ask_for_a_turn(loop, finished), 0
        elif not is_importing(frame) and (missed := missed + 1) == PINGS_BEFORE_BLOCKED:
            line = learners_line_in(frame)
            stop_the_answer(
                NotYet(
                    "your trigger blocked the event loop, and with it every other trigger"
                    + (f", at `{line}`. " if line else ". ")
                    + "Each wait needs an `await`: `asyncio.sleep` for a pause, `asyncio.to_thread` for a request."
                )
            )
            return
