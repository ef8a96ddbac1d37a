"""A part is all that one unit of the corpus gave: a folder of Arrow streams, and `part.json`, written last."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import polars as pl
import pyarrow as pa

from synthsieve.checks.base import Check, State
from synthsieve.run.observe import Outcome
from synthsieve.run.tally import Tally

_STATES_HELD = 16


class Streams:
    """Tables in a folder, each written piece by piece."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._writers: dict[str, pa.ipc.RecordBatchStreamWriter] = {}
        self._open = ExitStack()

    def append(self, name: str, frame: pl.DataFrame) -> None:
        table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
        if name not in self._writers:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            file = self._open.enter_context((self.folder / f"{name}.arrows").open("wb"))
            self._writers[name] = self._open.enter_context(pa.ipc.new_stream(file, table.schema))
        for piece in table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]:
            self._writers[name].write_batch(piece)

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
        held = self._held[check]
        if len(held) > 1:
            held[:] = [self._checks[check].merge(held)]
        return held[0] if held else {}


class Part(Streams):
    def __init__(self, folder: Path, checks: Sequence[Check]) -> None:
        super().__init__(folder)
        self._checks, self._tally, self._states = checks, Tally(), States(checks)

    def add(self, outcome: Outcome) -> None:
        self._tally.add(outcome.tally)
        for name, table in outcome.tables.items():
            self.append(name, table)
        for check, state in outcome.states.items():
            self._states.add(check, state)

    def finish(self) -> None:
        states = {check.name: self._states[check.name] for check in self._checks}
        for check, state in states.items():
            for name, table in state.items():
                self.append(f"state.{check}.{name}", table)
        self._states = States(self._checks)
        self.close()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        content = {"tally": asdict(self._tally), "states": {check: list(state) for check, state in states.items()}}
        (self.folder / "part.json").write_text(json.dumps(content))


def read_part(part: Streams) -> tuple[Tally, dict[str, State]]:
    content = json.loads((part.folder / "part.json").read_bytes())
    states: dict[str, State] = {
        check: {name: pl.concat(part.read(f"state.{check}.{name}")) for name in names}
        for check, names in content["states"].items()
    }
    return Tally(**content["tally"]), states
