"""One task of a run: it makes a part for each of its units that has none yet.

A task may be killed at any moment, and started again. Each part is stored whole as soon as its unit has been read.
The task's report is stored last, and tells that the task has finished.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from synthsieve.corpus import Corpus
from synthsieve.corpus.workers import BATCH_BYTES, map_units
from synthsieve.errors import SieveError
from synthsieve.run.changes import ChangedFiles
from synthsieve.run.observe import observe
from synthsieve.run.parts import Part, is_reusable
from synthsieve.run.plan import Plan
from synthsieve.run.store import Store, read_json, write_json
from synthsieve.support.progress import log, progress

_BATCH_FACTOR = 4  # times BATCH_BYTES
_THREADS_PER_DIGESTER = 4


class UnitCounts(NamedTuple):
    """How many units a task has, and how many of them an earlier attempt had finished."""

    units: int
    reused: int


def run_task(plan: Plan, task: int, store: Store) -> UnitCounts:
    """Store the parts of a task's units, the digests of their files and the task's report. Return its counts."""
    started = time.perf_counter()
    units, stored = plan.units_by_task[task], store.names()

    def is_done(unit: int) -> bool:
        name = plan.part_name(unit)
        return name in stored and is_reusable(store, name)

    to_scan = [unit for unit in units if not is_done(unit)]
    counts = UnitCounts(units=len(units), reused=len(units) - len(to_scan))
    if counts.reused:
        log.info("Resuming: %d of %d units are done", counts.reused, counts.units)
    with _describing_inputs(plan, units, store):
        _scan_units(plan, to_scan, store)
    if to_scan or plan.report_name(task) not in stored:
        seconds = {"prepare": started - plan.job.started, "observe": time.perf_counter() - started}
        write_json(store, plan.report_name(task), {"seconds": seconds})
    return counts


def _scan_units(plan: Plan, numbers: Sequence[int], store: Store) -> None:
    """Pass every batch of these units through the checks, and store each unit's part."""
    corpus, checks, threads = plan.job.corpus, plan.job.checks, plan.job.devices.threads
    units = [plan.units[number] for number in numbers]
    size = sum(unit.size for unit in units)
    work = partial(observe, checks=checks, corpus=corpus)
    batch_bytes = _batch_bytes(size, threads)
    open_parts: dict[int, Part] = {}
    changed_files = ChangedFiles(corpus)
    with progress("Scanning", size) as advance:
        for at, outcome in map_units(corpus, work, threads, batch_bytes, units=units):
            if at not in open_parts:
                open_parts[at] = Part(checks)
            if outcome is not None:
                open_parts[at].add(outcome)
                advance(outcome.progress)
            else:  # the unit has ended
                part = open_parts.pop(at)
                part.tally.add(changed_files.tally_for(units[at]))
                with store.writing(plan.part_name(numbers[at])) as file:
                    part.write(file)


@contextmanager
def _describing_inputs(plan: Plan, units: Sequence[int], store: Store) -> Iterator[None]:
    """Store the digests of these units' files while the block runs. Wait for them if it succeeds, else stop them."""
    pool = ThreadPoolExecutor(max(1, plan.job.devices.threads // _THREADS_PER_DIGESTER))
    stop = threading.Event()
    try:
        futures = [pool.submit(_describe_inputs, plan, unit, store, stop) for unit in units]
        yield
        for future in futures:
            future.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _describe_inputs(plan: Plan, unit: int, store: Store, stop: threading.Event) -> None:
    """Store the summary's entry for each file that starts in a unit, unless an earlier attempt has all the digests."""
    name = plan.inputs_name(unit)
    if name is None:
        return
    earlier = read_json(store, name)
    if earlier and all(file["sha256"] for file in earlier):
        return
    inputs = [_described(plan.job.corpus, file, stop) for file in plan.units[unit].files]
    if not stop.is_set():
        write_json(store, name, inputs)


def _described(corpus: Corpus, file: int, stop: threading.Event) -> dict[str, Any]:
    """Return the summary's entry for a file. One that has changed gets no digest, and leaves the run incomplete."""
    try:
        return corpus.describe(file, stop)
    except SieveError:
        return {**corpus.files[file].facts(), "sha256": None}


def _batch_bytes(size: int, threads: int) -> int:
    """Return the size of a batch for a task with so many bytes to scan.

    Each batch costs every check some milliseconds under the GIL, so batches are large, unless a thread would get none.
    """
    return max(min(_BATCH_FACTOR * BATCH_BYTES, size // threads), BATCH_BYTES)
