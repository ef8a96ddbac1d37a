"""CPU time within this process, and the cost of a job as a process of its own."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from synthsieve.commands.bench.meter import Cost, command, flags

ONE_THREAD = {"threads": 1, "device": "cpu"}
VERBATIM = {"checks": "verbatim", **ONE_THREAD}

Result = TypeVar("Result")


class Timed(NamedTuple, Generic[Result]):
    seconds: float
    result: Result


def timed(work: Callable[[], Result], repeats: int = 1, pick: Callable[[list[float]], float] = min) -> Timed[Result]:
    """Return the CPU-seconds that `pick` chooses from those of several calls, and the last call's result."""
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        seconds.append(time.process_time() - started)
    return Timed(pick(seconds), result)


def by_turns(first: Callable[[], float], second: Callable[[], float], repeats: int) -> tuple[float, float]:
    """Return the least figure of each. They take turns, so that a busy spell slows both."""
    firsts, seconds = zip(*((first(), second()) for _ in range(repeats)), strict=True)
    return min(firsts), min(seconds)


def process(job: str, *inputs: Path, output: Path, repeats: int = 1, **options: Any) -> Cost:
    """Return the cost of `synthsieve JOB`, given the options as the Python API spells them."""
    return command(job, *inputs, "-o", output, "--overwrite", *flags(options), repeats=repeats)


def summary_of(run: Path) -> dict[str, Any]:
    return json.loads((run / "summary.json").read_bytes())
