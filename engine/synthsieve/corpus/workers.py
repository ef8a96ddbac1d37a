"""Threads that read batches and work on them.

A unit is read by one thread at a time, but its batches are worked on by all, so that one large file keeps every
core busy. A thread that finds no reader free opens the next unit.
"""

import heapq
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from synthsieve.corpus import Corpus, Unit
from synthsieve.corpus.batch import Batch

Result = TypeVar("Result")

BATCH_BYTES = 2 << 20
_SECONDS_TO_STOP = 2  # a thread that is compiling or loading a model must not hold up a job that was told to end


def map_units(
    corpus: Corpus,
    work: Callable[[Batch], Result],
    threads: int,
    batch_bytes: int = BATCH_BYTES,
    ahead: int | None = None,
    units: Sequence[Unit] | None = None,
) -> Iterator[tuple[int, Result | None]]:
    """Give (unit number, `work(batch)`), in order within each unit, then (unit number, None).

    With `ahead`, no unit is opened more than so many after the first that is unfinished. `units` are to be read
    in place of the corpus's own.
    """
    units = corpus.units if units is None else units
    crew = _Crew(corpus, units, work, batch_bytes, ahead or len(units))
    members = [threading.Thread(target=crew.serve, daemon=True) for _ in range(threads)]
    for member in members:
        member.start()
    early: dict[tuple[int, int], Result | None] = {}
    turns: dict[int, int] = defaultdict(int)
    try:
        unfinished = len(units)
        while unfinished:
            unit, turn, outcome = crew.outcomes.get()
            if isinstance(outcome, BaseException):
                raise outcome
            early[unit, turn] = outcome
            while (unit, turns[unit]) in early:
                result = early.pop((unit, turns[unit]))
                turns[unit] += 1
                unfinished -= result is None
                yield unit, result
    finally:
        crew.stop()
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for member in members:
            member.join(max(deadline - time.monotonic(), 0))


def map_batches(
    corpus: Corpus, work: Callable[[Batch], Result], threads: int, batch_bytes: int = BATCH_BYTES
) -> Iterator[Result]:
    """Give `work(batch)` in the corpus's order."""
    waiting: dict[int, list[tuple[Result] | None]] = defaultdict(list)
    current = 0
    for unit, boxed in map_units(corpus, lambda batch: (work(batch),), threads, batch_bytes, ahead=threads):
        waiting[unit].append(boxed)
        while current in waiting:
            for item in waiting.pop(current):
                if item is None:
                    current += 1
                else:
                    yield item[0]


class _Crew(Generic[Result]):
    def __init__(
        self, corpus: Corpus, units: Sequence[Unit], work: Callable[[Batch], Result], batch_bytes: int, ahead: int
    ) -> None:
        self.outcomes: queue.SimpleQueue[tuple[int, int, Any]] = queue.SimpleQueue()
        self._corpus, self._work, self._batch_bytes, self._ahead = corpus, work, batch_bytes, ahead
        self._changed = threading.Condition()
        self._free: list[tuple[int, int, Iterator[Batch]]] = []  # unit, next turn, reader
        self._open: set[int] = set()
        self._opened, self._units, self._stopped = 0, units, False

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def serve(self) -> None:
        try:
            while task := self._take_reader():
                unit, turn, reader = task
                batch = next(reader, None)
                with self._changed:
                    if batch is None:
                        self._open.remove(unit)
                    else:
                        heapq.heappush(self._free, (unit, turn + 1, reader))
                    self._changed.notify_all()
                self.outcomes.put((unit, turn, None if batch is None else self._work(batch)))
                del batch
        except BaseException as error:
            self.outcomes.put((0, 0, error))

    def _take_reader(self) -> tuple[int, int, Iterator[Batch]] | None:
        with self._changed:
            while not self._stopped:
                if self._free:
                    return heapq.heappop(self._free)
                if self._opened < min(len(self._units), min(self._open, default=self._opened) + self._ahead):
                    unit = self._opened
                    self._opened += 1
                    self._open.add(unit)
                    return unit, 0, self._corpus.read(self._units[unit], self._batch_bytes)
                self._changed.wait()
            return None
