"""The values of the people in a reference, found as a scan against it would find them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
import polars as pl

from synthsieve.checks.policy import PolicySource, load_policy
from synthsieve.corpus import ReadOptions
from synthsieve.corpus.chunks import Chunk
from synthsieve.corpus.content.assemble import assemble
from synthsieve.corpus.content.convert import PlacedChunk
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.errors import UsageError
from synthsieve.index.store import Index
from synthsieve.privacy.labels import SpanFinder
from synthsieve.privacy.personal.finder import Finder
from synthsieve.privacy.personal.spans import apart, hits_frame
from synthsieve.run.prepare import Given, prepare
from synthsieve.support.columns import ints, values_of
from synthsieve.support.devices import Devices
from synthsieve.support.folders import scratch_folder

if TYPE_CHECKING:
    from synthsieve.checks.verbatim.check import VerbatimCheck

KNOWN = "known"  # the kind of such a value, where no rule knows better
CELLS = pl.Schema(
    {"record": pl.Int64, "field": pl.String, "cell": pl.String, "start": pl.Int64, "end": pl.Int64, "kind": pl.String}
)

_EVERY_CELL = ReadOptions(usual_ids=(), scalars=1)
_LONGEST_CELL = 200  # characters; a longer one is a text of its own
_BETWEEN_CELLS = " | "


class KnownValues:
    """`checks` has one for each index."""

    def __init__(self, checks: Sequence["VerbatimCheck"]) -> None:
        self._checks = checks
        self.finders: list[SpanFinder] = [check.sensitive_spans for check in checks]  # for names, such as a file's

    def find(self, texts: pl.Series, fields: pl.Series, finder: Finder) -> pl.DataFrame:
        """Return HITS, in order and apart. One that reads as a name is a `person`, so that its mentions go too."""
        spans = pl.concat(check.known_values(texts, fields) for check in self._checks).filter(~pl.col("ordinary"))
        text, start, end = (ints(spans[name]) for name in ("text", "start", "end"))
        hits = hits_frame(text, start, end, pl.repeat(KNOWN, len(text), eager=True), np.zeros(len(text), bool))
        hits = apart(hits, (KNOWN,))
        values = pl.Series(values_of(hits, texts), dtype=pl.String)
        names = finder.find(values, pl.repeat("name", len(values), eager=True), rules_only=True).filter(kind="person")
        return hits.with_columns(hits["kind"].clone().scatter(names["text"], "person"))

    def in_cells(self, file: DataFile, chunk: Chunk, finder: Finder) -> pl.DataFrame:
        """Return CELLS: the known values in short fields. A town shows only beside the record's other values."""
        batch = assemble([PlacedChunk(chunk, file)], _EVERY_CELL)
        cells = pl.concat((batch.strings, batch.scalars)).with_columns(length=pl.col("text").str.len_chars())
        cells = cells.filter(pl.col("length").is_between(1, _LONGEST_CELL)).filter(pl.len().over("record") > 1)
        cells = cells.sort("record", maintain_order=True)
        rows = cells.group_by("record", maintain_order=True).agg((pl.col("text") + _BETWEEN_CELLS).str.join())["text"]
        if rows.is_empty():
            return CELLS.to_frame()
        hits = self.find(rows, pl.repeat("", len(rows), eager=True), finder)

        # Positions from here on count through all rows, end to end.
        row_lengths, lengths = ints(rows.str.len_chars()), ints(cells["length"])
        row_starts = (np.cumsum(row_lengths) - row_lengths)[ints(hits["text"])]
        starts, ends = row_starts + ints(hits["start"]), row_starts + ints(hits["end"])
        cell_ends = np.cumsum(lengths + len(_BETWEEN_CELLS)) - len(_BETWEEN_CELLS)
        cell_starts = cell_ends - lengths
        touched = pl.int_ranges(
            pl.Series(np.searchsorted(cell_ends, starts, "right")),
            pl.Series(np.searchsorted(cell_starts, ends)),
            eager=True,
        )
        pairs = touched.to_frame("cell").with_row_index("hit").explode("cell").drop_nulls()
        hit, cell = ints(pairs["hit"]), ints(pairs["cell"])
        return cells[cell].select(
            record=batch.records["row"].gather(cells["record"].gather(cell)),
            field="field",
            cell="text",
            start=np.maximum(starts[hit] - cell_starts[cell], 0),
            end=np.minimum(ends[hit], cell_ends[cell]) - cell_starts[cell],
            kind=hits["kind"].gather(hit),
        )


@contextmanager
def known_values(
    given: Given, policy: PolicySource, reading: ReadOptions, devices: Devices
) -> Iterator[KnownValues | None]:
    """Open the indexes, or index the reference for as long as the block runs. With neither, give None."""
    indexes = [given.index] if isinstance(given.index, Index | str | Path) else list(given.index or ())
    if indexes and given.reference is not None:
        raise UsageError("give an index or a reference, not both")
    if given.reference_fields and given.reference is None:
        raise UsageError("reference_fields needs a reference; an index has the roles that it was built with")
    if not indexes and given.reference is None:
        yield None
        return
    only_verbatim = load_policy(policy, "verbatim", {})
    with ExitStack() as stack:
        checks = [
            prepare(one, only_verbatim, reading, devices, stack.enter_context(scratch_folder())).checks[0]
            for one in [given._replace(index=index) for index in indexes] or [given]
        ]
        yield KnownValues(cast("list[VerbatimCheck]", checks))
