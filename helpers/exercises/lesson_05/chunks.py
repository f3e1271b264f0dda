"""Watches an answer read in chunks, and whether its memory grows as it does."""

import gc
import tracemalloc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

from airflow.providers.sqlite.hooks.sqlite import SqliteHook

# Memory is compared as these two chunks arrive. By the first, pandas has filled its caches.
EARLY_CHUNK, LATE_CHUNK = 4, 21
MOST_BYTES_PER_ROW = 4  # A delay that is kept takes at least 8.


@dataclass
class Chunks:
    sizes: set[int] = field(default_factory=set)  # Each `chunksize` that was asked for.
    rows: int = 0
    were_kept: bool = False  # Seen only in a result that has `LATE_CHUNK` chunks.


@contextmanager
def watching_chunks() -> Iterator[Chunks]:
    """What the block fetches with `get_df_by_chunks`."""
    chunks, fetch, tracing = Chunks(), SqliteHook.get_df_by_chunks, ExitStack()

    def fetch_and_note(hook: SqliteHook, *arguments: Any, chunksize: int, **options: Any) -> Iterator[Any]:
        chunks.sizes.add(chunksize)
        for number, chunk in enumerate(fetch(hook, *arguments, chunksize=chunksize, **options), 1):
            chunks.rows += len(chunk)
            if number == 2 and not tracemalloc.is_tracing():  # Slow, so after the first chunk's imports.
                tracemalloc.start()
                tracing.callback(tracemalloc.stop)
            elif number == EARLY_CHUNK:
                most = _bytes_in_use() + MOST_BYTES_PER_ROW * chunksize * (LATE_CHUNK - EARLY_CHUNK)
            elif number == LATE_CHUNK and _bytes_in_use() > most:
                gc.collect()  # Slow too, so only when rows seem to have been kept.
                chunks.were_kept |= _bytes_in_use() > most
            yield chunk

    with tracing, patch.object(SqliteHook, "get_df_by_chunks", fetch_and_note):
        yield chunks


def _bytes_in_use() -> int:
    return tracemalloc.get_traced_memory()[0]
