"""The arithmetic of a mix, in exact fractions so that a share on the limit passes."""

from fractions import Fraction
from math import ceil, floor
from typing import Any, NamedTuple

import numpy as np

from synthsieve_kernels.texts import Ints


class Amount(NamedTuple):
    records: int
    bytes: int


def amount(sizes: Ints) -> Amount:
    return Amount(len(sizes), int(sizes.sum()))


def shares(real: Amount, other: Amount) -> dict[str, float]:
    by_records, by_size = (ours / max(1, ours + theirs) for ours, theirs in zip(real, other, strict=True))
    return {"real_fraction": min(by_records, by_size), "by_records": by_records, "by_size": by_size}


def room_beside(real: Amount, least: Fraction) -> Amount:
    """Return the most other data that this much real data allows."""
    return Amount(*(floor(count * (1 - least) / least) for count in real))


def advice(real: Amount, other: Amount, least: Fraction) -> dict[str, Any]:
    """Return how much to add or to drop.

    Either mends the mix, if both its figures are met. All are 0 for a mix that complies.
    """
    pairs = list(zip(real, other, strict=True))
    drop = Amount(*(max(0, theirs - room) for theirs, room in zip(other, room_beside(real, least), strict=True)))
    add = None if least == 1 else Amount(*(max(0, ceil(theirs * least / (1 - least)) - ours) for ours, theirs in pairs))
    return {"add_real": add and add._asdict(), "drop": drop._asdict()}


def sample(sizes: Ints, room: Amount, seed: int) -> Ints:
    """Return records in a seeded order, for as long as they fit.

    Passing over those that don't would favour short ones.
    """
    order = np.argsort(np.random.PCG64(seed).random_raw(len(sizes)), kind="stable")  # a stream that NumPy keeps fixed
    order = order[sizes[order] <= room.bytes][: room.records]
    return np.sort(order[np.cumsum(sizes[order]) <= room.bytes])
