"""All the findings about a reference's values, as opposed to its passages, with each thing said once.

Exact values come from `identifiers.py`, a table's rows from `rows.py`, and all that can be respelt from `linking.py`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from synthsieve.checks.overlap import overlap
from synthsieve.checks.readings import other_readings
from synthsieve.checks.verbatim.alone import values_alone
from synthsieve.checks.verbatim.identifiers import LEAST_ROW_CELLS, IdentifierFinder, by_chance_softened, in_keys
from synthsieve.checks.verbatim.linking import Line, search
from synthsieve.checks.verbatim.public import PublicText
from synthsieve.checks.verbatim.rows import find_rows
from synthsieve.checks.verbatim.together import spans_of_runs, values_together
from synthsieve.corpus.batch import Batch
from synthsieve.index.identifiers import Identifiers, listed_terms
from synthsieve.index.lexical import KEEPS_VARIANTS, load_books, load_identifiers, load_tables
from synthsieve.index.shapes import LEAST_BYTES
from synthsieve.reading.folding import folding
from synthsieve.support.columns import ints
from synthsieve_kernels.normalise import basic_folding

_MOST_CLEAN_PATHS = 100_000  # that are remembered
_COLUMNS = {"record": pl.UInt32, "field": pl.String, "string": pl.Int64, "start": pl.Int64, "end": pl.Int64}
_COLUMNS |= dict.fromkeys(("by_chance", "in_prose", "ordinary"), pl.Boolean)


class ValueFindings(NamedTuple):
    findings: pl.DataFrame | None
    cells: int  # that were compared with a table's


class ValueFinder:
    def __init__(self, folder: Path, part: dict[str, Any], terms: pl.DataFrame | None, public: PublicText) -> None:
        """`folder` and `part` are the check's in the index. `terms` are those of this scan."""
        self._tables, self._shelf, self._public = load_tables(folder, part), load_books(folder, part), public
        keeps_variants = part.get(KEEPS_VARIANTS, False)
        self._cell_folding = basic_folding() if keeps_variants else folding()
        lists = load_identifiers(folder, part)
        if terms is not None:
            lists.append(Identifiers.build(listed_terms(terms)))
        self._exact = IdentifierFinder(lists, public, keeps_variants) if lists else None
        self._clean_paths: set[str] = set()
        digits = [self._exact.digits] if self._exact else []
        self.scalars = min([*digits, LEAST_BYTES] if self._tables or self._shelf else digits, default=0)

    def find(self, batch: Batch, copies: pl.DataFrame) -> ValueFindings:
        """Return the findings in the batch's strings, numbers and keys, less what the `copies` already say."""
        rows, compared = find_rows(batch, self._tables, self._cell_folding) if self._tables else (None, None)
        exact = [self._exact.in_strings(batch), self._exact.in_numbers(batch)] if self._exact else []
        exact = [by_chance_softened(frame, batch, compared) for frame in exact if frame is not None]
        found = _stacked([*exact, *self._respelt(batch)])
        if found is not None:
            found = found.with_columns(pl.col("record").fill_null(batch.strings["record"].gather(found["string"])))
            if compared is not None:
                is_row = pl.Series(compared >= LEAST_ROW_CELLS).gather(found["record"])
                found = found.filter(~(found["by_chance"].fill_null(False) & is_row))
            found = _news(found, copies, rows)
        return ValueFindings(
            _stacked([rows, found, self._in_keys(batch)]), 0 if compared is None else int(compared.sum())
        )

    def in_strings(self, batch: Batch, *, however_weak: bool = False) -> pl.DataFrame | None:
        """Return the findings in the strings, which may overlap. With `however_weak`, each value's span instead."""
        return _stacked([self._exact.in_strings(batch) if self._exact else None, *self._respelt(batch, however_weak)])

    def _respelt(self, batch: Batch, however_weak: bool = False) -> list[pl.DataFrame]:
        """Return the findings of the books, in the stored strings and in their other readings."""
        if self._shelf is None:
            return []
        found = self._linked(Line(batch, scalars=True), however_weak)
        if len(batch.disguises.readings.of_text):
            for read in self._linked(Line(batch.derived(other_readings), scalars=False), however_weak):
                spans = batch.disguises.stored_spans(*(ints(read[name]) for name in ("string", "start", "end")))
                found.append(
                    read.with_columns(string=spans.text, start=spans.start, end=spans.end).filter(spans.disguised)
                )
        return found

    def _linked(self, line: Line, however_weak: bool) -> list[pl.DataFrame]:
        assert self._shelf
        frames = []
        for found in search(line, self._shelf):
            frames.append(values_alone(line, found, however_weak=however_weak))
            frames.append(spans_of_runs(line, found) if however_weak else values_together(line, found))
        return [self._not_allowed(frame, line) for frame in frames if frame is not None and len(frame)]

    def _not_allowed(self, findings: pl.DataFrame, line: Line) -> pl.DataFrame:
        if self._public.runs is None or "from" not in findings.columns:
            return findings
        entries, starts, ends = line.in_batch(ints(findings["from"]), ints(findings["to"]))
        allowed = entries < len(line.batch.strings)
        allowed[allowed] = self._public.covers(line.batch.folded, entries[allowed], starts[allowed], ends[allowed])
        return findings.filter(~allowed)

    def _in_keys(self, batch: Batch) -> pl.DataFrame | None:
        """Return the findings in object keys. Most batches have the same few paths, so those that had none are kept."""
        if self._clean_paths.issuperset(batch.all_paths):
            return None
        paths = pl.Series(batch.all_paths, dtype=pl.String)
        hits = self.in_strings(Batch.of_texts(paths, pl.repeat("", len(paths), eager=True)))
        if hits is not None and len(hits := hits.filter(~pl.col("ordinary"))):
            return in_keys(batch, _outermost(hits.drop("field", "from", "to", strict=False)))
        if len(self._clean_paths) < _MOST_CLEAN_PATHS:
            self._clean_paths = self._clean_paths.union(batch.all_paths)  # a new set, as threads share this object
        return None


def _stacked(frames: Sequence[pl.DataFrame | None]) -> pl.DataFrame | None:
    present = [frame for frame in frames if frame is not None and len(frame)]
    return pl.concat([*present, pl.DataFrame(schema=_COLUMNS)], how="diagonal_relaxed") if present else None


def _news(found: pl.DataFrame, copies: pl.DataFrame, rows: pl.DataFrame | None) -> pl.DataFrame:
    """Return the findings that say something which no graver one says."""
    is_row, is_review = pl.col("kind") == "row", pl.col("action") == "review"
    if rows is not None:
        source = pl.struct(pl.col("record").cast(pl.Int64), "reference_id")
        found = found.filter(~(is_row | is_review) | ~source.is_in(rows.select(source).to_series().implode()))
    in_numbers, spans = found.filter(pl.col("string").is_null()), found.filter(pl.col("string").is_not_null())
    if len(copies):
        in_copy = pl.Series(overlap(spans, copies.filter(kind="copy")) > 0)
        spans = spans.filter(~(pl.lit(in_copy) & (is_review | pl.col("in_prose").fill_null(False))))
    in_row = pl.Series(overlap(spans, spans.filter(is_row)) > 0)
    spans = spans.filter(~(pl.lit(in_row) & is_review))
    in_numbers = in_numbers.sort("action", maintain_order=True).unique(
        ("record", "field", "kind"), keep="first", maintain_order=True
    )
    rows_in_text = spans.filter(is_row).unique(("string", "start", "end", "reference_id"), maintain_order=True)
    return pl.concat((rows_in_text, _outermost(spans.filter(~is_row)), in_numbers))


def _outermost(spans: pl.DataFrame) -> pl.DataFrame:
    """Return the spans that lie within no other that is as grave, as the number in `SSN 078-05-1120` does."""
    spans = spans.sort("string", "start", -pl.col("end"), "action", maintain_order=True)  # "reject" before "review"
    end, rejects = pl.col("end"), pl.col("action") == "reject"
    reach_of_all, reach_of_rejected = (
        ends.cum_max().shift(fill_value=-1).over("string") for ends in (end, end * rejects)
    )
    return spans.filter(end > pl.when(rejects).then(reach_of_rejected).otherwise(reach_of_all))
