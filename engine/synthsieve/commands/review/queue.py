"""What awaits a decision in a finished run, given the decisions that were made before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.audit.entries import digest_of
from synthsieve.commands.filtering.scanned import verified_summary
from synthsieve.commands.review.names import Draw
from synthsieve.decisions.holds import ACCEPT, KEY, PLACE, REJECT, SAMPLE, SORT, Asked, read_asked
from synthsieve.decisions.identities import Identifier
from synthsieve.decisions.kept import RULING, Kept, read_kept
from synthsieve.results.findings import RESULTS, refusing_damage
from synthsieve.results.items import OPTIONAL_TABLES, SETTLED_FILE
from synthsieve.results.summary import Summary
from synthsieve.support.folders import read_output


class Scope(NamedTuple):
    """Which holds an export lists. A decision covers those that its export listed, and no others.

    rejected: also those of rejected records. again: also those that an earlier decision covers.
    """

    rejected: bool = False
    again: bool = False


@dataclass(frozen=True)
class Queue:
    """holds: those of `asked`, with the RULING of the earlier decision on each, if there is one.

    digest: of the run's inputs and tables. earlier: the decisions that were given, besides those that the scan had.
    """

    run: str | Path
    asked: Asked
    digest: str
    holds: pl.DataFrame
    earlier: Kept
    identifier: Identifier
    _listed: dict[Scope, pl.Series] = field(default_factory=dict, init=False, repr=False)

    @property
    def summary(self) -> Summary:
        return self.asked.summary

    def listed(self, scope: Scope) -> pl.Series:
        """Return whether an export of this scope lists each hold."""
        if scope not in self._listed:
            self._listed[scope] = self._open_holds(scope)
        return self._listed[scope]

    def _open_holds(self, scope: Scope) -> pl.Series:
        """Return whether each hold is undecided, in a record that nothing else condemns."""
        earlier = pl.lit(None, pl.String) if scope.again else pl.col("decision")
        condemns = earlier.eq_missing(REJECT)
        if not scope.rejected:
            condemns |= pl.col("rejects") & earlier.ne_missing(ACCEPT)
        is_open = self.holds.with_columns(is_open=earlier.is_null(), condemns=condemns)
        return is_open.select(pl.col("is_open") & ~pl.col("condemns").any().over(PLACE)).to_series()

    def ending(self, scope: Scope, draw: Draw) -> str:
        """Return how the names in an export end. Scopes that list the same holds share an ending."""
        listed = self.listed(scope)
        if listed.equals(self.listed(Scope(again=True))):
            return draw.ending(self.digest)
        return draw.ending(self.digest + sha256(np.packbits(listed.to_numpy()).data).hexdigest())

    def export_of(self, name: Mapping[str, Any]) -> tuple[Scope, Draw] | None:
        """Return the scope and the draw of the export that a parsed name is from, or None if it is not of this run."""
        draw = Draw(name["size"] or 0, name["seed"] or 0)
        scopes = (Scope(*flags) for flags in product((False, True), repeat=2))
        return next(((scope, draw) for scope in scopes if self.ending(scope, draw) == name["ending"]), None)

    def sample(self, draw: Draw) -> pl.DataFrame:
        """Return KEY, `file`, `row` and `generator` of the records drawn.

        A generator with no accepted record is sampled from those in review.
        """
        records = self.asked.records if draw.size else self.asked.records.clear()
        accepted = pl.col("disposition") == "accepted"
        pool = records.filter(accepted | ((pl.col("disposition") == "review") & ~accepted.any().over("generator")))
        if len(pool):
            from synthsieve.checks.sampling import draw_keys, lowest

            salt = np.frombuffer(sha256(b"%d" % draw.seed).digest(), "<u8")[0]
            groups = pool["generator"].rank("dense").fill_null(0).cast(pl.UInt64).to_numpy()
            pool = pool[lowest(draw_keys(pool, np.full(len(pool), salt)), draw.size, groups)]
        numbers = pl.int_range(pl.len(), dtype=pl.Int64)
        numbered = pool.sort("generator", *PLACE).with_columns(sort=pl.lit(SAMPLE, SORT), number=numbers)
        return numbered.select(*KEY, *PLACE, "generator")


def open_queue(run: str | Path, earlier: Sequence[str | Path] = ()) -> Queue:
    """Return the queue of a run that agrees with its audit log. `earlier` are outputs of `filter`."""
    summary, kept = verified_summary(run), read_kept(earlier)
    names = (*RESULTS, *(name for name in OPTIONAL_TABLES if name in summary.get("entries", ())))
    stored = {name: read_output(run, name) for name in names}
    asked = read_asked(run, summary, stored)
    identifier = Identifier(asked)
    rulings = [kept.rulings(asked.holds, identifier)]
    if SETTLED_FILE in stored:
        with refusing_damage(run, SETTLED_FILE):
            settled = pl.read_parquet(stored[SETTLED_FILE]).cast({"sort": SORT})
        by_scan = asked.holds.join(settled, [*KEY, "finding"], "left", nulls_equal=True, maintain_order="left")
        rulings.append(by_scan.select(RULING.names()))
    facts = [[file["sha256"] for file in summary["inputs"]], [sha256(data).hexdigest() for data in stored.values()]]
    return Queue(run, asked, digest_of(facts), asked.holds.hstack(_latest(*rulings)), kept, identifier)


def _latest(rulings: pl.DataFrame, others: pl.DataFrame | None = None) -> pl.DataFrame:
    """Return for each hold the later of its two rulings."""
    if others is None:
        return rulings
    is_later = rulings["date"].fill_null("") > others["date"].fill_null("")
    return pl.DataFrame([column.zip_with(is_later, others[column.name]) for column in rulings])
