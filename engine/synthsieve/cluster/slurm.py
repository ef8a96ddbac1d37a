"""A scan as Slurm job arrays, and a merge job that waits for them."""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from synthsieve.cluster.command import log_format, plan_tasks, scan_arguments
from synthsieve.corpus import Source
from synthsieve.errors import SieveError, UsageError
from synthsieve.run.finish import number_ranges
from synthsieve.run.request import ScanRequest

_DEFAULT_ARRAY_SIZE = 1001
_TASK = "\0"  # stands for the task in a command line; no argument can hold it


class SlurmJob(NamedTuple):
    """command: `sbatch` and its options; `script` goes to its standard input. id: None in a dry run."""

    command: list[str]
    script: str
    id: str | None = None


def submit_slurm(
    corpus: Source,
    output: str | Path,
    *,
    tasks: int | None = None,
    partition: str | None = None,
    time: str | None = None,
    account: str | None = None,
    gpus: str | int | None = None,
    threads: int | None = None,
    memory: str | None = None,
    sbatch: Sequence[str] = (),
    merge_partition: str | None = None,
    merge_sbatch: Sequence[str] = (),
    device: str = "auto",
    dry_run: bool = False,
    **options: Any,
) -> list[SlurmJob]:
    """Submit the tasks that have not finished, then the merge job, which comes last. `options` are `scan`'s.

    The merge job asks for what a task does, since a GPU partition may refuse or hold a job with no GPU. In a
    `merge_partition` it asks for none. `merge_sbatch` has options for it alone, which override those of `sbatch`.
    """
    request = ScanRequest(corpus, **options)
    worker = scan_arguments(request, output, device, _TASK)
    if not dry_run and not shutil.which("sbatch"):
        raise SieveError("sbatch is not on the PATH; submit from a Slurm login node, or use --dry-run")
    _refuse_logs_among_input(request, sbatch)
    count, missing = plan_tasks(request, output, tasks, keep=not dry_run)
    named = {"partition": partition, "time": time, "account": account, "cpus-per-task": threads, "mem": memory}
    common = ["sbatch", "--parsable", "--requeue", "--nodes=1", "--ntasks=1"]
    common += [f"--{name}={value}" for name, value in named.items() if value is not None]
    gres = [f"--gres=gpu:{gpus}"] if gpus else []
    jobs: list[SlurmJob] = []

    def submit(own: list[str], script: str, overrides: Sequence[str] = ()) -> None:
        job = SlurmJob([*common, *own, *sbatch, *overrides], script)
        jobs.append(job if dry_run else job._replace(id=_sbatch(job)))

    try:
        size = _array_size()
        for block, numbers in groupby(missing, lambda task: task // size):
            array = number_ranges(task % size for task in numbers)
            own = ["--job-name=synthsieve-scan", f"--array={array}", *gres]
            submit(own, _script(worker).replace(_TASK, f"'\"$((SLURM_ARRAY_TASK_ID + {block * size}))\"'/{count}"))
        # After a failed task, afterok would wait for ever; merge names what is missing.
        waits = ["--dependency=" + ":".join(["afterany", *(job.id or "ARRAY_JOB" for job in jobs)])] if jobs else []
        merge = _script(["merge", *(["--device=cpu"] if device == "cpu" else []), "--", str(output)])
        own = ["--job-name=synthsieve-merge", *waits]
        if merge_partition:
            submit(own, merge, overrides=[f"--partition={merge_partition}", *merge_sbatch])
        else:
            submit([*own, *gres], merge, overrides=merge_sbatch)
    except SieveError:
        if jobs:
            subprocess.run(["scancel", *(str(job.id) for job in jobs)], check=False)
        raise
    return jobs


def _refuse_logs_among_input(request: ScanRequest, sbatch: Sequence[str]) -> None:
    """Slurm writes each task's log to the current folder. As new input, they would keep the run from ever merging."""
    if not any(option.startswith(("--output", "-o")) for option in sbatch):
        for name in (request.stored() or {})["corpus"]:
            if Path.cwd().is_relative_to(Path(name).expanduser().resolve()):
                raise UsageError(
                    f"Slurm would write its logs into the input {name}; submit from another folder, "
                    "or pass --sbatch=--output=FOLDER/%A_%a.out"
                )


def _script(arguments: list[str]) -> str:
    """Return a job's shell script. Signals reach Python only under `exec`."""
    settings = "".join(f"export {name}={value}\n" for name, value in log_format().items())
    return f"#!/bin/sh\n{settings}exec {shlex.join([sys.executable, '-m', 'synthsieve', *arguments])}\n"


def _sbatch(job: SlurmJob) -> str:
    script = job.script.encode(errors="surrogateescape")
    done = subprocess.run(job.command, input=script, capture_output=True, check=False)
    number = re.search(rb"(?m)^(\d+)(;.*)?$", done.stdout)
    if done.returncode or not number:
        raise SieveError(f"sbatch refused the job: {' '.join(done.stderr.decode(errors='replace').split())}")
    return number[1].decode()


def _array_size() -> int:
    """Return how many indexes an array may have here."""
    if not shutil.which("scontrol"):
        return _DEFAULT_ARRAY_SIZE
    try:
        shown = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True, timeout=10, check=False)
    except subprocess.TimeoutExpired:
        return _DEFAULT_ARRAY_SIZE
    limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)([1-9]\d*)", shown.stdout)
    return min(map(int, limits), default=_DEFAULT_ARRAY_SIZE)
