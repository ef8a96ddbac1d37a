"""What a whole process costs."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from synthsieve.errors import OR_ALLOW, SieveError, UsageError
from synthsieve.support.devices import pool_sizes

# A child starts with its parent's peak memory, so a small launcher stands between them.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(code, time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""
_RSS_BYTES = 1 if sys.platform == "darwin" else 1024
_VERDICTS = (0, 3, 4)
# Each process sizes its own pools, and a trial is nothing for a shared audit log.
_NOT_INHERITED = (*pool_sizes(1), "SYNTHSIEVE_AUDIT_LOG", "SYNTHSIEVE_LOG_FORMAT")


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float


def command(*arguments: object, repeats: int = 1, module: str = "synthsieve") -> Cost:
    """The least time and memory of several runs. One that compiled kernels doesn't count, if it can be redone."""
    line = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    cost, said = _run(line)
    costs = [] if "Compiling kernels" in said and "--overwrite" in line else [cost]
    costs += [_run(line)[0] for _ in range(repeats - len(costs))]
    return Cost(*map(min, zip(*costs, strict=True)))


def flags(options: Mapping[str, Any]) -> list[str]:
    """The command line's spelling of the Python API's options."""
    return [
        f"--{'field' if name == 'fields' else name.replace('_', '-')}={value}"
        for name, given in options.items()
        for value in (given if isinstance(given, list) else [given])
        if value is not None
    ]


def _run(line: list[str]) -> tuple[Cost, str]:
    with subprocess.Popen(
        [sys.executable, "-I", "-c", _LAUNCHER, *line],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        env={name: value for name, value in os.environ.items() if name not in _NOT_INHERITED},
        start_new_session=True,
    ) as launcher:
        try:
            printed, said = launcher.communicate()
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(launcher.pid, signal.SIGTERM)
            launcher.communicate()  # until the job has removed its drafts
            raise
    code, wall, cpu, peak = map(float, printed.split() or (launcher.returncode, 0, 0, 0))
    if code not in _VERDICTS:
        errors = (text.removeprefix("Error: ") for text in said.splitlines() if text.startswith("Error: "))
        message = next(errors, f"a timed process ended with code {code:.0f}; run that job alone to see why")
        raise (UsageError if code == 2 else SieveError)(message.replace(OR_ALLOW, ""))
    return Cost(wall, cpu, peak * _RSS_BYTES / 1e6), said
