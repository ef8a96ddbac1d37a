"""Reading the real and the synthetic side: a few numbers for each record, and none of its text."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.base import State
from synthsieve.checks.origins import Origins
from synthsieve.commands.mixing.content import content_of
from synthsieve.commands.mixing.signs import Signs
from synthsieve.corpus import Corpus, covers
from synthsieve.corpus.batch import Batch, files_and_rows, places
from synthsieve.corpus.tally import Tally, problems
from synthsieve.corpus.workers import map_batches
from synthsieve.errors import SieveError
from synthsieve.provenance.fields import columns_for
from synthsieve.provenance.kinds import MOST_LISTED, counted, first_kinds, kinds_of
from synthsieve.results.findings import NONE_IN_BATCH
from synthsieve.support.progress import progress
from synthsieve.support.values import stated

_STAMP = ("data_origin", "verified_by")


class Side(NamedTuple):
    """records: `place`, `key`, `size`, `stamped` (as real) and `generated` (it carries generator provenance).

    origins: as in a scan's summary. verifiers: the names in its stamps. fields: the `--field` names that it has.
    """

    corpus: Corpus
    records: pl.DataFrame
    origins: dict[str, Any]
    verifiers: list[dict[str, Any]]
    fields: set[str]


class Reader:
    def __init__(self, fields: tuple[str, ...], mapped: Mapping[str, str], threads: int) -> None:
        self.fields, self.threads, self._origins = fields, threads, Origins(mapped)
        self._signs = Signs(mapped)
        self._stamp = list(columns_for(_STAMP, mapped).values())
        self.columns = (*self._signs.columns, *self._stamp, *self._origins.columns)

    def read_both(self, real: Corpus, synthetic: Corpus) -> tuple[Side, Side]:
        sides = self._read(real, "real"), self._read(synthetic, "synthetic")
        if missing := [name for name in self.fields if name not in sides[0].fields | sides[1].fields]:
            raise SieveError(f"no record has text under --field {missing[0]}; check the name, or leave it out")
        return sides

    def _read(self, corpus: Corpus, side: str) -> Side:
        """Return the figures of one side. Input that cannot be read is an error: it might be of either kind."""
        tables, states, verifiers, met = [], list[State](), [counted(["name"], [], [])], set()
        with progress(f"Reading the {side} data", corpus.size) as advance:
            for batch, table, state, names in map_batches(corpus, self._observe, self.threads):
                if batch.unreadable:
                    raise SieveError(batch.unreadable[0].refusal)
                self._refuse_unscanned(corpus, batch)
                tables.append(table)
                states = [self._origins.merge([*states, state])]
                verifiers = [first_kinds([*verifiers, names])] if len(names) else verifiers
                met |= {name for name in self.fields if any(covers(name, path) for path in batch.all_paths)}
                advance(batch.progress)
        records = pl.concat(tables, rechunk=True)
        self._refuse_textless(corpus, records, side)
        listed = verifiers[0].drop_nulls().head(MOST_LISTED).to_dicts()
        return Side(corpus, records, self._origins.conclude(states[0]).figures, listed, met)

    def _refuse_unscanned(self, corpus: Corpus, batch: Batch) -> None:
        """Raise if a value may hold text that was not seen: it would weigh nothing, and its copies would be missed."""
        tally = Tally()
        tally.count_unscanned(entry for entry in batch.unscanned if entry.blocks and self._is_asked_for(entry.field))
        if tally.unscanned:
            raise SieveError(problems(tally, corpus)[0])

    def _is_asked_for(self, field: str) -> bool:
        """Return whether `--field` reaches this field, or something in it. Without that option, all are asked for."""
        return not self.fields or any(covers(name, field) or covers(field, name) for name in self.fields)

    def _refuse_textless(self, corpus: Corpus, records: pl.DataFrame, side: str) -> None:
        """A file whose text is not under `--field` would weigh nothing."""
        files, sizes = files_and_rows(records["place"].to_numpy())[0], records["size"].to_numpy()
        if self.fields and len(without := np.setdiff1d(files, files[sizes > 0])):
            raise SieveError(f"{corpus.files[without[0]].name}: no record has text under --field; name its field too")
        if not sizes.any():
            raise SieveError(f"--{side} {corpus.files[0].name}: holds no text, ids and metadata aside; check the path")

    def _observe(self, batch: Batch) -> tuple[Batch, pl.DataFrame, State, pl.DataFrame]:
        content = content_of(batch, self.fields)
        origin, verifier = (batch.columns[name] for name in self._stamp)
        stamped = (stated(origin).str.to_lowercase() == "real").fill_null(False) & stated(verifier).is_not_null()
        table = {"place": places(batch.records), "key": content.key, "size": content.size}
        kinds = kinds_of(batch, self._stamp[1:])
        vouched = np.bincount(kinds.of_record[stamped.to_numpy()], minlength=len(kinds.names))
        return (
            batch,
            pl.DataFrame({**table, "stamped": stamped, "generated": self._signs.generated(batch)}),
            self._origins.observe(batch, NONE_IN_BATCH).state,
            counted(["name"], kinds.names, vouched).filter(pl.col("records") > 0),
        )
