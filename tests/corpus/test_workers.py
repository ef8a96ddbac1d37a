"""The threads that read batches: order, back-pressure and errors."""

import random
import threading
import time
from functools import partial

import pytest

from synthsieve.corpus import workers
from synthsieve.corpus.workers import map_batches, map_units


class Pair(tuple):
    """Takes attributes, as a batch does."""


class Numbers:
    """A corpus whose batches are (unit, turn), so that a test can tell which were read."""

    def __init__(self, sizes, failing=None):
        self.units, self.failing, self.read_so_far = list(enumerate(sizes)), failing, []
        self.batches = [(unit, turn) for unit, size in self.units for turn in range(size)]

    def cut(self, unit, _batch_bytes):
        number, size = unit
        for turn in range(size):
            if (number, turn) == self.failing:
                raise OSError("cannot be read")
            self.read_so_far.append((number, turn))
            yield partial(Pair, (number, turn))


def unevenly(batch):
    time.sleep(random.Random(str(batch)).choice([0, 0, 0, 0.001]))
    return batch


@pytest.mark.parametrize("seed", range(12))
def test_results_come_in_order_however_little_room_there_is(seed, monkeypatch):
    draw = random.Random(seed)
    monkeypatch.setattr(workers, "HELD_PER_THREAD", draw.choice([1, 2, 32]))
    corpus, threads = Numbers([draw.randrange(20) for _ in range(draw.randrange(9))]), draw.randint(1, 6)
    assert list(map_batches(corpus, unevenly, threads)) == corpus.batches
    results = list(map_units(corpus, unevenly, threads))
    for unit, size in corpus.units:
        assert [result for at, result in results if at == unit] == [*((unit, turn) for turn in range(size)), None]


def test_the_batches_of_one_unit_are_parsed_side_by_side():
    corpus, both = Numbers([2]), threading.Barrier(2, timeout=30)
    corpus.cut = lambda *_: iter([lambda: Pair([both.wait()])] * 2)
    assert sorted(map_batches(corpus, tuple, 2)) == [(0,), (1,)]


def test_none_is_a_result_like_any_other():
    assert list(map_batches(Numbers([2, 1]), lambda _: None, 2)) == [None] * 3


@pytest.mark.parametrize("mapper", [map_batches, map_units])
def test_reading_waits_for_a_slow_caller(mapper):
    corpus = Numbers([1000] * 3)
    results = mapper(corpus, lambda batch: batch, 3)
    next(results)
    time.sleep(0.1)
    assert len(corpus.read_so_far) <= 1 + 3 * (workers.HELD_PER_THREAD + 1)
    assert sum(1 for _ in results) >= 2999


def test_reading_waits_for_a_slow_batch():
    corpus, read_meanwhile = Numbers([1, 1000, 1000]), []

    def work(batch):
        if batch == (0, 0):
            time.sleep(0.1)
            read_meanwhile.append(len(corpus.read_so_far))
        return batch

    assert list(map_batches(corpus, work, 3)) == corpus.batches
    assert read_meanwhile[0] <= 3 * (workers.HELD_PER_THREAD + 1)


@pytest.mark.parametrize("mapper", [map_batches, map_units])
def test_an_error_reaches_the_caller_and_ends_the_threads(mapper):
    before = set(threading.enumerate())
    with pytest.raises(OSError, match="cannot be read"):
        list(mapper(Numbers([5, 500], failing=(1, 3)), unevenly, 3))
    with pytest.raises(ZeroDivisionError):
        list(mapper(Numbers([5, 500]), lambda batch: 1 / (batch[1] - 7), 3))
    assert set(threading.enumerate()) <= before


def test_a_caller_that_stops_early_ends_the_threads():
    before = set(threading.enumerate())
    results = map_batches(Numbers([1000]), unevenly, 3)
    next(results)
    results.close()
    assert set(threading.enumerate()) <= before
