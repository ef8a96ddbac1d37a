"""Between runs of sentences and spans of code points."""

import numpy as np
import polars as pl

from synthsieve.checks.paraphrase.shortlist import Flags
from synthsieve.columns import ints
from synthsieve_kernels.semantic.windows import Windows
from synthsieve_kernels.texts import Ints

_STRING = 40  # a place is `string << _STRING | code point`
_STRAY = 20  # code points: a copy's span often strays a little into the next sentence


def spans_of(windows: Windows, first: Ints, after: Ints) -> pl.DataFrame:
    """`string`, `start` and `end` of each run of sentences."""
    columns = {"string": windows.texts[first], "start": windows.start_points[first]}
    return pl.DataFrame({**columns, "end": windows.end_points[after - 1]})


def span_pairs(passages: pl.DataFrame, ours: Windows, theirs: Windows) -> pl.DataFrame:
    """Each pair of passages as `CopyJudge.judge_spans` takes it."""
    reference = spans_of(theirs, ints(passages["reference_first"]), ints(passages["reference_after"]))
    reference = reference.rename({"string": "reference_text", "start": "reference_start", "end": "reference_end"})
    return spans_of(ours, ints(passages["first"]), ints(passages["after"])).hstack(reference)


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


def covered_sentences(windows: Windows, findings: pl.DataFrame) -> Flags:
    """The sentences that these findings have already reported."""
    if findings.is_empty():
        return np.zeros(len(windows.texts), np.bool_)
    every = np.arange(len(windows.texts))
    covered = overlap(spans_of(windows, every, every + 1), findings)
    flags: Flags = covered >= np.minimum((windows.end_points - windows.start_points) / 2, _STRAY)
    return flags


def _places(spans: pl.DataFrame) -> tuple[Ints, Ints]:
    string = ints(spans["string"]) << _STRING
    return string | ints(spans["start"]), string | ints(spans["end"])
