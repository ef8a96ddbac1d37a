"""Comparing an index's files with their digests, once for all the tasks on a machine.

A large file that has passed gets a stamp in this user's private cache. The stamp names the digest and the file as the
system knows it, with its time of last change, which no write can leave as it was. Stamps lapse after an hour, so
that decay on the disk is noticed too.
"""

import fcntl
import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from synthsieve.support.stamps import local_stamp_of
from synthsieve_kernels.jit import __file__ as _jit_file
from synthsieve_kernels.jit import cache_folder

LEAST_STAMPED = 4 << 20  # bytes
SETTLED = 2.0  # seconds; a second change so soon after the first might get the same time
LIFETIME = 3600.0


def digest_of(path: Path) -> str:
    """Return the file's SHA-256 in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_digest(path: Path, digest: str) -> bool:
    """Return whether the file is there and has this digest."""
    if not path.is_file():
        return False
    if path.stat().st_size >= LEAST_STAMPED and (folder := _stamps()):
        with suppress(OSError):  # a cache that is full or cannot be locked
            return _check_with_stamp(path, digest, folder)
    return digest_of(path) == digest


def _stamps() -> Path | None:
    """Return the folder of the stamps, or None if this user has no cache."""
    folder = cache_folder(Path(_jit_file))
    return folder and folder.with_name("verified")


def _identity(path: Path) -> str:
    """Return what changes whenever the file is written or replaced."""
    with path.open("rb") as file:  # opening makes a network file system ask its server
        status = os.fstat(file.fileno())
    return local_stamp_of(status)


def _check_with_stamp(path: Path, digest: str, folder: Path) -> bool:
    """Return whether the file has the digest. It is read only if no current stamp says so."""
    folder.mkdir(exist_ok=True)
    with (folder / hashlib.sha256(bytes(path.resolve())).hexdigest()).open("a+", errors="replace") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)  # of tasks that start together one reads the file, and the others wait
        stamp.seek(0)
        started, claim = time.time(), f"{digest} {_identity(path)}"
        if stamp.read() == claim and 0 <= started - os.fstat(stamp.fileno()).st_mtime < LIFETIME:
            return True
        settled = started - path.stat().st_ctime >= SETTLED
        intact = digest_of(path) == digest
        stamp.truncate(0)
        stamp.write(claim if intact and settled else "")
        return intact
