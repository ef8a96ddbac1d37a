"""The plan of a run: its units, the task that gets each, and the names under which their work is stored.

A name is a digest of all that the work depends on, so that stale work is never found.
"""

import heapq
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from synthsieve.corpus import Unit
from synthsieve.run.job import Job
from synthsieve.run.store import Store, digest, read_json, write_json
from synthsieve.support.directory import job_directory

JOB_FILE = "job.json"
_PACKED = (".parquet", ".parq", ".pq", ".gz", ".gzip", ".zst", ".zstd")
_UNPACKING = 3  # about how much text a packed byte holds


@dataclass(frozen=True)
class Plan:
    """A job cut into units, for so many tasks. Methods take a unit or a task by its number."""

    job: Job
    tasks: int
    units: list[Unit]

    @cached_property
    def units_by_task(self) -> list[list[int]]:
        """Return the numbers of each task's units, in corpus order.

        The largest units are dealt first, each to the task that has the least work so far.
        """
        work = [self.work_in(unit) for unit in self.units]
        dealt: list[list[int]] = [[] for _ in range(self.tasks)]
        loads = [(0, task) for task in range(self.tasks)]  # a heap
        for unit in sorted(range(len(work)), key=work.__getitem__, reverse=True):
            load, task = loads[0]
            heapq.heapreplace(loads, (load + work[unit], task))
            dealt[task].append(unit)
        return [sorted(units) for units in dealt]

    @cached_property
    def key(self) -> str:
        """Return the digest that all tasks of one run have in common."""
        return digest([self.job.all_keys, self.tasks])

    def part_name(self, unit: int) -> str:
        """Return the name of a unit's part. No other file bears on it, so mending a shard leaves other parts good."""
        keys = {**self.job.all_keys, "input": self._file_keys(unit)}
        return f"part-{digest([keys, self.units[unit].stored()])}.zip"

    def inputs_name(self, unit: int) -> str | None:
        """Return the name for the digests of the files that start in this unit, or None if none does."""
        rows = self.units[unit].rows
        starts_within_a_file = bool(rows and rows.start)
        return None if starts_within_a_file else f"inputs-{digest(self._file_keys(unit))}.json"

    def report_name(self, task: int) -> str:
        """Return the name of what a task writes last."""
        return f"{_report_prefix(task)}{self.key}.json"

    def missing_tasks(self, stored: Collection[str]) -> list[int]:
        """Return the tasks that have not stored all their work, given the names in the store."""
        return [task for task in range(self.tasks) if not all(name in stored for name in self._names_of(task))]

    def _names_of(self, task: int) -> Iterator[str]:
        """Yield the name of everything that a task stores."""
        yield self.report_name(task)
        for unit in self.units_by_task[task]:
            yield self.part_name(unit)
            if name := self.inputs_name(unit):
                yield name

    def work_in(self, unit: Unit) -> int:
        """Return about how many bytes of text a unit holds, plus one, so that empty units are spread too."""
        is_packed = self.job.corpus.files[unit.files[0]].name.endswith(_PACKED)
        return unit.size * (_UNPACKING if is_packed else 1) + 1

    def _file_keys(self, unit: int) -> list[Any]:
        return [self.job.file_keys[file] for file in self.units[unit].files]


def make_plan(job: Job, tasks: int, store: Store, *, keep: bool = True) -> Plan:
    """Return the job's plan.

    Cutting files into units means opening them, so with `keep` the first process to do it stores them for the others.
    """
    name = f"plan-{digest([job.keys, tasks])}.json"
    if stored := read_json(store, name):
        return Plan(job, tasks, list(map(Unit.from_stored, stored)))
    units = job.corpus.units_for(tasks)
    if keep:
        write_json(store, name, [unit.stored() for unit in units])
    return Plan(job, tasks, units)


def origin_of(job: Job) -> dict[str, Any]:
    """Return what another process needs to work out the job's keys again."""
    return {"request": job.request.stored(), "directory": str(job_directory())}


def announce(plan: Plan, store: Store) -> None:
    """Tell `merge` what the run is, as its summary will afterwards. The latest task to start decides."""
    content = {"tasks": plan.tasks, "keys": plan.job.all_keys | origin_of(plan.job)}
    if read_json(store, JOB_FILE) != content:
        write_json(store, f"job-{plan.key}.json", content)  # it stays, to tell how tasks differ if another follows
        write_json(store, JOB_FILE, content)


def earlier_jobs(task: int, store: Store, stored: Collection[str]) -> list[dict[str, Any]]:
    """Return what was announced for each run as part of which this task has finished."""
    prefix = _report_prefix(task)
    reports = sorted(name for name in stored if name.startswith(prefix))
    jobs = (read_json(store, f"job-{name.removeprefix(prefix)}") for name in reports)
    return [job for job in jobs if job]


def planned_tasks(job: Job, store: Store) -> int | None:
    """Return the number of tasks with which this run was started, or None if it was not."""
    stored = read_json(store, JOB_FILE)
    return stored["tasks"] if stored and job.keys.items() <= stored["keys"].items() else None


def _report_prefix(task: int) -> str:
    return f"task-{task}-"
