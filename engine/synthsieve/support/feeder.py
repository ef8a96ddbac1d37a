"""One thread feeds each GPU, from a bounded queue.

The host's threads prepare requests side by side and queue them. The feeder takes the oldest, with those behind it that
are for the same work, and does them as one *pool*. So the slower the card is, the larger its passes become.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple, TypeVar

from synthsieve.support.threads import one_torch_thread

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_WAITING = 32  # requests; a thread with one more waits for room
_MOST_POOLED = MOST_WAITING // 2  # so that the next pool is there when one ends


class _Request(NamedTuple):
    work: Callable[[list[Any]], Sequence[Any]]
    item: Any
    answer: Future[Any]


class Feeder:
    """`busy` counts the seconds in which the device had work. The work must end by copying its results to the host."""

    def __init__(self, device: str) -> None:
        self.device, self.busy = device, 0.0
        self._waiting: list[_Request] = []
        self._changed = threading.Condition()
        threading.Thread(target=self._serve, name=f"feeder of {device}", daemon=True).start()

    def submit(self, work: Callable[[list[Item]], Sequence[Result]], item: Item) -> Future[Result]:
        """Queue the item. `work` is given it among others, in the order in which they came, and answers each."""
        request = _Request(work, item, Future())
        with self._changed:
            self._changed.wait_for(lambda: len(self._waiting) < MOST_WAITING)
            self._waiting.append(request)
            self._changed.notify_all()
        return request.answer

    def call(self, work: Callable[[], Result]) -> Result:
        """Return the result of work that is pooled with no other."""
        return self.submit(lambda _: [work()], None).result()

    def _serve(self) -> None:
        while True:
            self._answer(self._next_pool())

    def _next_pool(self) -> list[_Request]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)
            alike = [at for at, request in enumerate(self._waiting) if request.work == self._waiting[0].work]
            pool = [self._waiting.pop(at - taken) for taken, at in enumerate(alike[:_MOST_POOLED])]
            self._changed.notify_all()
        return pool

    def _answer(self, pool: list[_Request]) -> None:
        """Answer every request. If a pool fails, each is tried alone, so an error reaches only those that cause it."""
        try:
            with self._on_device():
                answered = list(zip(pool, pool[0].work([request.item for request in pool]), strict=True))
        except BaseException as error:  # whatever it is, a thread is waiting for it
            if len(pool) == 1:
                pool[0].answer.set_exception(error)
                return
        else:
            for request, result in answered:
                request.answer.set_result(result)
            return
        for request in pool:  # outside the handler, whose traceback holds the device's memory
            self._answer([request])

    @contextmanager
    def _on_device(self) -> Iterator[None]:
        import torch

        started = time.perf_counter()
        try:
            with one_torch_thread(), torch.cuda.device(self.device) if "cuda" in self.device else nullcontext():
                yield
        finally:
            self.busy += time.perf_counter() - started


_feeders: dict[str, Feeder] = {}
_making = threading.Lock()


def feeder_for(device: str) -> Feeder:
    """Return this process's feeder of a torch device."""
    with _making:
        if device not in _feeders:
            _feeders[device] = Feeder(device)
        return _feeders[device]


def busy_seconds() -> dict[str, float]:
    """Return how long each device has had work from this process."""
    with _making:
        return {device: feeder.busy for device, feeder in _feeders.items()}


def _forget_feeders() -> None:
    """Their threads do not survive a fork."""
    global _making
    _making = threading.Lock()
    _feeders.clear()


os.register_at_fork(after_in_child=_forget_feeders)
