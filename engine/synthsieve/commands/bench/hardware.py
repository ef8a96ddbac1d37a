"""The machine and the software that figures belong to."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from synthsieve.support.devices import allowed_threads
from synthsieve.support.version import __version__


def describe_hardware(gpus: list[str]) -> dict[str, Any]:
    """Return the processor, cores, memory and system, and the names of the given torch devices."""
    return {
        "cpu": _processor(),
        "cores": allowed_threads(),
        "memory_gb": round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30),
        "gpus": [*map(_gpu_name, gpus)],
        "system": f"{platform.system()} {platform.machine()}",
    }


def describe_software() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numba", "numpy", "polars", "pyarrow")}
    return {"synthsieve": __version__, "python": platform.python_version(), **libraries}


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*: (.+)", info.read_text(), re.MULTILINE) if info.exists() else None
    return named[1].strip() if named else platform.processor() or platform.machine()


def _gpu_name(device: str) -> str:
    import torch

    return str(torch.cuda.get_device_name(device))
