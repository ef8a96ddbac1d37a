"""How far spans of a batch's strings lie within findings.

A span is a row with `string`, `start` and `end`. Its ends are turned into *places*, which order all the code points
of a batch on one line, so that spans of different strings never overlap.
"""

import numpy as np
import polars as pl

from synthsieve.support.columns import Flags, ints
from synthsieve_kernels.texts import Ints

_STRING_SHIFT = 32


def places(strings: Ints, offsets: Ints) -> Ints:
    """Return one number for each pair of a string and an offset in it. The numbers sort as the pairs do."""
    return strings << _STRING_SHIFT | offsets


def overlap(spans: pl.DataFrame, findings: pl.DataFrame) -> Ints:
    """Return how many code points of each span lie in some finding."""
    starts, ends = _disjoint(*_bounds(findings))
    totals = np.cumsum(ends - starts)

    def covered_before(bounds: Ints) -> Ints:
        last = np.searchsorted(starts, bounds, "right") - 1
        covered: Ints = totals[last] - np.maximum(ends[last] - bounds, 0)
        return covered

    span_starts, span_ends = _bounds(spans)
    return covered_before(span_ends) - covered_before(span_starts)


def overlaps_copy(spans: pl.DataFrame, findings: pl.DataFrame) -> Flags:
    """Return whether each span has a code point in one of the findings of kind `copy`."""
    return np.asarray(overlap(spans, findings.filter(kind="copy")) > 0)


def _bounds(spans: pl.DataFrame) -> tuple[Ints, Ints]:
    strings = ints(spans["string"])
    return places(strings, ints(spans["start"])), places(strings, ints(spans["end"]))


def _disjoint(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Return sorted ranges that cover the same places once each, after an empty one that comes before every place."""
    order = np.argsort(starts)
    ends = np.maximum.accumulate(np.append(0, ends[order]))
    return np.append(0, np.maximum(starts[order], ends[:-1])), ends
