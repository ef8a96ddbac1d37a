"""Progress: a bar on a terminal, plain log lines elsewhere. The Python API is silent until logging is set up."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("synthsieve")

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress(title: str, total: int, unit: str = "B") -> Iterator[Callable[[int], object]]:
    """Give a function to call with each amount done."""
    if log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
        from tqdm import tqdm

        with tqdm(desc=title, total=total, unit=unit, unit_scale=True, leave=False) as bar:
            yield bar.update
        return
    done, started = 0, time.monotonic()
    shown = started

    def advance(amount: int) -> None:
        nonlocal done, shown
        done += amount
        if (now := time.monotonic()) - shown >= _SECONDS_BETWEEN_LINES:
            shown = now
            log.info("%s: %d%% after %d s", title, min(100, 100 * done // max(total, 1)), now - started)

    log.info("%s", title)
    yield advance
