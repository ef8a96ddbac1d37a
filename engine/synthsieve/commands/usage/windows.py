"""Counts in a sliding window, for many clients at once. Rows are in the order of client, then time.

The window that ends at a row holds the rows of its client that are less than `width` older.
"""

import numpy as np
import polars as pl

from synthsieve_kernels.texts import Ints


def _timeline(client: Ints, time: Ints, width: int) -> Ints:
    """Return one clock for all clients, on which each is a full window away from the last."""
    gaps = np.diff(time, prepend=time[:1]).clip(max=width)
    gaps[1:][client[1:] != client[:-1]] = width
    return gaps.cumsum()


def requests_in_window(client: Ints, time: Ints, count: Ints, width: int) -> Ints:
    """Return how many requests the window that ends at each row holds. A row stands for `count` requests."""
    clock, before = _timeline(client, time, width), np.concatenate(([0], count.cumsum()))
    return before[1:] - before[np.searchsorted(clock, clock - width, "right")]


def distinct_in_window(client: Ints, time: Ints, value: pl.Series, width: int) -> tuple[Ints, Ints]:
    """Return how many distinct values each row's window holds, and the rows at which a client has a value for the last
    time.

    A row counts until it leaves the window or its value comes again.
    """
    clock, rows = _timeline(client, time, width), len(time)
    order = value.to_frame("value").select(pl.arg_sort_by("value", maintain_order=True)).to_series().to_numpy()
    values, clients = value.to_numpy()[order], client[order]
    again = (values[1:] == values[:-1]) & (clients[1:] == clients[:-1])
    returns = np.full(rows, rows)
    returns[order[:-1][again]] = order[1:][again]
    ends = np.minimum(returns, np.searchsorted(clock, clock + width))
    return (1 - np.bincount(ends, minlength=rows + 1)[:rows]).cumsum(), np.flatnonzero(returns == rows)
