"""The plan of a run: its units, each task's share, and the names under which their work is stored.

A name is a digest of all that the work depends on, so that stale work is never found.
"""

import heapq
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from synthsieve.corpus import Unit
from synthsieve.run.job import Job
from synthsieve.run.store import Store, digest, read_json, write_json

JOB_FILE = "job.json"
_PACKED = (".parquet", ".parq", ".pq", ".gz", ".gzip", ".zst", ".zstd")
_UNPACKING = 3  # about how much text a packed byte holds


@dataclass(frozen=True)
class Plan:
    job: Job
    tasks: int
    units: list[Unit]

    @cached_property
    def shares(self) -> list[list[int]]:
        """Each task's units, in corpus order. The largest are dealt first, each to the task that has least."""
        files = self.job.corpus.files
        work = [unit.size * (_UNPACKING if files[unit.files[0]].name.endswith(_PACKED) else 1) for unit in self.units]
        loads = [(0, task) for task in range(self.tasks)]
        shares: list[list[int]] = [[] for _ in loads]
        for unit in sorted(range(len(work)), key=lambda unit: -work[unit]):
            load, task = loads[0]
            heapq.heapreplace(loads, (load + work[unit] + 1, task))
            shares[task].append(unit)
        return list(map(sorted, shares))

    def part_name(self, unit: int) -> str:
        """It does not depend on other files, so that mending one shard leaves the others' parts good."""
        keys = {**self.job.all_keys, "input": self._file_keys(unit)}
        return f"part-{digest([keys, self.units[unit].stored()])}.zip"

    def inputs_name(self, unit: int) -> str | None:
        """For the digests of the files that start in this unit, if any do."""
        rows = self.units[unit].rows
        return None if rows and rows.start else f"inputs-{digest(self._file_keys(unit))}.json"

    def report_name(self, task: int) -> str:
        """For what a task writes last."""
        return f"task-{task}-{self.key}.json"

    @cached_property
    def key(self) -> str:
        """The digest that all tasks of one run share."""
        return digest([self.job.all_keys, self.tasks])

    def missing_tasks(self, stored: Collection[str]) -> list[int]:
        def names(task: int) -> list[str | None]:
            units = self.shares[task]
            return [self.report_name(task), *map(self.part_name, units), *map(self.inputs_name, units)]

        return [task for task in range(self.tasks) if any(name and name not in stored for name in names(task))]

    def _file_keys(self, unit: int) -> list[Any]:
        return [self.job.file_keys[file] for file in self.units[unit].files]


def make_plan(job: Job, tasks: int, store: Store, *, keep: bool = True) -> Plan:
    """Cutting files means opening them, so the first process to do it stores the result for the others."""
    name = f"plan-{digest([job.keys, tasks])}.json"
    if stored := read_json(store, name):
        return Plan(job, tasks, list(map(Unit.from_stored, stored)))
    units = job.corpus.units_for(tasks)
    if keep:
        write_json(store, name, [unit.stored() for unit in units])
    return Plan(job, tasks, units)


def origin_of(job: Job) -> dict[str, Any]:
    """What another process needs to work out the job's keys again."""
    return {"request": job.request.stored(), "directory": str(Path.cwd())}


def announce(plan: Plan, store: Store) -> None:
    """Tell `merge` what the run is, as its summary will afterwards. The latest task to start decides."""
    content = {"tasks": plan.tasks, "keys": plan.job.all_keys | origin_of(plan.job)}
    if read_json(store, JOB_FILE) != content:
        write_json(store, f"job-{plan.key}.json", content)  # it stays, to tell how tasks differ if another follows
        write_json(store, JOB_FILE, content)


def earlier_jobs(task: int, store: Store, stored: Collection[str]) -> list[dict[str, Any]]:
    """Return what was announced for each run as part of which this task has finished."""
    prefix = f"task-{task}-"
    jobs = (read_json(store, f"job-{name.removeprefix(prefix)}") for name in sorted(stored) if name.startswith(prefix))
    return [job for job in jobs if job]


def planned_tasks(job: Job, store: Store) -> int | None:
    """The number of tasks with which this run was started, if it was."""
    stored = read_json(store, JOB_FILE)
    return stored["tasks"] if stored and job.keys.items() <= stored["keys"].items() else None
