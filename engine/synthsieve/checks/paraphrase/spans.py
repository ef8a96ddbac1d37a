"""Converting between ranges of sentences and spans of code points."""

import numpy as np
import polars as pl

from synthsieve.checks.overlap import overlap
from synthsieve.support.columns import Flags, ints
from synthsieve_kernels.semantic.windows import Windows
from synthsieve_kernels.texts import Ints

_STRAY = 20  # code points: a copy's span often strays a little into the next sentence


def spans_of(windows: Windows, first: Ints, after: Ints) -> pl.DataFrame:
    """Return `string`, `start` and `end` of each range of sentences."""
    columns = {"string": windows.texts[first], "start": windows.start_points[first]}
    return pl.DataFrame({**columns, "end": windows.end_points[after - 1]})


def span_pairs(passages: pl.DataFrame, windows: Windows, reference_windows: Windows) -> pl.DataFrame:
    """Return each pair of passages as `CopyJudge.judge_spans` takes it."""
    reference = spans_of(reference_windows, ints(passages["reference_first"]), ints(passages["reference_after"]))
    reference = reference.rename({"string": "reference_text", "start": "reference_start", "end": "reference_end"})
    return spans_of(windows, ints(passages["first"]), ints(passages["after"])).hstack(reference)


def covered_sentences(windows: Windows, findings: pl.DataFrame) -> Flags:
    """Return whether each sentence is one that these findings have already reported."""
    covered = np.zeros(len(windows.texts), np.bool_)
    if len(findings):
        near = np.flatnonzero(np.isin(windows.texts, ints(findings["string"])))
        halves = (windows.end_points[near] - windows.start_points[near]) / 2
        covered[near] = overlap(spans_of(windows, near, near + 1), findings) >= np.minimum(halves, _STRAY)
    return covered
