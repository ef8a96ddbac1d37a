"""Private temporary folders, which the next job removes if their own job was killed.

Each has a lock file. Its job locks it, then writes the machine's names into it, and the system frees the lock however
the job ends. A free lock proves that the job is gone only on that machine, since some shared file systems cannot lock
and others lock for each machine alone. Without that proof, a folder stays until it has been idle for a week.
"""

import atexit
import fcntl
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_IN_TMPDIR, _IN_OUTPUT = "synthsieve-scratch-", ".draft-scratch-"
_LOCK = "lock"
_WEEK = 7 * 24 * 3600

_makers: dict[Path, int] = {}  # the process that made each open folder; a forked child inherits this


@contextmanager
def scratch_folder(inside: Path | None = None) -> Iterator[Path]:
    """Give an empty folder that only its owner can enter, in TMPDIR or hidden `inside` an output folder.

    It is removed on exit, but not by a forked child. What killed jobs left in the same place is removed first.
    """
    remove_abandoned(inside)
    place, prefix = _place_and_prefix(inside)
    holder = Path(tempfile.mkdtemp(prefix=prefix, dir=place)).absolute()
    files = place / holder.name / "files"
    _makers[holder] = os.getpid()
    try:
        with (holder / _LOCK).open("wb", buffering=0) as lock:
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX)
                lock.write(b"\n".join(_machine_names()))
            files.mkdir(mode=0o700)
            yield files
    finally:
        _remove_if_own(holder)


@atexit.register
def remove_own_scratch() -> None:
    """Remove every scratch folder that this process has open, as it is about to end."""
    for holder in list(_makers):
        _remove_if_own(holder)


def remove_abandoned(inside: Path | None = None, *, idle_seconds: float = _WEEK) -> None:
    """Remove this user's scratch folders whose jobs are gone, from TMPDIR or from `inside` an output folder."""
    with suppress(OSError):
        place, prefix = _place_and_prefix(inside)
        for holder in list(place.glob(f"{prefix}*")):
            with suppress(OSError):
                is_ours = not holder.is_symlink() and holder.stat().st_uid == os.geteuid()
                if is_ours and _is_abandoned(holder, idle_seconds):
                    discard(holder, inside)


def discard(folder: Path, inside: Path | None) -> None:
    """Remove a folder from TMPDIR or an output folder. It is renamed first, so that nobody goes on with half of it."""
    place, prefix = _place_and_prefix(inside)
    shutil.rmtree(folder.rename(place / f"{prefix}{secrets.token_hex(8)}"), ignore_errors=True)


def _place_and_prefix(inside: Path | None) -> tuple[Path, str]:
    return (Path(tempfile.gettempdir()), _IN_TMPDIR) if inside is None else (inside, _IN_OUTPUT)


def _remove_if_own(holder: Path) -> None:
    if _makers.pop(holder, None) == os.getpid():
        shutil.rmtree(holder, ignore_errors=True)


def _is_abandoned(holder: Path, idle_seconds: float) -> bool:
    entries = os.listdir(holder)  # noqa: PTH208 (only the names are needed)
    if entries and _LOCK not in entries:
        return True  # the lock is made first, so this is what an interrupted removal left
    try:
        with (holder / _LOCK).open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if set(lock.read().splitlines()).intersection(_machine_names()):
                return True
    except BlockingIOError:
        return False
    except OSError:
        pass  # there is no lock to go by
    last_change = max(entry.lstat().st_mtime for entry in (holder, *holder.rglob("*")))
    return time.time() - last_change > idle_seconds


def _machine_names() -> list[bytes]:
    """Give the host's name, which outlasts a restart, and its kernel's, which its containers share."""
    names = [os.fsencode(os.uname().nodename)]
    with suppress(OSError):
        names.append(Path("/proc/sys/kernel/random/boot_id").read_bytes().strip())
    return names
