"""One task of a run: it makes a part for each of its units that has none yet.

A task may be killed at any moment, and started again. Each part is stored whole as soon as its unit has been read.
The task's report is stored last, and tells that the task has finished.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from synthsieve.corpus import Corpus
from synthsieve.corpus.workers import BATCH_BYTES, map_units
from synthsieve.errors import SieveError
from synthsieve.run.changes import ChangedFiles
from synthsieve.run.helpers import Done, Share, helpers
from synthsieve.run.job import Job
from synthsieve.run.observe import observe
from synthsieve.run.parts import Part, is_reusable
from synthsieve.run.plan import Plan
from synthsieve.run.store import Store, read_json, write_json
from synthsieve.support.feeder import busy_seconds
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
        busy = _scan_units(plan, to_scan, store)
    if to_scan or plan.report_name(task) not in stored:
        seconds = {"prepare": started - plan.job.started, "observe": time.perf_counter() - started}
        write_json(store, plan.report_name(task), {"seconds": seconds, "busy": busy})
    return counts


def _scan_units(plan: Plan, numbers: Sequence[int], store: Store) -> dict[str, float]:
    """Store the part of each of these units, with helpers if they pay. Return how long each GPU had work."""
    whole = Share({plan.part_name(number): plan.units[number] for number in numbers}, plan.job.devices.threads)
    with helpers(plan, whole, store) as (share, wait_for_helpers):
        done = [scan_share(plan.job, share, store), *wait_for_helpers()]
    stored = {name for work in done for name in work.parts}
    if undone := {name: unit for name, unit in whole.units.items() if name not in stored}:
        done.append(scan_share(plan.job, whole._replace(units=undone), store))
    return {gpu: sum(work.busy.get(gpu, 0) for work in done) for work in done for gpu in work.busy}


def scan_share(job: Job, share: Share, store: Store) -> Done:
    """Pass every batch of the units that this process can claim through the checks, and store their parts."""
    names, units, scanned = [*share.units], [*share.units.values()], []
    busy_before = busy_seconds()
    size = sum(unit.size for unit in units)
    work = partial(observe, checks=job.checks, corpus=job.corpus)
    batch_bytes = _batch_bytes(size, share.threads)
    outcomes = map_units(job.corpus, work, share.threads, batch_bytes, units, lambda at: share.claim(names[at]))
    open_parts: dict[int, Part] = defaultdict(partial(Part, job.checks))
    changed_files = ChangedFiles(job.corpus)
    with progress("Scanning", size) as advance:
        for at, outcome in outcomes:
            if outcome is not None:
                open_parts[at].add(outcome)
                advance(outcome.progress)
            elif part := open_parts.pop(at, None):  # the unit has ended
                part.tally.add(changed_files.tally_for(units[at]))
                with store.writing(names[at]) as file:
                    part.write(file)
                scanned.append(names[at])
            else:  # another process has it
                advance(units[at].size)
    busy = {gpu: seconds - busy_before.get(gpu, 0) for gpu, seconds in busy_seconds().items()}
    return Done(scanned, {gpu: seconds for gpu, seconds in busy.items() if seconds})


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
