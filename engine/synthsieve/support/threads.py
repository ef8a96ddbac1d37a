"""Work spread over threads, and torch held to the thread that calls it."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import ClassVar, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """`map(work, items)`, at most `threads` items ahead of the caller."""
    if threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        started: deque[Future[Result]] = deque()
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) >= threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


class _TorchThreads:
    """Torch has a count for each thread, but a new thread starts from the count that any thread set last.

    So only the first thread to come in sees the host program's count, and all must restore that one.
    """

    lock = threading.Lock()
    inside: ClassVar[set[int]] = set()
    host_count = 1


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Let torch use only the calling thread. Calls may be nested, and may overlap in many threads."""
    import torch

    shared, caller = _TorchThreads, threading.get_ident()
    if caller in shared.inside:
        yield
        return
    with shared.lock:
        count = torch.get_num_threads()  # also sets this thread up, which would otherwise undo the limit later
        if not shared.inside:
            shared.host_count = count
        shared.inside.add(caller)
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with shared.lock:
            shared.inside.remove(caller)
            torch.set_num_threads(shared.host_count)
