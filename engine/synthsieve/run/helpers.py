"""More processes for a task that has many cores.

Python holds the GIL for up to a tenth of a scan's time, so one process cannot keep 16 cores busy.
A *helper* is another process with the same job and the same units. Each process takes the next unit that none has
claimed, and stores its part under the task's own name for it. So the results, and what a later attempt can reuse, do
not depend on the helpers; and what a helper that fails has left undone, the task does itself.
"""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from synthsieve.corpus import Unit
from synthsieve.run.job import Job
from synthsieve.run.plan import Plan
from synthsieve.run.store import Store
from synthsieve.support.devices import pool_sizes
from synthsieve.support.directory import job_directory
from synthsieve.support.folders import scratch_folder
from synthsieve.support.progress import log

THREADS_PER_PROCESS = 4
LEAST_BYTES = 1 << 30  # of text; less is scanned before the helpers have made up for their start
_UNITS_PER_THREAD = 2  # a unit stays in one process, so they must be small beside the whole
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from synthsieve.run.helper import serve; serve()"


class Share(NamedTuple):
    """What a process is to scan: `units` by the names of their parts, less those that others note in `claims`."""

    units: dict[str, Unit]
    threads: int
    claims: Path | None = None

    def claim(self, name: str) -> bool:
        """Return whether this process is the first to ask for a unit."""
        try:
            if self.claims:
                (self.claims / name).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True


class Done(NamedTuple):
    """The names of the parts that a process has stored, and the seconds in which each GPU had work from it."""

    parts: list[str]
    busy: dict[str, float]


class Order(NamedTuple):
    """What a helper is told. It works only if its own job has the same `identity`."""

    request: dict[str, Any]
    directory: str
    output: str | Path | None
    device: str
    identity: list[Any]
    share: Share
    store: Store
    scratch: Path


def identity_of(job: Job) -> list[Any]:
    """Return all that a prepared job's parts depend on, however its indexes were named."""
    indexes = [index.manifest["sha256"] for index in job.indexes]
    return [job.keys, indexes, job.sources["allowed"], job.sources["terms"]]


def count_processes(plan: Plan, units: Sequence[Unit]) -> int:
    """Return how many processes are to scan these units, the task's own included."""
    work, threads = [*map(plan.work_in, units)], plan.job.devices.threads
    if sum(work) < LEAST_BYTES or sum(work) < max(work) * _UNITS_PER_THREAD * threads:
        return 1
    return max(threads // THREADS_PER_PROCESS, 1) if plan.job.can_resume and sys.executable else 1


@contextmanager
def helpers(plan: Plan, whole: Share, store: Store) -> Iterator[tuple[Share, Callable[[], Iterable[Done]]]]:
    """Give this process's share, and a function that waits for what the helpers do. They end with the block."""
    processes = count_processes(plan, [*whole.units.values()]) if whole.units else 1
    if processes == 1:
        yield whole, list
        return
    with scratch_folder() as folder, ExitStack() as stack:
        own, *others = (
            Share(whole.units, (whole.threads + number) // processes, folder) for number in range(processes)
        )
        started = [
            stack.enter_context(_running(_order(plan.job, share, store, folder / f"scratch-{number}")))
            for number, share in enumerate(others)
        ]
        yield own, partial(_answers, started)


def _answers(started: list["subprocess.Popen[bytes]"]) -> Iterator[Done]:
    for helper in started:
        assert helper.stdout
        said = helper.stdout.read()
        if helper.wait():
            log.warning("A helper process ended with code %d, so this one does its work", helper.returncode)
        else:
            yield Done(*json.loads(said.splitlines()[-1]))


def _order(job: Job, share: Share, store: Store, scratch: Path) -> Order:
    """Return the order for a helper. It opens the task's indexes, also one that was built for this scan alone."""
    indexes = [str(index.path.absolute()) for index in job.indexes]
    request = {**(job.request.stored() or {}), "index": indexes, "reference": [], "reference_fields": ()}
    directory = str(job_directory())
    return Order(request, directory, job.output, job.devices.request, identity_of(job), share, store, scratch)


@contextmanager
def _running(order: Order) -> Iterator["subprocess.Popen[bytes]"]:
    """Give a helper that has this order. It says nothing: the task meets any true error again, and reports it."""
    order.scratch.mkdir()
    path = order.scratch / "order"
    path.write_bytes(pickle.dumps(order))
    with subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, *map(os.path.abspath, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={"OPENBLAS_NUM_THREADS": "1", **os.environ, **pool_sizes(order.share.threads)},
        bufsize=0,
    ) as helper:
        try:
            assert helper.stdin
            with suppress(BrokenPipeError):
                helper.stdin.write(os.fsencode(path) + b"\n")
            yield helper
        finally:
            helper.kill()
