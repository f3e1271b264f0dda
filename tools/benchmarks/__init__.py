"""One module for each area. Its `measure()` yields figures, each taken beside the plain way in one run."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Figure:
    """One row of the benchmark's table."""

    what: str
    ours: float
    plain: float | None = None
    unit: str = "s"
    target: str = ""


def seconds(action: Callable[[], object], repeats: int = 3) -> float:
    """The median time that `action` takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return median(times)
