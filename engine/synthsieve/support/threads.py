"""Work spread over threads, and torch and FAISS held to the thread that calls them."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import ClassVar, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, *, ahead: int | None = None
) -> Generator[Result, None, None]:
    """Yield `work(item)` for each item in order, computed on several threads.

    At most `ahead` items are begun that the caller has not had: by default, one for each thread. After an error, or
    if the caller stops early, the items that have not begun are dropped.
    """
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(copy_context().run, work, item))
            if len(pending) >= (ahead or threads):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def map_all(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Return `work(item)` for each item in order, computed on several threads. A slow item holds up no other."""
    return list(map_ahead(work, items, threads, ahead=sys.maxsize))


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


@contextmanager
def one_faiss_thread() -> Iterator[None]:
    """Let FAISS use only the calling thread."""
    import faiss

    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
