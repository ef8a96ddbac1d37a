"""The command line: parsing and printing only.

Each module here that has a `command` adds it. Commands import the engine when they run, so `--help` is quick.
"""

import atexit
import gc
import os
import pkgutil
import signal
import sys
from importlib import import_module
from typing import NoReturn

import click

from synthsieve.cli.shared import Commands
from synthsieve.support.folders import remove_own_scratch
from synthsieve.support.version import __version__

_MODULES = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SECONDS_TO_REPEAT = 0.5


@click.group(
    cls=Commands,
    commands=[module.command for module in _MODULES if hasattr(module, "command")],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def cli() -> None:
    """Decide whether a synthetic corpus may enter a training run.

    Start with `synthsieve demo`. `synthsieve COMMAND --help` has a command's options.

    Exit codes: 0 pass, 1 error or incomplete, 2 wrong usage, 3 something was rejected, 4 something needs review.
    """


def main() -> None:
    # The runner owns the threads. BLAS would start a spinning pool of its own on import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make millions of objects that live to the end; looking through them costs a third of a small run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        """So that drafts and temporary indexes are removed. A compiler's callback swallows it, so it is repeated."""
        received.append(number)
        signal.signal(signal.SIGALRM, unwind)
        signal.setitimer(signal.ITIMER_REAL, _SECONDS_TO_REPEAT)
        if not _is_unwinding():
            sys.exit(128 + received[0])

    for number in _STOPS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, unwind)
    try:
        cli(prog_name="synthsieve")
    except SystemExit as stop:
        if "triton" in sys.modules and isinstance(stop.code, int) and not received:
            _exit_without_teardown(stop.code)
        raise
    finally:
        if received:  # a thread may still be inside a kernel or a model
            remove_own_scratch()
            os._exit(128 + received[0])


def _exit_without_teardown(code: int) -> NoReturn:
    """Run the exit handlers and end the process.

    Frozen objects are never freed, and as the interpreter is torn down, Triton's bindings report each one as a leak.
    """
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            stream.flush()
    os._exit(code)


def _is_unwinding() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, SystemExit):
        error = error.__context__
    return error is not None
