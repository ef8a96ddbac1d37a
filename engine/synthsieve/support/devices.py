"""Which processors a job may use."""

import os
import re
import shutil
import sysconfig
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

from synthsieve.errors import SieveError, UsageError
from synthsieve.support.feeder import feeder_for
from synthsieve.support.progress import log

_SCHEDULER_CORES = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "LSB_DJOB_NUMPROC", "NCPUS", "PBS_NUM_PPN")
_POOL_SIZES = ("POLARS_MAX_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")


def allowed_threads() -> int:
    """Return the cores that this process may run on, within its cgroup's quota and what a scheduler has granted."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    granted = [int(value) for name in _SCHEDULER_CORES if (value := os.environ.get(name, "")).isdecimal()]
    return max(1, min([cores, *granted[:1], *cgroup_quotas(Path("/"))]))


def cgroup_quotas(root: Path) -> Iterator[int]:
    """Yield the quota in cores of this process's group and of those above it, in both versions of the interface."""
    try:
        groups = [line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines()]
    except OSError:
        return
    for _, controllers, name in groups:
        if not controllers or "cpu" in controllers.split(","):
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            for group in (Path(name.lstrip("/")), *Path(name.lstrip("/")).parents):
                folder = root / "sys/fs/cgroup" / controllers / group
                with suppress(OSError, ValueError):
                    quota, period = map(int, " ".join((folder / file).read_text() for file in files).split())
                    if quota > 0:
                        yield -(-quota // period)


def pool_sizes(threads: int) -> dict[str, str]:
    """Return the variables that hold Polars, Arrow, Numba, FAISS, torch and the tokenizers to a budget.

    Imports read them.
    """
    sizes = {name: os.environ.get(name, "") for name in _POOL_SIZES}
    return {name: size if size.isdecimal() and int(size) < threads else str(threads) for name, size in sizes.items()}


@dataclass(frozen=True)
class Devices:
    """request: `auto`, `cpu`, `cuda` or `cuda:N`. input_bytes: the job's size, for `auto` to weigh."""

    request: str = "cpu"
    threads: int = 1
    input_bytes: int = 0

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.request):
            raise UsageError(f"unknown device {self.request!r}; use auto, cpu, cuda or cuda:N")
        if not isinstance(self.threads, int) or self.threads < 1:
            raise UsageError("threads must be a whole number, 1 or more")

    @classmethod
    def asked(cls, request: str, threads: int | None, input_bytes: int = 0) -> "Devices":
        """Return the devices that a job's arguments ask for.

        A GPU that is not there is an error now, before any work.
        """
        devices = cls(request, allowed_threads() if threads is None else threads, input_bytes)
        devices.gpus(worthwhile=False)
        return devices

    @property
    def insists(self) -> bool:
        """Return whether GPUs were asked for by name, so that the CPU may not stand in."""
        return self.request.startswith("cuda")

    def gpus(self, worthwhile: bool = True) -> list[str]:
        """Return the torch devices for a stage's GPU form; none if it is to run on the CPU.

        `worthwhile` says whether that form is the faster one for this job, start-up included. Only `auto` asks.
        """
        if self.request == "cpu" or (self.request == "auto" and not (worthwhile and _has_driver())):
            return []
        try:
            return self._working_gpus()
        except _Unusable as cause:
            if self.request != "auto":
                raise SieveError(f"--device {self.request}: {cause}, or use --device cpu") from None
            _warn_once(f"Running on the CPU: {cause}")
            return []

    def _working_gpus(self) -> list[str]:
        """Return the GPUs asked for. `auto` passes over one that fails, as long as another works."""
        lacking = _lacking_for_triton()
        if lacking and self.request == "auto":  # saves importing torch
            raise _Unusable(lacking)
        visible = visible_gpus()
        chosen = [gpu for gpu in visible if self.request in ("auto", "cuda", gpu)]
        if not chosen:
            raise _Unusable(f"torch sees {', '.join(visible) or 'no GPU'}; check the driver and the build of torch")
        if lacking:
            raise _Unusable(lacking)
        faults = {gpu: fault for gpu in chosen if (fault := _fault_of(gpu))}
        working = [gpu for gpu in chosen if gpu not in faults]
        for gpu, fault in faults.items():
            cause = f"{gpu} cannot be used ({fault}); check that the driver and the build of torch suit the card"
            if self.request != "auto" or not working:
                raise _Unusable(cause)
            _warn_once(f"Running on the other GPUs: {cause}")
        return working


class _Unusable(Exception):
    """Why no GPU can be used, and what to do about it."""


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def _has_driver() -> bool:
    """Return whether there may be a GPU. This saves importing torch on machines that plainly have none."""
    return Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()


def _lacking_for_triton() -> str | None:
    """Return what is missing for Triton to build its launchers, which are extensions of Python in C."""
    if find_spec("triton") is None:
        return "the GPU needs Triton; install it"
    if os.environ.get("TRITON_INTERPRET") == "1":  # nothing is built then
        return None
    compilers = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
    if not any(map(shutil.which, compilers)):
        return "the GPU needs a C compiler for Triton; install gcc or set CC"
    folders = (sysconfig.get_path("include", "posix_prefix"), *os.environ.get("CPATH", "").split(os.pathsep))
    if not any(Path(folder, "Python.h").exists() for folder in folders if folder):
        return "the GPU needs Python.h for Triton; install Python's headers (python3-dev)"
    return None


@cache
def _fault_of(gpu: str) -> str | None:
    """Return why a trial run fails on this GPU. Torch lists cards that its build or the driver cannot run."""
    with warnings.catch_warnings(action="ignore"):  # torch says the same at length
        try:
            from synthsieve_kernels.gpu.trial import run_trial

            feeder_for(gpu).call(partial(run_trial, gpu))
        except Exception as error:  # torch, Triton and the compiler have errors of their own
            return first_line(error)
    return None


def first_line(error: BaseException) -> str:
    """Return the start of a library's message, which may run to pages."""
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


def visible_gpus() -> list[str]:
    import torch

    with warnings.catch_warnings(action="ignore"):  # of a driver that fails; the caller says so in one line
        return [f"cuda:{number}" for number in range(torch.cuda.device_count())]
