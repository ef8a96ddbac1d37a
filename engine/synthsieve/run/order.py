"""Putting the findings that were made batch by batch, and those made after the last batch, into one order.

Both come in the corpus's order already, so they are merged as they go by and never held whole.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from synthsieve.corpus.batch import places


def in_corpus_order(early: Iterable[pl.DataFrame], late: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield the findings of both by `file` and `row`. Within a record, the early ones stand first.

    Every finding must have a file and a row, and the early findings of one record must lie in one frame.
    """
    late = (frame for frame in late if len(frame))
    waiting = next(late, None)
    for frame in early:
        if waiting is None or frame.is_empty():
            yield frame
            continue
        first, last = places(frame[[0, -1]])
        among = []  # the late findings that belong between this frame's
        while waiting is not None:
            start, end = np.searchsorted(places(waiting), [first, last + 1]).tolist()
            if start > 0:
                yield waiting[:start]
            if end > start:
                among.append(waiting[start:end])
            if end < len(waiting):
                waiting = waiting[end:]
                break
            waiting = next(late, None)
        yield pl.concat([frame, *among]).sort("file", "row", maintain_order=True) if among else frame
    if waiting is not None:
        yield waiting
    yield from late
