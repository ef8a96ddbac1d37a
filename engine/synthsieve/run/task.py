"""One task's share of a run: a part for each of its units that has none yet."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from synthsieve.checks.base import Check
from synthsieve.corpus.workers import BATCH_BYTES, map_units
from synthsieve.run.observe import observe
from synthsieve.run.parts import Part, is_reusable
from synthsieve.run.plan import Plan
from synthsieve.run.store import Store, read_json, write_json
from synthsieve.support.progress import log, progress

_GPU_BATCH_BYTES = 16 << 20


class Share(NamedTuple):
    """How many units a task has, and how many of them an earlier attempt had finished."""

    units: int
    reused: int


def run_task(plan: Plan, task: int, store: Store) -> Share:
    started = time.perf_counter()
    corpus, checks, threads = plan.job.corpus, plan.job.checks, plan.job.devices.threads
    share, stored = plan.shares[task], store.names()
    left = [unit for unit in share if not (plan.part_name(unit) in stored and is_reusable(store, plan.part_name(unit)))]
    if len(left) < len(share):
        log.info("Resuming: %d of %d units are done", len(share) - len(left), len(share))
    units = [plan.units[unit] for unit in left]
    size = sum(unit.size for unit in units)
    parts: dict[int, Part] = {}
    with ExitStack() as stack, progress("Scanning", size) as advance:
        digests, stop = ThreadPoolExecutor(max(1, threads // 4)), threading.Event()
        stack.callback(digests.shutdown, cancel_futures=True)
        stack.callback(stop.set)
        described = digests.map(partial(_describe_inputs, plan, store, stop), share)
        work = partial(observe, checks=checks, corpus=corpus)
        for at, outcome in map_units(corpus, work, threads, _batch_bytes(size, checks, threads), units=units):
            if at not in parts:
                parts[at] = Part(checks)
            if outcome is None:
                corpus.refuse_changed(units[at].files)
                with store.writing(plan.part_name(left[at])) as file:
                    parts.pop(at).write(file)
            else:
                parts[at].add(outcome)
                advance(outcome.progress)
        list(described)
    if left or plan.report_name(task) not in stored:
        seconds = {"prepare": started - plan.job.started, "observe": time.perf_counter() - started}
        write_json(store, plan.report_name(task), {"seconds": seconds})
    return Share(len(share), len(share) - len(left))


def _describe_inputs(plan: Plan, store: Store, stop: threading.Event, unit: int) -> None:
    if name := plan.inputs_name(unit):
        earlier = read_json(store, name)
        if not earlier or not all(file["sha256"] for file in earlier):
            inputs = [plan.job.corpus.describe(file, stop) for file in plan.units[unit].files]
            if not stop.is_set():
                write_json(store, name, inputs)


def _batch_bytes(size: int, checks: Sequence[Check], threads: int) -> int:
    """Each batch costs every check some milliseconds under the GIL, so they are large if all threads get a share."""
    on_gpu = any(at != "cpu" for check in checks for at in check.stages.values())
    wanted = _GPU_BATCH_BYTES if on_gpu else 4 * BATCH_BYTES
    return max(min(wanted, size // threads), BATCH_BYTES)
