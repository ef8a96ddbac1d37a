"""The values of the people in a reference, found as a scan against it would find them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from synthsieve.checks.base import Check
from synthsieve.checks.policy import PolicySource, load_policy
from synthsieve.corpus import ReadOptions
from synthsieve.errors import UsageError
from synthsieve.privacy.personal.spans import hits_frame
from synthsieve.run.prepare import Given, prepare
from synthsieve.support.columns import ints
from synthsieve.support.devices import Devices
from synthsieve.support.folders import scratch_folder

KNOWN = "known"  # the kind of such a value, where no rule knows better


class KnownValues:
    def __init__(self, verbatim: Check) -> None:
        self._verbatim = verbatim

    def find(self, texts: pl.Series, fields: pl.Series) -> pl.DataFrame:
        """Return HITS, which may overlap."""
        spans = self._verbatim.sensitive_spans(texts, fields).filter(~pl.col("ordinary"))
        text, start, end = (ints(spans[name]) for name in ("text", "start", "end"))
        return hits_frame(text, start, end, pl.repeat(KNOWN, len(text), eager=True), np.zeros(len(text), bool))


@contextmanager
def known_values(
    given: Given, policy: PolicySource, reading: ReadOptions, devices: Devices
) -> Iterator[KnownValues | None]:
    """Open the indexes, or index the reference for as long as the block runs. With neither, give None."""
    if given.index and given.reference is not None:
        raise UsageError("give an index or a reference, not both")
    if given.reference_fields and given.reference is None:
        raise UsageError("--reference-field needs a reference; an index has the roles that it was built with")
    if not given.index and given.reference is None:
        yield None
        return
    with scratch_folder() as scratch:
        (verbatim,) = prepare(given, load_policy(policy, "verbatim", {}), reading, devices, scratch).checks
        yield KnownValues(verbatim)
