"""How far spans of a batch's strings lie within findings."""

import numpy as np
import polars as pl

from synthsieve.support.columns import ints
from synthsieve_kernels.texts import Ints

_STRING = 32  # a place is `string << _STRING | code point`


def overlap(spans: pl.DataFrame, findings: pl.DataFrame) -> Ints:
    """How many code points of each span lie in some finding. Both have `string`, `start` and `end`."""
    starts, ends = _places(findings)
    order = np.argsort(starts)
    # Made disjoint, after an empty one that comes before every place.
    ends = np.maximum.accumulate(np.append(0, ends[order]))
    starts = np.append(0, np.maximum(starts[order], ends[:-1]))
    totals = np.cumsum(ends - starts)

    def covered_before(places: Ints) -> Ints:
        last = np.searchsorted(starts, places, "right") - 1
        covered: Ints = totals[last] - np.maximum(ends[last] - places, 0)
        return covered

    first, after = _places(spans)
    return covered_before(after) - covered_before(first)


def _places(spans: pl.DataFrame) -> tuple[Ints, Ints]:
    string = ints(spans["string"]) << _STRING
    return string | ints(spans["start"]), string | ints(spans["end"])
