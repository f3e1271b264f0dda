"""Runs a trigger as a triggerer does, and objects when it blocks the event loop."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest.mock import patch

import requests

from helpers.checker import NotYet

PATIENCE_SECONDS = 15


def off_the_loop(function: Callable[..., Any], objection: str) -> Callable[..., Any]:
    """The function, refusing to be called on the thread of a running event loop."""

    def guarded(*arguments: Any, **options: Any) -> Any:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return function(*arguments, **options)
        raise NotYet(objection)

    return guarded


def at_each_event(trigger: Any, observe: Callable[[Any], Any]) -> list[Any]:
    """What `observe` says of each event, at the moment when the trigger yields it."""

    async def run() -> list[Any]:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                return [observe(event) async for event in trigger.run()]
        except TimeoutError:
            raise NotYet(f"The trigger was still running after {PATIENCE_SECONDS} seconds.") from None

    send = off_the_loop(
        requests.Session.send, "The hook's request blocks every other trigger. Use `asyncio.to_thread`."
    )
    sleep = off_the_loop(time.sleep, "`time.sleep` blocks every other trigger. Await `asyncio.sleep`.")
    with patch("requests.Session.send", send), patch("time.sleep", sleep), ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, run()).result()  # The kernel's own thread has a loop already.
