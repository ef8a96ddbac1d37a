"""Which processors a job may use."""

import os
import re
import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from synthsieve.errors import SieveError, UsageError


def allowed_threads() -> int:
    """The cores that this process may run on, within its cgroup's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(1, min(cores, -(-int(quota) // int(period))))
    except (OSError, ValueError):
        return cores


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

    def gpus(self, worthwhile: bool = True) -> list[str]:
        """The torch devices for a stage's GPU form; none if it is to run on the CPU.

        `worthwhile` says whether that form is the faster one for this job, start-up included. Only `auto` asks.
        """
        if self.request == "cpu" or (self.request == "auto" and not (worthwhile and _has_driver() and _can_compile())):
            return []
        visible = visible_gpus()
        chosen = [gpu for gpu in visible if self.request in ("auto", "cuda", gpu)]
        if not chosen and self.request != "auto":
            seen = ", ".join(visible) or "no GPU"
            raise SieveError(f"--device {self.request}: torch sees {seen}; check the driver, or use --device auto")
        if not _can_compile():
            raise SieveError(
                f"--device {self.request} needs Triton and a C compiler; install them, or use --device cpu"
            )
        return chosen


def _has_driver() -> bool:
    """Saves importing torch on machines that plainly have no GPU."""
    return Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()


def _can_compile() -> bool:
    """Triton builds its launchers with the machine's C compiler."""
    return find_spec("triton") is not None and any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang")))


def visible_gpus() -> list[str]:
    import torch

    return [f"cuda:{number}" for number in range(torch.cuda.device_count())]
