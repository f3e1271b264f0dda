"""Runs a trigger as a triggerer does, and stops it at its line when it blocks the event loop or forgets an `await`."""

import asyncio
import inspect
import linecache
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any
from unittest.mock import patch

from airflow.secrets.environment_variables import EnvironmentVariablesBackend

from helpers.checker.exercise import NotYet, stop_the_answer
from helpers.checker.kit.pauses import pauses_skipped
from helpers.checker.kit.weather import before_each_request
from helpers.common.errors import learners_line_in
from helpers.internals.kernel import event_loop_hidden
from helpers.runner.stopping import is_importing
from helpers.services.weather_api import WeatherApi

PING_SECONDS = 0.02
# A busy machine makes a sound trigger slow, but neither idle nor hungry for processor time.
IDLE_PINGS_BEFORE_BLOCKED = 25
IDLE_PROCESSOR_SECONDS = 0.002  # In one ping.
PROCESSOR_SECONDS_BEFORE_BLOCKED = 1
SHORTENED_PAUSE = 0.001
MOST_PAUSES = 500


class Triggerer:
    """Runs one trigger, whose pauses pass at once. `pauses` holds the seconds of each so far."""

    def __init__(self, api: WeatherApi) -> None:
        self.api = api
        self.pauses: list[float] = []
        self._thread = threading.get_ident()
        self._finished = threading.Event()

    def run(self, trigger: Any, on_event: Callable[[Any], None]) -> None:
        """Run the trigger to its end, and call `on_event` at the moment when it yields."""

        async def collect() -> None:
            loop = asyncio.get_running_loop()
            threading.Thread(target=self._watch, args=[loop], daemon=True).start()
            try:
                with self._pauses_counted(loop), self._requests_held(loop), self._lookups_watched():
                    async with aclosing(trigger.run()) as events:
                        async for event in events:
                            on_event(event)
            finally:
                self._finished.set()

        with _awaits_required(inspect.unwrap(trigger.run).__code__.co_filename), event_loop_hidden():
            asyncio.run(collect())

    @contextmanager
    def _pauses_counted(self, loop: asyncio.AbstractEventLoop) -> Iterator[None]:
        """Skip `asyncio.sleep`, and `time.sleep` in another thread. Timeouts keep their real length."""
        real_call_later, triggerer = loop.call_later, self

        def call_later(delay: float, *arguments: Any, **options: Any) -> asyncio.TimerHandle:
            if sys._getframe(1).f_code is asyncio.sleep.__code__:
                self._note_pause(delay)
                delay = SHORTENED_PAUSE
            return real_call_later(delay, *arguments, **options)

        class OrdinaryPauses(list):
            def append(self, seconds: float) -> None:
                triggerer._refuse_on_the_loop("`time.sleep` blocks. Await `asyncio.sleep`.")
                triggerer._note_pause(seconds)

        with patch.object(loop, "call_later", call_later), pauses_skipped() as clock:
            clock.pauses = OrdinaryPauses()
            yield

    def _note_pause(self, seconds: float) -> None:
        self.pauses.append(seconds)
        if len(self.pauses) == MOST_PAUSES:
            _stop_at(
                sys._getframe(),
                f"your trigger was still waiting after {MOST_PAUSES} pauses",
                "Does its loop end?",
            )
            raise KeyboardInterrupt

    @contextmanager
    def _requests_held(self, loop: asyncio.AbstractEventLoop) -> Iterator[None]:
        """Have the API answer only once the loop has had a turn, so that a request on the loop is seen to block."""

        def wait_for_a_turn() -> None:
            turn = _ask_for_a_turn(loop)
            while not (turn.wait(PING_SECONDS) or self._finished.is_set()):
                pass

        with before_each_request(self.api, wait_for_a_turn):
            yield

    def _lookups_watched(self) -> Any:
        """A lookup is instant here, and in a triggerer it is a request."""
        look = EnvironmentVariablesBackend.get_conn_value

        def look_off_the_loop(*arguments: Any, **options: Any) -> str | None:
            self._refuse_on_the_loop("Looking a connection up blocks. Await `aget_connection`.")
            return look(*arguments, **options)

        return patch.object(EnvironmentVariablesBackend, "get_conn_value", look_off_the_loop)

    def _refuse_on_the_loop(self, advice: str) -> None:
        if threading.get_ident() == self._thread:
            self._stop_for_blocking(advice)
            raise KeyboardInterrupt

    def _stop_for_blocking(self, advice: str) -> None:
        _stop_at(sys._current_frames()[self._thread], "your trigger held up every other trigger", advice)

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        """Object when the loop gets no turn, whether its thread is waiting or spinning."""
        turn, idle_pings = _ask_for_a_turn(loop), 0
        at_last_turn = at_last_ping = time.process_time()
        while not self._finished.wait(PING_SECONDS):
            now = time.process_time()
            idle_pings = idle_pings + 1 if now - at_last_ping < IDLE_PROCESSOR_SECONDS else 0
            at_last_ping = now
            if turn.is_set() or is_importing(sys._current_frames()[self._thread]):
                turn, idle_pings, at_last_turn = _ask_for_a_turn(loop), 0, now
            elif idle_pings == IDLE_PINGS_BEFORE_BLOCKED:
                self._stop_for_blocking("That call blocks. Make it through `await asyncio.to_thread`.")
            elif now - at_last_turn > PROCESSOR_SECONDS_BEFORE_BLOCKED:
                self._stop_for_blocking("It ran on and on, and gave up its turn at no `await`.")


def _ask_for_a_turn(loop: asyncio.AbstractEventLoop) -> threading.Event:
    """An event that is set when the loop next runs its callbacks."""
    turn = threading.Event()
    with suppress(RuntimeError):  # The loop has closed.
        loop.call_soon_threadsafe(turn.set)
    return turn


def _stop_at(frame: Any, what: str, advice: str) -> None:
    line = learners_line_in(frame)
    stop_the_answer(NotYet(f"{what}, at `{line}`. {advice}" if line else f"{what}. {advice}"))


@contextmanager
def _awaits_required(file: str) -> Iterator[None]:
    """Object to a coroutine that code in `file` makes, and then drops or uses as if it were its result."""

    def object_to(line: str) -> None:
        stop_the_answer(
            NotYet(f"an `await` is missing at `{line.strip()}`. Without `await`, that call does nothing.")
        )

    def read_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        # With origins tracked, Python's warning ends with the file and the line that made the coroutine.
        if "was never awaited" in str(message) and file in str(message):
            object_to(str(message).splitlines()[-1])

    depth = sys.get_coroutine_origin_tracking_depth()
    sys.set_coroutine_origin_tracking_depth(1)
    try:
        # An interrupt that lands while Python drops a coroutine would be printed, and is sent again anyway.
        with warnings.catch_warnings(), patch.object(sys, "unraisablehook", lambda _: None):
            warnings.simplefilter("always", RuntimeWarning)
            warnings.showwarning = read_warning
            yield
    except AttributeError as error:
        if inspect.iscoroutine(error.obj) and error.obj.cr_origin:
            object_to(linecache.getline(*error.obj.cr_origin[0][:2]))
            error.obj.close()
        raise
    finally:
        sys.set_coroutine_origin_tracking_depth(depth)
