"""A log of JSON lines in which each entry holds the hash of the one before.

A line is `{"sequence":N,"previous":"...",...,"hash":"..."}`, and its hash is the SHA-256 of its bytes before `,"hash"`.
Writers take turns under a POSIX record lock, which cluster file systems share between nodes and which dies with
its holder. A writer that is killed can leave only the start of the next line, with no newline. The next writer
removes that and says so in its own entry.
"""

import errno
import fcntl
import hashlib
import json
import os
import re
import stat
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from synthsieve.errors import SieveError, UsageError
from synthsieve.support.folders import is_url

FORMAT_VERSION = 1
MAX_LINE_BYTES = 1 << 20

# A record lock belongs to the process, and closing any descriptor of the file drops it. So threads take turns too.
THREAD_TURN = threading.RLock()

_WAIT_SECONDS = 600
_OPENING = re.compile(rb'\{"sequence":(\d{1,18}),"previous":"([0-9a-f]{64})",')
_CLOSING = re.compile(rb',"hash":"([0-9a-f]{64})"\}')
_CLOSING_BYTES = 75


class Link(NamedTuple):
    """An entry's place in the chain. `intact`: its bytes give the hash that it states."""

    sequence: int
    previous: str
    hash: str
    intact: bool = True


START = Link(0, "", "0" * 64)


def link_of(line: bytes) -> Link | None:
    """Return the number and hash of a line's entry, or None if the line is no entry."""
    line = line.rstrip(b"\r\n")
    opening, closing = _OPENING.match(line), _CLOSING.fullmatch(line[-_CLOSING_BYTES:])
    if not opening or not closing:
        return None
    stated = closing[1].decode()
    intact = hashlib.sha256(line[:-_CLOSING_BYTES]).hexdigest() == stated
    return Link(int(opening[1]), opening[2].decode(), stated, intact)


def is_torn(rest: bytes, last: Link) -> bool:
    """Return whether the bytes after the last newline are only the start of the entry that was due next."""
    rest, opening = rest.rstrip(b"\0"), _opening(last)  # a node that lost power may leave zeros
    if b"\n" in rest or not (rest.startswith(opening) or opening.startswith(rest)):
        return False
    try:
        json.loads(rest)
    except (ValueError, RecursionError):
        return True
    return False


def append(log: str | Path, content: Mapping[str, Any]) -> Link:
    """Add an entry, and return its link once it is on disk."""
    with _locked(log) as file:
        last, end, torn, newline = _end_of(file, log)
        facts = {"format_version": FORMAT_VERSION, "time": datetime.now(UTC).isoformat(timespec="milliseconds")}
        entry: dict[str, Any] = {**facts, **content}
        if torn:
            entry["unfinished_write"] = {"bytes": len(torn), "sha256": hashlib.sha256(torn).hexdigest()}
        body = _opening(last) + json.dumps(entry, separators=(",", ":"), allow_nan=False).encode()[1:-1]
        if len(body) + _CLOSING_BYTES >= MAX_LINE_BYTES:
            raise SieveError(f"{log}: the entry is over the limit of {MAX_LINE_BYTES >> 20} MiB")
        link = Link(last.sequence + 1, last.hash, hashlib.sha256(body).hexdigest())
        if torn:
            file.truncate(end)
        file.seek(end)
        file.write(newline + body + b',"hash":"%s"}\n' % link.hash.encode())
        file.flush()
        os.fsync(file.fileno())
    return link


def check_log(log: str | Path | None, output: str | Path | None = None) -> None:
    """Fail now, not after the work, if a shared log cannot take an entry."""
    if log is None:
        return
    if output and not is_url(output) and Path(log).resolve().is_relative_to(Path(output).resolve()):
        raise UsageError(f"--audit-log {log} is inside the output folder, which is written whole; name a file outside")
    with _locked(log) as file:
        _end_of(file, log)


def _opening(last: Link) -> bytes:
    return b'{"sequence":%d,"previous":"%s",' % (last.sequence + 1, last.hash.encode())


def _end_of(file: BinaryIO, log: str | Path) -> tuple[Link, int, bytes, bytes]:
    """Return the last entry, where it ends, what a killed writer left after it, and its newline if it lacks one."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - 2 * MAX_LINE_BYTES))
    lines, newline, rest = file.read().rpartition(b"\n")
    last = link_of(lines.rpartition(b"\n")[2]) if newline else START
    if last is not None and is_torn(rest, last):
        return last, size - len(rest), rest, b""
    if (whole := link_of(rest)) is not None:
        return whole, size, b"", b"\n"
    raise SieveError(f"{log} does not end in an audit entry; see `synthsieve audit verify`, or name a new log")


@contextmanager
def _locked(log: str | Path) -> Iterator[BinaryIO]:
    if is_url(log):
        raise UsageError(f"--audit-log {log}: a shared log needs locks; name a local or mounted file")
    try:
        Path(log).parent.mkdir(parents=True, exist_ok=True)
        with THREAD_TURN, os.fdopen(os.open(log, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise UsageError(f"--audit-log {log} is not a regular file; name one")
            _wait_for_lock(file, log)
            yield file
    except OSError as error:
        raise SieveError(f"{log}: cannot add to the audit log ({error.strerror or error}); name another") from None


def _wait_for_lock(file: BinaryIO, log: str | Path) -> None:
    deadline, pause = time.monotonic() + _WAIT_SECONDS, 0.001
    while True:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EAGAIN):
                raise SieveError(f"{log}: this file system has no POSIX locks; put the log on one that has") from None
        if time.monotonic() > deadline:
            raise SieveError(f"{log} has been locked for {_WAIT_SECONDS} s; end the stopped job that holds it")
        time.sleep(pause)
        pause = min(2 * pause, 0.05)
