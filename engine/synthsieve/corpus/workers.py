"""Threads that read batches and work on them.

A unit is cut by one thread at a time, but its batches are parsed and worked on by all, so that one large file keeps
every core busy. A thread that finds no reader free opens the next unit.

A batch is *held* from when a thread sets out to read it until the caller has its result. Reading waits while too many
are held, so memory does not grow with the corpus when the caller, or one batch, is slow.
"""

import heapq
import queue
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextvars import copy_context
from enum import Enum
from typing import Generic, NamedTuple, TypeVar

from synthsieve.corpus import Corpus, Unit
from synthsieve.corpus.batch import Batch

Result = TypeVar("Result")

BATCH_BYTES = 2 << 20
# Two units' worth of plain text, so that each thread can read a unit of its own while results wait for their turn.
HELD_PER_THREAD = 32
_SECONDS_TO_STOP = 2  # a thread that is compiling or loading a model must not hold up a job that was told to end


class _Mark(Enum):
    END_OF_UNIT = "end of unit"


class _Reader(NamedTuple):
    """An open unit. `turn` is the number of its next batch. Readers sort by unit, so the earliest is served first."""

    unit: int
    turn: int
    batches: Iterator[Callable[[], Batch]]


def map_units(
    corpus: Corpus,
    work: Callable[[Batch], Result],
    threads: int,
    batch_bytes: int = BATCH_BYTES,
    units: Sequence[Unit] | None = None,
    claim: Callable[[int], bool] = lambda unit: True,
) -> Iterator[tuple[int, Result | None]]:
    """Yield (unit number, `work(batch)`) in order within each unit, and (unit number, None) at each unit's end.

    The results of different units are interleaved. `units` are read in place of the corpus's own. `claim` is asked
    as each unit is about to be opened; one that it refuses has only its end.
    """
    with _Crew(corpus, corpus.units if units is None else units, work, threads, batch_bytes, claim) as crew:
        for unit, result in crew.results():
            crew.release(unit, result)
            yield unit, None if result is _Mark.END_OF_UNIT else result


def map_batches(
    corpus: Corpus, work: Callable[[Batch], Result], threads: int, batch_bytes: int = BATCH_BYTES
) -> Iterator[Result]:
    """Yield `work(batch)` for every batch, in the corpus's order."""
    waiting: dict[int, list[Result | _Mark]] = defaultdict(list)
    current = 0
    with _Crew(corpus, corpus.units, work, threads, batch_bytes) as crew:
        for unit, arrived in crew.results():
            waiting[unit].append(arrived)
            while current in waiting:
                for result in waiting.pop(current):
                    crew.release(current, result)
                    if result is _Mark.END_OF_UNIT:
                        current += 1
                    else:
                        yield result


class _Crew(Generic[Result]):
    """The threads, which run for as long as this context lasts."""

    def __init__(
        self,
        corpus: Corpus,
        units: Sequence[Unit],
        work: Callable[[Batch], Result],
        threads: int,
        batch_bytes: int,
        claim: Callable[[int], bool] = lambda unit: True,
    ) -> None:
        self._claim = claim
        self._corpus, self._units, self._work, self._batch_bytes = corpus, units, work, batch_bytes
        self._threads = [
            threading.Thread(target=copy_context().run, args=(self._serve,), daemon=True) for _ in range(threads)
        ]
        # The unit, turn and result of each batch that is done, or what a thread raised.
        self._done: queue.SimpleQueue[tuple[int, int, Result | _Mark] | BaseException] = queue.SimpleQueue()

        self._changed = threading.Condition()  # guards all that follows
        self._free_readers: list[_Reader] = []  # a heap
        self._next_unit = 0
        self._unfinished: set[int] = set()  # units that were opened, and whose end the caller has not had
        self._held: Counter[int] = Counter()  # batches, by unit
        self._held_in_all = 0
        self._stopped = False

    def __enter__(self) -> "_Crew[Result]":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_error: object) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def results(self) -> Iterator[tuple[int, Result | _Mark]]:
        """Yield each result with its unit, in order within the unit. Raise what any thread raised."""
        early: dict[tuple[int, int], Result | _Mark] = {}
        next_turn: Counter[int] = Counter()
        units_left = len(self._units)
        while units_left:
            done = self._done.get()
            if isinstance(done, BaseException):
                raise done
            unit, turn, result = done
            early[unit, turn] = result
            while (unit, next_turn[unit]) in early:
                result = early.pop((unit, next_turn[unit]))
                next_turn[unit] += 1
                if result is _Mark.END_OF_UNIT:
                    units_left -= 1
                yield unit, result

    def release(self, unit: int, result: Result | _Mark) -> None:
        """Note that the caller has this result, which makes room for another batch."""
        with self._changed:
            self._held[unit] -= 1
            self._held_in_all -= 1
            if result is _Mark.END_OF_UNIT:
                self._unfinished.remove(unit)
            self._changed.notify_all()

    def _serve(self) -> None:
        try:
            while reader := self._wait_for_reader():
                self._done.put((reader.unit, reader.turn, self._work_on_next(reader)))
        except BaseException as error:
            self._done.put(error)

    def _work_on_next(self, reader: _Reader) -> Result | _Mark:
        """Return the result of the reader's next batch. Another thread may read on while this one works."""
        started = time.perf_counter()
        make = next(reader.batches, None)
        if make is None:
            return _Mark.END_OF_UNIT
        with self._changed:
            heapq.heappush(self._free_readers, reader._replace(turn=reader.turn + 1))
            self._changed.notify_all()
        batch = make()
        batch.seconds = time.perf_counter() - started
        return self._work(batch)

    def _wait_for_reader(self) -> _Reader | None:
        """Return a reader for this thread alone, or None once the crew has stopped."""
        with self._changed:
            while not self._stopped:
                unit = self._free_readers[0].unit if self._free_readers else self._next_unit
                if unit < len(self._units) and self._has_room_for(unit):
                    self._held[unit] += 1
                    self._held_in_all += 1
                    return heapq.heappop(self._free_readers) if self._free_readers else self._open_next_unit()
                self._changed.wait()
            return None

    def _has_room_for(self, unit: int) -> bool:
        threads = len(self._threads)
        if self._held_in_all < HELD_PER_THREAD * threads:
            return True
        # Later units may have taken all the room, and in `map_batches` they cannot give it up before this one ends.
        return unit == min(self._unfinished) and self._held[unit] < threads

    def _open_next_unit(self) -> _Reader:
        unit = self._next_unit
        self._next_unit += 1
        self._unfinished.add(unit)
        batches = self._corpus.cut(self._units[unit], self._batch_bytes) if self._claim(unit) else iter(())
        return _Reader(unit, turn=0, batches=batches)
