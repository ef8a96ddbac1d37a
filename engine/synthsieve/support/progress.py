"""Progress: a bar on a terminal, plain log lines elsewhere. The Python API is silent until logging is set up."""

import json
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

log = logging.getLogger("synthsieve")

_SECONDS_BETWEEN_LINES = 10


class JsonLines(logging.Formatter):
    """One object a line. A record's `facts` become keys of their own."""

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": at, "level": record.levelname.lower(), "message": record.getMessage()}
        return json.dumps(line | getattr(record, "facts", {}))


def logs_json() -> bool:
    return any(isinstance(handler.formatter, JsonLines) for handler in log.handlers)


@contextmanager
def progress(title: str, total: int, unit: str = "B") -> Iterator[Callable[[int], object]]:
    """Give a function to call with each amount done."""
    if log.isEnabledFor(logging.INFO) and sys.stderr.isatty() and not logs_json():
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
            share, facts = min(100, 100 * done // max(total, 1)), {"done": done, "total": total, "unit": unit}
            log.info("%s: %d%% after %d s", title, share, now - started, extra={"facts": facts})

    log.info("%s", title)
    yield advance
