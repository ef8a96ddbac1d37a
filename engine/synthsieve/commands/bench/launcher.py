"""A program that runs the command line it is given, and prints its exit code and its cost as JSON.

A child starts with its parent's peak memory, so this small process stands between the two. It imports only the
standard library.
"""

import json
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path

_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024
_SAMPLING_SECONDS = 0.05


def _sample_private_memory(pid: int, samples: list[int]) -> None:
    """Append the process's bytes outside mapped files until it ends. Only Linux tells them."""
    while True:
        try:
            status = Path(f"/proc/{pid}/status").read_text()
        except OSError:
            return
        samples += [1024 * int(line.split()[1]) for line in status.splitlines() if line.startswith("RssAnon:")]
        time.sleep(_SAMPLING_SECONDS)


def _main(line: list[str]) -> None:
    private_bytes = [0]
    started = time.perf_counter()
    child = subprocess.Popen(line, stdout=subprocess.DEVNULL)
    threading.Thread(target=_sample_private_memory, args=(child.pid, private_bytes), daemon=True).start()
    code = child.wait()
    wall = time.perf_counter() - started
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {
        "wall": wall,
        "cpu": used.ru_utime + used.ru_stime,
        "peak_mb": used.ru_maxrss * _MAXRSS_BYTES / 1e6,
        "private_mb": max(private_bytes) / 1e6,
    }
    print(json.dumps({"code": code, "cost": cost}))


if __name__ == "__main__":
    _main(sys.argv[1:])
