"""CPU time within this process. `synthsieve.commands.bench.meter` measures whole processes."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The least CPU-seconds of so many calls, and the last result."""
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        seconds.append(time.process_time() - started)
    return min(seconds), result


def cpu_seconds(work: Callable[[], object]) -> float:
    return timed(work)[0]
