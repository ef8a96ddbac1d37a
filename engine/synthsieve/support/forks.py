"""Forked processes. Polars' threads do not survive a fork, and a child that needs them waits for ever.

So a job is refused in such a child, and an object that must work there lives in another interpreter (`hosted.py`).
"""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

from synthsieve.errors import UsageError

_POOL_THREAD = re.compile(r"polars-\d+")

_pool_was_running = False
_pool_is_lost = False


def polars_would_hang() -> bool:
    """Return whether this process was forked from one in which Polars had started its threads."""
    return _pool_is_lost


def refuse_after_fork(what: str) -> None:
    if _pool_is_lost:
        raise UsageError(
            f"{what} cannot work in a process that was forked after Polars was used; "
            "start workers with multiprocessing.get_context('spawn'), or check texts with a Scanner"
        )


def guarded(job: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function of the package's API that runs this job, unless it would hang."""

    @wraps(job)
    def call(*arguments: Any, **options: Any) -> Any:
        refuse_after_fork(job.__name__)
        return job(*arguments, **options)

    call.__module__ = "synthsieve"  # where pickle finds it
    return call


def _pool_is_running() -> bool:
    """Return whether Polars has started its threads.

    Linux names the threads. Elsewhere, an imported Polars is taken to have started them.
    """
    if "polars" not in sys.modules:
        return False
    names = []
    for path in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # the thread has just ended
            names.append(path.read_text(errors="replace"))
    return not names or any(map(_POOL_THREAD.match, names))


def _before_fork() -> None:
    global _pool_was_running
    _pool_was_running = _pool_was_running or _pool_is_running()


def _in_child() -> None:
    global _pool_is_lost
    _pool_is_lost = _pool_was_running


os.register_at_fork(before=_before_fork, after_in_child=_in_child)
