"""The thread that feeds a device: order, pooling, back-pressure and errors."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import pytest

from synthsieve.support.feeder import MOST_WAITING, Feeder


@contextmanager
def held_up(feeder):
    """Keep the device at work, so that what is submitted meanwhile waits."""
    begun, may_end = threading.Event(), threading.Event()
    feeder.submit(lambda _: [begun.set() or may_end.wait(30)], None)
    assert begun.wait(30)
    try:
        yield
    finally:
        may_end.set()


def test_waiting_requests_for_the_same_work_are_pooled_in_order():
    feeder, pools = Feeder("cpu:0"), []

    def doubled(items):
        pools.append(items)
        return [2 * item for item in items]

    with held_up(feeder):
        answers = [feeder.submit(doubled if n % 3 else lambda items: doubled(items), n) for n in range(1, 8)]
    assert [answer.result() for answer in answers] == [2, 4, 6, 8, 10, 12, 14]
    assert pools == [[1, 2, 4, 5, 7], [3], [6]]
    assert feeder.busy > 0


def test_many_threads_get_their_own_answers_from_one():
    feeder = Feeder("cpu:0")

    def signed(items):
        return [(item, threading.get_ident()) for item in items]

    with ThreadPoolExecutor(8) as threads:
        items, workers = zip(*threads.map(lambda n: feeder.submit(signed, n).result(), range(300)), strict=True)
    assert items == tuple(range(300)) and len(set(workers)) == 1


def test_a_full_queue_makes_the_host_wait():
    feeder = Feeder("cpu:0")
    with ThreadPoolExecutor(1) as thread, held_up(feeder):
        answers = [feeder.submit(list, n) for n in range(MOST_WAITING)]
        one_more = thread.submit(feeder.submit, list, MOST_WAITING)
        assert not wait([one_more], timeout=0.1).done
    assert [answer.result() for answer in (*answers, one_more.result())] == list(range(MOST_WAITING + 1))


def test_an_error_reaches_only_the_request_that_caused_it():
    feeder = Feeder("cpu:0")

    def inverted(items):
        return [1 / item for item in items]

    with held_up(feeder):
        before, failing, after = (feeder.submit(inverted, n) for n in (2, 0, 4))
    assert (before.result(), after.result()) == (0.5, 0.25)
    assert isinstance(failing.exception(), ZeroDivisionError)
    with pytest.raises(ValueError, match="shorter"):
        feeder.submit(lambda items: [], "never answered").result()
    assert feeder.call(lambda: "still at work") == "still at work"
