"""A part is all that one unit of the corpus gave: a ZIP file of Arrow streams and `part.json`.

ZIP's own checksums leave out the members' names and the directory, so the archive's comment, which ends the file, is a
digest of every byte before it. Nothing parses a part until that has been compared.
"""

import hashlib
import io
import json
import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, NamedTuple

import polars as pl
import pyarrow as pa

from synthsieve.checks.base import Check, State
from synthsieve.corpus.tally import Tally
from synthsieve.run.observe import Outcome
from synthsieve.run.store import Store
from synthsieve.support.progress import log

_STATES_HELD = 16  # of one check, before they are merged into one
_BYTES_HELD = 4 << 20  # of one table of an open part, before it moves from memory to a file
_CONTENT = "part.json"
_SEAL_BYTES = 64  # a SHA-256 in hexadecimal
_BLOCK_BYTES = 1 << 20


class Streams:
    """Tables in a folder, each an Arrow stream. Append to them, close them, and then read them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._writers: dict[str, pa.ipc.RecordBatchStreamWriter] = {}
        self._open = ExitStack()

    def append(self, name: str, frame: pl.DataFrame) -> None:
        schema, frames = _as_arrow(frame)
        if name not in self._writers:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = self._open.enter_context((self.folder / f"{name}.arrows").open("wb"))
            self._writers[name] = self._open.enter_context(pa.ipc.new_stream(file, schema))
        for rows in frames:
            self._writers[name].write_batch(rows)

    def close(self) -> None:
        self._open.close()

    def size(self, name: str) -> int:
        path = self.folder / f"{name}.arrows"
        return path.stat().st_size if path.exists() else 0

    def read(self, name: str) -> Iterator[pl.DataFrame]:
        if self.size(name):
            with (self.folder / f"{name}.arrows").open("rb") as file:
                yield from map(pl.DataFrame, pa.ipc.open_stream(file))


class States:
    """Each check's state, merged a few at a time."""

    def __init__(self, checks: Sequence[Check]) -> None:
        self._checks = {check.name: check for check in checks}
        self._held: dict[str, list[State]] = defaultdict(list)

    def add(self, check: str, state: State) -> None:
        if state:
            self._held[check].append(state)
        if len(self._held[check]) > _STATES_HELD:
            self._held[check] = [self[check]]

    def __getitem__(self, check: str) -> State:
        """Return the merger of all the states that were added for a check."""
        held = self._held[check]
        if len(held) > 1:
            held[:] = [self._checks[check].merge(held)]
        return held[0] if held else {}


class _OpenTable(NamedTuple):
    file: IO[bytes]
    writer: pa.ipc.RecordBatchStreamWriter


class Part:
    """A part being made. Its tables wait in files without names, which a killed process does not leave behind."""

    def __init__(self, checks: Sequence[Check]) -> None:
        self.tally = Tally()
        self._checks, self._states = checks, States(checks)
        self._tables: dict[str, _OpenTable] = {}

    def add(self, outcome: Outcome) -> None:
        self.tally.add(outcome.tally)
        for name, table in outcome.tables.items():
            self._append(name, table)
        for check, state in outcome.states.items():
            self._states.add(check, state)

    def write(self, target: IO[bytes]) -> None:
        """Write the part to an empty file that can also be read."""
        states = {check.name: self._states[check.name] for check in self._checks}
        for check, state in states.items():
            for name, table in state.items():
                self._append(f"state.{check}.{name}", table)
        content = {
            "tally": asdict(self.tally),
            "states": {check: list(state) for check, state in states.items()},
            "stages": {
                f"{check.name}.{stage}": device for check in self._checks for stage, device in check.stages.items()
            },
        }
        with zipfile.ZipFile(target, "w") as archive:
            archive.comment = b"0" * _SEAL_BYTES  # room for the seal
            archive.writestr(_CONTENT, json.dumps(content))
            for name, (file, writer) in self._tables.items():
                writer.close()
                file.seek(0)
                with file, archive.open(name, "w", force_zip64=True) as member:
                    shutil.copyfileobj(file, member, _BLOCK_BYTES)
        target.write(_digest_up_to_seal(target))

    def _append(self, name: str, frame: pl.DataFrame) -> None:
        schema, frames = _as_arrow(frame)
        if name not in self._tables:
            file = tempfile.SpooledTemporaryFile(_BYTES_HELD)  # noqa: SIM115 (`write` closes it)
            self._tables[name] = _OpenTable(file, pa.ipc.new_stream(file, schema))
        for rows in frames:
            self._tables[name].writer.write_batch(rows)


class DamagedPart(Exception):
    """The stored part of this name does not agree with its seal."""

    def __init__(self, name: str) -> None:
        self.name = name


class StoredPart:
    """A part to read. Each method raises DamagedPart if it does not agree with its seal."""

    def __init__(self, path: Path) -> None:
        self._path, self._is_verified = path, False

    def size(self, name: str) -> int:
        """Return the bytes of a table, or 0 if the part has none of that name."""
        with self._archive() as archive:
            return archive.getinfo(name).file_size if name in archive.namelist() else 0

    def read(self, name: str) -> Iterator[pl.DataFrame]:
        """Yield a table's rows in the frames in which they were added, if the part has it."""
        with self._archive() as archive:
            if name in archive.namelist():
                with archive.open(name) as member:
                    yield from map(pl.DataFrame, pa.ipc.open_stream(member))

    def content(self) -> Any:
        """Return `part.json`: the `tally`, the names of the tables in each check's `states`, and the `stages`."""
        with self._archive() as archive:
            return json.loads(archive.read(_CONTENT))

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        with self._path.open("rb") as file:
            if not (self._is_verified or _is_whole(file)):
                log.warning("The stored %s is damaged, so its task has to run again", self._path.name)
                raise DamagedPart(self._path.name)
            self._is_verified = True
            with zipfile.ZipFile(file) as archive:
                yield archive


def read_part(part: StoredPart) -> tuple[Tally, dict[str, State]]:
    """Return a part's tally, and the state of each check."""
    content = part.content()
    states: dict[str, State] = {
        check: {name: pl.concat(part.read(f"state.{check}.{name}")) for name in names}
        for check, names in content["states"].items()
    }
    return Tally(**content["tally"]), states


def stages_of(parts: Sequence[StoredPart]) -> dict[str, str]:
    """Return the devices on which each stage ran. There may be several, as a run may be resumed on other hardware."""
    devices: dict[str, set[str]] = defaultdict(set)
    for part in parts:
        for stage, listed in part.content()["stages"].items():
            devices[stage].update(listed.split(", "))
    return {stage: ", ".join(sorted(names)) for stage, names in devices.items()}


def is_reusable(store: Store, name: str) -> bool:
    """Return False if the part is damaged, or if an input could not be read to its end: that cause may have passed."""
    try:
        with store.open(name) as file:
            if not _is_whole(file):
                return False
            with zipfile.ZipFile(file) as archive:
                return not json.loads(archive.read(_CONTENT))["tally"]["broken"]
    except OSError:
        return False


def _is_whole(part: IO[bytes]) -> bool:
    return _digest_up_to_seal(part) == part.read()


def _digest_up_to_seal(part: IO[bytes]) -> bytes:
    """Return what the seal should be, and leave the file at the place where it stands."""
    digest, size = hashlib.sha256(), part.seek(0, io.SEEK_END) - _SEAL_BYTES
    part.seek(0)
    for start in range(0, size, _BLOCK_BYTES):
        digest.update(part.read(min(_BLOCK_BYTES, size - start)))
    return digest.hexdigest().encode()


def _as_arrow(frame: pl.DataFrame) -> tuple[pa.Schema, list[pa.RecordBatch]]:
    """Return a frame's schema and its rows for Arrow. An empty frame gives one item too, so that it is read back."""
    table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
    return table.schema, table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]
