"""What a whole process costs."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from synthsieve.errors import OR_ALLOW, SieveError, UsageError
from synthsieve.support.devices import pool_sizes

_LAUNCHER = Path(__file__).with_name("launcher.py")
_VERDICTS = (0, 3, 4)  # the exit codes of a job that ran to its end
# Each process sizes its own pools, and a trial is nothing for a shared audit log.
_NOT_INHERITED = (*pool_sizes(1), "SYNTHSIEVE_AUDIT_LOG", "SYNTHSIEVE_LOG_FORMAT")


class Cost(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds
    peak_mb: float
    private_mb: float  # the peak without mapped files, which processes share; sampled, and 0 except on Linux


def command(*arguments: object, repeats: int = 1, module: str = "synthsieve") -> Cost:
    """Return the least time and memory of several processes. One that compiled kernels is redone, if it can be."""
    line = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    cost, said = _run(line)
    costs = [] if "Compiling kernels" in said and "--overwrite" in line else [cost]
    costs += [_run(line)[0] for _ in range(repeats - len(costs))]
    return Cost(*map(min, zip(*costs, strict=True)))


def flags(options: Mapping[str, Any]) -> list[str]:
    """Return the command line's spelling of the Python API's options."""
    return [
        f"--{'field' if name == 'fields' else name.replace('_', '-')}={value}"
        for name, given in options.items()
        for value in (given if isinstance(given, list) else [given])
        if value is not None
    ]


def _run(line: list[str]) -> tuple[Cost, str]:
    """Return the process's cost and what it wrote to standard error, or raise its error."""
    with subprocess.Popen(
        [sys.executable, "-I", _LAUNCHER, *line],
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
    measured: dict[str, Any] = json.loads(printed) if printed else {"code": launcher.returncode}
    code = measured["code"]
    if code not in _VERDICTS:
        errors = (text.removeprefix("Error: ") for text in said.splitlines() if text.startswith("Error: "))
        message = next(errors, f"a timed process ended with code {code}; run that job alone to see why")
        raise (UsageError if code == 2 else SieveError)(message.replace(OR_ALLOW, ""))
    return Cost(**measured["cost"]), said
